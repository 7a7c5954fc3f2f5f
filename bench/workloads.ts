// The one list of workloads that the page and the command line share: grouped, and alphabetical within a group.
import type { Tensor, Tensor4D } from '@tensorflow/tfjs-core';
import type { LayersModel } from '@tensorflow/tfjs-layers';
import { miniLm, mobileNetV2, resNet18 } from './networks/architectures';
import type { Network } from './networks/network';
import { toTfjs } from './networks/to_tfjs';
import PUBLISHED from './published.json';
import { cnnStep, denseFit, tinyPolicy, transformerStep } from './small_models';
import { makeInput, sizeOf, type Input, type Tf, type Tfjs } from './values';

/** Each size scales the long axes of a workload. L is the size that models usually have. */
export const SIZES = { S: 0.25, M: 0.5, L: 1, XL: 2 };
export type Size = keyof typeof SIZES;

export interface Prepared {
  /** The arguments of a run. What `run` captures instead, a compiled function would take for a constant. */
  feed(): Tensor[];
  run(inputs: Tensor[]): Tensor | Tensor[];
  /** Frees variables, which a scope does not. */
  dispose?(): void;
  /** Of the inputs whose size varies. */
  shapes: number[][];
  /** For work that is bound by arithmetic. */
  flops?: number;
  /** Of all inputs, for work that is bound by memory. */
  inputBytes?: number;
}

/** A training through `fit`, which compileTraining compiles. */
export interface PreparedFit {
  model: LayersModel;
  run(): Promise<Tensor[]>;
  dispose(): void;
  shapes: number[][];
}

export interface Workload {
  group: string;
  name: string;
  prepare?(tfjs: Tfjs, scale: number): Prepared | PreparedFit;
  /** In place of `prepare`. It has one size only. */
  file?: (typeof PUBLISHED)[number];
  /** For the runtimes that take whole networks only. */
  network?(scale: number): Network;
}

// The ops differ in the ranks that they take, and each row below passes the right ones.
type Op = (tf: Tf, ...inputs: never[]) => Tensor | Tensor[];
type Row = [name: string, inputs: (scale: number) => Input[], op: Op, flops?: (shapes: number[][]) => number];

function group(name: string, rows: Row[]): Workload[] {
  return rows.map(([rowName, inputsAt, op, flopsOf]) => ({
    group: name,
    name: rowName,
    prepare({ tf }, scale) {
      const inputs = inputsAt(scale).map((input, seed) => makeInput(tf, input, seed));
      return {
        feed: () => inputs,
        run: () => op(tf, ...(inputs as never[])),
        // Each row lists first the input that grows.
        shapes: [inputs[0].shape],
        flops: flopsOf?.(inputs.map(({ shape }) => shape)),
        inputBytes: inputs.reduce((bytes, { size }) => bytes + 4 * size, 0),
      };
    },
  }));
}

const square = (scale: number): number[] => [512 * scale, 512 * scale];
const image = (scale: number, channels = 64): number[] => [1, 64 * scale, 64 * scale, channels];
const photo = (scale: number): number[] => [1, 256 * scale, 256 * scale, 3];
const one = (shapeAt: (scale: number) => number[]) => (scale: number) => [shapeAt(scale)];

const UNARY = [
  'abs',
  'acos',
  'acosh',
  'asin',
  'asinh',
  'atan',
  'atanh',
  'ceil',
  'cos',
  'cosh',
  'elu',
  'erf',
  'exp',
  'expm1',
  'floor',
  'leakyRelu',
  'log',
  'log1p',
  'logSigmoid',
  'neg',
  'prelu',
  'reciprocal',
  'relu',
  'relu6',
  'round',
  'rsqrt',
  'selu',
  'sigmoid',
  'sign',
  'sin',
  'sinh',
  'softplus',
  'sqrt',
  'square',
  'step',
  'tan',
  'tanh',
] as const;

function unaryRow(name: (typeof UNARY)[number]): Row {
  if (name === 'prelu')
    return [name, (scale) => [square(scale), [512 * scale]], (tf, x, slopes) => tf.prelu(x, slopes)];
  const positive = ['acosh', 'log', 'log1p', 'reciprocal', 'rsqrt', 'sqrt'].includes(name);
  const bound = ['acos', 'asin', 'atanh', 'tan'].includes(name) ? 0.99 : 4;
  const range: [number, number] = positive ? [1, 9] : [-bound, bound];
  return [name, (scale) => [{ shape: square(scale), range }], (tf, x) => (tf[name] as (x: Tensor) => Tensor)(x)];
}

function binaryRows(name: 'add' | 'div' | 'greater' | 'maximum' | 'mul' | 'pow' | 'sub'): Row[] {
  const forms = { broadcast: (scale: number) => [512 * scale], pairwise: square, scalar: () => [] };
  const operand = (shape: number[]): Input => ({ shape, range: [0.5, 3] });
  return Object.entries(forms).map(([form, shapeAt]) => [
    `${name} ${form}`,
    (scale) => [operand(square(scale)), operand(shapeAt(scale))],
    (tf, a, b) => tf[name](a, b),
  ]);
}

function matMulRow(name: string, shapes: (scale: number) => number[][], transposeA = false, transposeB = false): Row {
  const flops = ([a, b]: number[][]): number => 2 * sizeOf(a) * b[b.length - (transposeB ? 2 : 1)];
  return [name, shapes, (tf, a, b) => tf.matMul(a, b, transposeA, transposeB), flops];
}

function convRow(
  name: string,
  x: (scale: number) => number[],
  filter: number[],
  stride: number,
  depthwise = false,
): Row {
  const op: Op = (tf, input, weights) => (depthwise ? tf.depthwiseConv2d : tf.conv2d)(input, weights, stride, 'same');
  return [
    name,
    (scale) => [x(scale), filter],
    op,
    ([[, height, width]]) => (2 * height * width * sizeOf(filter)) / stride ** 2,
  ];
}

