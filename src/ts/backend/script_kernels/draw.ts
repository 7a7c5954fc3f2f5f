// Draw: puts an image on a canvas.
import type { DrawOptions } from '@tensorflow/tfjs-core/dist/types';
import { ensure, type Attrs, type Values } from './script_kernel';

type Image = Values<Float32Array | Int32Array>;

function toRgba({ dtype, values }: Image, channels: number, alpha: number): Uint8ClampedArray {
  const white = dtype === 'float32' ? 1 : 255;
  const rgba = new Uint8ClampedArray((4 * values.length) / channels).fill(Math.round(255 * alpha));
  for (let from = 0, to = 0; from < values.length; to += 4) {
    for (let channel = 0; channel < channels; channel++) {
      const value = values[from++];
      if (value < 0 || value > white) throw new Error(`${dtype} values must be in [0, ${white}], but one is ${value}`);
      rgba[to + channel] = Math.round(value * (255 / white));
    }
    if (channels === 1) rgba[to + 1] = rgba[to + 2] = rgba[to];
  }
  return rgba;
}

export function draw({ image }: { image: Image }, attrs: Attrs): Values[] {
  const { canvas, options } = attrs as { canvas?: HTMLCanvasElement; options?: DrawOptions };
  const { shape } = image;
  const [height, width, channels = 1] = shape;
  ensure(
    (shape.length === 2 || shape.length === 3) && [1, 3, 4].includes(channels) && image.values.length > 0,
    `image must have a height, a width and 1, 3 or 4 channels, but has shape [${shape}]`,
  );
  const alpha = options?.imageOptions?.alpha ?? 1;
  ensure(alpha >= 0 && alpha <= 1, `alpha must be in [0, 1], but is ${alpha}`);
  const contextType = options?.contextOptions?.contextType || '2d';
  // tfjs-core's specs ask for the context that has the backend's name.
  ensure(contextType === '2d' || contextType === 'wasm', `the context type must be '2d', but is '${contextType}'`);
  ensure(typeof canvas?.getContext === 'function', 'canvas must be a canvas');
  const settings = (options?.contextOptions?.contextAttributes ?? {}) as CanvasRenderingContext2DSettings;
  const context = canvas.getContext('2d', settings);
  ensure(context != null, "the canvas gives no '2d' context");

  const pixels = context.createImageData(width, height);
  pixels.data.set(toRgba(image, channels, alpha));
  canvas.width = width;
  canvas.height = height;
  context.putImageData(pixels, 0, 0);
  return [];
}
