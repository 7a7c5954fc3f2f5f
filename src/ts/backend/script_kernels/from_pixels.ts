// FromPixels: uploads the RGBA bytes of an image, which the C kernel UnpackPixels turns into int32.
import type { KernelFunc } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend';
import { KERNELS } from '../build_info';
import { callKernel } from '../call';
import { ensure, wholeNumber } from './script_kernel';

type Context = Pick<CanvasRenderingContext2D, 'clearRect' | 'drawImage' | 'getImageData'> & { canvas: Source };

/** Raw pixels, ImageData, a canvas, an image, a bitmap or a video. */
interface Source {
  width: number;
  height: number;
  videoWidth?: number;
  videoHeight?: number;
  data?: ArrayLike<number>;
  getContext?(type: '2d', settings?: CanvasRenderingContext2DSettings): Context | null;
}

const UNPACK = KERNELS.findIndex(({ name }) => name === 'UnpackPixels');

/** Where the sources that cannot be read are drawn first. */
let spareContext: Context | null | undefined;

function newContext(): Context {
  const canvas = typeof document === 'undefined' ? new OffscreenCanvas(1, 1) : document.createElement('canvas');
  const context = (canvas as Source).getContext?.('2d', { willReadFrequently: true });
  ensure(context != null, "this host has no '2d' canvas to draw the pixels on");
  return context;
}

function readThroughSpare(source: Source, width: number, height: number): ArrayLike<number> {
  const context = spareContext ?? newContext();
  // It is kept only after a success: an image from another origin taints it for good.
  spareContext = undefined;
  if (context.canvas.width === width && context.canvas.height === height) context.clearRect(0, 0, width, height);
  else Object.assign(context.canvas, { width, height });
  context.drawImage(source as CanvasImageSource, 0, 0, width, height);
  const { data } = context.getImageData(0, 0, width, height);
  spareContext = context;
  return data;
}

function readBytes(source: Source, width: number, height: number): ArrayLike<number> {
  if (source.data && !source.getContext) return source.data;
  ensure(width * height > 0, `the source is ${width} x ${height} pixels: has it loaded?`);
  // A WebGL canvas has no '2d' context.
  return source.getContext?.('2d')?.getImageData(0, 0, width, height).data ?? readThroughSpare(source, width, height);
}

/** One word for each pixel. */
function asWords(bytes: ArrayLike<number>, count: number): Int32Array {
  ensure(bytes.length >= 4 * count, `${count} RGBA pixels need ${4 * count} bytes, but there are ${bytes.length}`);
  const view = bytes as Uint8Array;
  const { buffer, byteOffset } =
    view.BYTES_PER_ELEMENT === 1 && view.byteOffset % 4 === 0 ? view : new Uint8Array(view);
  return new Int32Array(buffer, byteOffset, count);
}

export const fromPixels: KernelFunc = (args) => {
  const backend = args.backend as BackendWasm;
  const source = args.inputs?.pixels as unknown as Source;
  let dataId: object | undefined;
  try {
    ensure(source != null, 'pixels is missing');
    const height = wholeNumber('the height', source.videoHeight ?? source.height, 0, 2 ** 31 - 1);
    const width = wholeNumber('the width', source.videoWidth ?? source.width, 0, 2 ** 31 - 1);
    const shape = [height, width];
    dataId = backend.write(asWords(readBytes(source, width, height), width * height), shape, 'int32');
    return callKernel(backend, KERNELS[UNPACK], UNPACK, { x: { dataId, shape, dtype: 'int32' } }, args.attrs);
  } catch (error) {
    throw new Error(`FromPixels: ${(error as Error).message.replace('UnpackPixels: ', '')}`);
  } finally {
    if (dataId) backend.disposeData(dataId);
  }
};