function networkWorkload(name: string, network: (scale: number) => Network): Workload {
  const prepare = ({ tf }: Tfjs, scale: number): Prepared => {
    const net = network(scale);
    const { weights, shape } = net.input;
    // The other runtimes copy their input in on every run too.
    return { feed: () => [tf.tensor(weights, shape)], run: toTfjs(tf, net), shapes: [shape], flops: net.flops };
  };
  return { group: 'network', name, network, prepare };
}

export const WORKLOADS: Workload[] = [
  ...group('unary', UNARY.map(unaryRow)),
  ...group('binary', (['add', 'div', 'greater', 'maximum', 'mul', 'pow', 'sub'] as const).flatMap(binaryRows)),
  ...group('reduction', [
    ['argMax', one(square), (tf, x) => tf.argMax(x, 1)],
    ['cumsum', one(square), (tf, x) => tf.cumsum(x, 0)],
    ['max rows', one(square), (tf, x) => tf.max(x, 1)],
    ['mean spatial', one(image), (tf, x) => tf.mean(x, [1, 2])],
    ['softmax', one(square), (tf, x) => tf.softmax(x)],
    ['sum columns', one(square), (tf, x) => tf.sum(x, 0)],
    ['sum rows', one(square), (tf, x) => tf.sum(x, 1)],
    ['topk', one(square), (tf, x) => tf.topk(x, 10).values],
  ]),
  ...group('copy', [
    ['concat', (scale) => [image(scale), image(scale, 24)], (tf, a, b) => tf.concat([a, b], 3)],
    [
      'gather',
      (scale) => [square(scale), { shape: [512 * scale], range: [0, 512 * scale], int: true }],
      (tf, x, rows) => tf.gather(x, rows),
    ],
    [
      'pad',
      one(image),
      (tf, x) =>
        tf.pad(x, [
          [0, 0],
          [1, 1],
          [1, 1],
          [0, 0],
        ]),
    ],
    [
      'resizeBilinear',
      one(photo),
      (tf, x: Tensor4D) => tf.image.resizeBilinear(x, [1.5 * x.shape[1], 1.5 * x.shape[2]]),
    ],
    ['slice', one(image), (tf, x) => tf.slice(x, [0, 0, 0, 8], [-1, -1, -1, 48])],
    ['tile', (scale) => [square(scale / 4)], (tf, x) => tf.tile(x, [4, 4])],
    ['transpose', one(square), (tf, x) => tf.transpose(x)],
  ]),
  ...group('matMul', [
    matMulRow('batched', (scale) => [
      [12, 128 * scale, 32],
      [12, 32, 128 * scale],
    ]),
    matMulRow('square', (scale) => [square(scale / 2), square(scale / 2)]),
    matMulRow('transposed a', (scale) => [square(scale / 2), square(scale / 2)], true),
    matMulRow('transposed b', (scale) => [square(scale / 2), square(scale / 2)], false, true),
    matMulRow('vector', (scale) => [[1, 512 * scale], square(scale)]),
  ]),
  ...group('convolution', [
    convRow('1x1', image, [1, 1, 64, 96], 1),
    convRow('3x3', image, [3, 3, 64, 64], 1),
    convRow('3x3 stem', photo, [3, 3, 3, 32], 2),
    convRow('5x5', (scale) => image(scale, 32), [5, 5, 32, 32], 1),
    convRow('depthwise 3x3', image, [3, 3, 64, 1], 1, true),
    convRow('depthwise 5x5 stride 2', image, [5, 5, 64, 1], 2, true),
    [
      'transposed 3x3',
      (scale) => [image(scale, 32), [3, 3, 16, 32]],
      (tf, x: Tensor4D, filter) => tf.conv2dTranspose(x, filter, [1, 2 * x.shape[1], 2 * x.shape[2], 16], 2, 'same'),
      ([[, height, width], filter]) => 2 * height * width * sizeOf(filter),
    ],
  ]),
  ...group('pooling', [
    ['avgPool', one(image), (tf, x) => tf.avgPool(x, 3, 1, 'valid')],
    ['maxPool', one(image), (tf, x) => tf.maxPool(x, 3, 2, 'same')],
  ]),
  ...group(
    'FFT',
    [400, 512].map((length): Row => [
      `rfft ${length}`,
      (scale) => [[16 * scale, length]],
      (tf, x) => tf.abs(tf.spectral.rfft(x)),
    ]),
  ),
  networkWorkload('minilm-l6', (scale) => miniLm(128 * scale)),
  networkWorkload('mobilenet-v2', (scale) => mobileNetV2(224 * scale)),
  networkWorkload('resnet-18', (scale) => resNet18(224 * scale)),
  ...PUBLISHED.map((file) => ({ group: 'file', name: file.name, file })),
  { group: 'predict', name: 'tiny policy', prepare: tinyPolicy },
  { group: 'training', name: 'cnn step', prepare: cnnStep },
  { group: 'training', name: 'fit', prepare: denseFit },
  { group: 'training', name: 'transformer step', prepare: transformerStep },
];

/** Unique among all groups. */
export function idOf({ group, name }: Workload): string {
  return `${group}/${name}`;
}

export function workloadOf(id: string): Workload {
  const workload = WORKLOADS.find((candidate) => idOf(candidate) === id);
  if (!workload) throw new Error(`there is no workload ${id}`);
  return workload;
}

export function jobsOf(workloads: string[], sizes: Size[]): { workload: string; size: Size }[] {
  return workloads.flatMap((workload) =>
    (workloadOf(workload).file ? ['L' as const] : sizes).map((size) => ({ workload, size })),
  );
}
