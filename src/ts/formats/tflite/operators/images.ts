// The operators over the height and width of an image or a spectrum, apart from convolutions.
import { cast, type Tensor } from '@tensorflow/tfjs-core';
import { define, type Operator, type Operators } from '../operator';
import { activation, flag, float, int, moot, padding } from '../options';
import { fitTo, kernel, numbersOf, reshape, transpose } from '../tensors';

const pool = (name: string): Operator =>
  define({
    inputs: 1,
    options: {
      padding,
      stride_w: int,
      stride_h: int,
      filter_width: int,
      filter_height: int,
      fused_activation_function: activation,
    },
    keepsRange: true,
    run: ([x], { padding: pad, stride_h, stride_w, filter_height, filter_width }) =>
      kernel(name, { x }, { pad, strides: [stride_h, stride_w], filterSize: [filter_height, filter_width] }),
  });

const SAMPLING = { align_corners: flag, half_pixel_centers: flag };

const resize = (name: string, options: typeof SAMPLING): Operator =>
  define({
    inputs: 2,
    options,
    keepsRange: true,
    run: ([images, size], { align_corners: alignCorners, half_pixel_centers: halfPixelCenters }) =>
      kernel(name, { images }, { size: numbersOf(size), alignCorners, halfPixelCenters }),
  });

function rfft2d(x: Tensor, [height, width]: number[]): Tensor {
  const batch = x.shape.slice(0, -2);
  const rows = kernel('FFT', { input: cast(fitTo(x, [...batch, height, width]), 'complex64') });
  const halves = fitTo(rows, [...batch, height, (width >> 1) + 1]);
  if (height === 1) return halves;
  const swap = [...batch.keys(), x.rank - 1, x.rank - 2];
  return transpose(kernel('FFT', { input: transpose(halves, swap) }), swap);
}

export const IMAGES: Operators = {
  AVERAGE_POOL_2D: pool('AvgPool'),
  BATCH_TO_SPACE_ND: {
    inputs: 3,
    keepsRange: true,
    run: ([x, blocks, crops]) =>
      kernel('BatchToSpaceND', { x }, { blockShape: numbersOf(blocks), crops: numbersOf(crops) }),
  },
  DEPTH_TO_SPACE: {
    inputs: 1,
    options: { block_size: int },
    keepsRange: true,
    run: ([x], { block_size: blockSize }) => kernel('DepthToSpace', { x }, { blockSize }),
  },
  LOCAL_RESPONSE_NORMALIZATION: {
    inputs: 1,
    options: { radius: int, bias: float, alpha: float, beta: float },
    run: ([x], { radius: depthRadius, ...rest }) => kernel('LRN', { x }, { depthRadius, ...rest }),
  },
  MAX_POOL_2D: pool('MaxPool'),
  RESIZE_BILINEAR: resize('ResizeBilinear', { ...{ new_height: moot, new_width: moot }, ...SAMPLING }),
  RESIZE_NEAREST_NEIGHBOR: resize('ResizeNearestNeighbor', SAMPLING),
  RFFT2D: { inputs: 2, run: ([x, lengths]) => rfft2d(x, numbersOf(lengths)) },
  SPACE_TO_BATCH_ND: {
    inputs: 3,
    keepsRange: true,
    run: ([x, blocks, paddings]) =>
      kernel('SpaceToBatchND', { x }, { blockShape: numbersOf(blocks), paddings: numbersOf(paddings) }),
  },
  SPACE_TO_DEPTH: define({
    inputs: 1,
    options: { block_size: int },
    keepsRange: true,
    run([x], { block_size: block }) {
      const [batch, height, width, channels] = x.shape;
      if (height % block !== 0 || width % block !== 0) throw new Error(`blocks of ${block} do not divide [${x.shape}]`);
      const blocks = reshape(x, [(batch * height) / block, block, width / block, block * channels]);
      return reshape(transpose(blocks, [0, 2, 1, 3]), [batch, height / block, width / block, block * block * channels]);
    },
  }),
};
