// Fourier transforms, windows and the mel matrix. A complex number is a last axis of length 2.
import type { Tensor } from '@tensorflow/tfjs-core';
import { dtypeOf } from '../../weights';
import {
  add,
  cast,
  divide,
  fill,
  gather,
  kernel,
  less,
  lessEqual,
  logicalAnd,
  maximum,
  multiply,
  padAlong,
  positions,
  reshape,
} from '../kernels';
import { equal, select, sliceAlong, stack, subtract, unary, unstack, upload } from '../kernels';
import { numberOf, permuted, plain, withAxisLast } from '../layout';
import { FLAG, operator, type Operator, type Operators } from '../operator';
import { typeOfCode } from '../stored';
import { axisIn, ensure, listOf, shapeOf, shapeOfRank, type Value } from '../values';
import { refusesType } from './casts';

/** Cuts or pads the last axis. */
function withLength(x: Tensor, length: number): Tensor {
  const [axis, own] = [x.rank - 1, x.shape[x.rank - 1]];
  return own >= length ? sliceAlong(x, axis, 0, length) : padAlong(x, axis, 0, length - own);
}

/** The whole spectrum of a real signal from its first half: the rest mirrors that, with the imaginary parts negated. */
function mirrored([real, imag]: Tensor[], length: number): Tensor[] {
  const bins = positions(length);
  const isFirstHalf = lessEqual(bins, length >> 1);
  const sources = select(isFirstHalf, bins, subtract(length, bins));
  const spread = (part: Tensor): Tensor => gather(withLength(part, (length >> 1) + 1), sources, -1);
  return [spread(real), multiply(spread(imag), select(isFirstHalf, 1, -1))];
}

function dft(x: Tensor, axis: number, givenLength: number | undefined, isInverse: boolean, isOneSided: boolean): Value {
  const partCount = x.shape[x.rank - 1];
  ensure(
    axis < x.rank - 1 && (partCount === 1 || partCount === 2),
    `cannot transform axis ${axis} of the shape [${x.shape}]`,
  );
  const laid = unstack(x, -1).map((part) => withAxisLast(part, axis));
  const parts = [laid[0].tensor, laid[1]?.tensor ?? fill(laid[0].tensor.shape, 0, 'float32')];
  const givesReal = isInverse && isOneSided;
  const length = givenLength ?? (givesReal ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
  ensure(length > 0, `cannot transform a length of ${length}`);
  const [real, imag] = givesReal ? mirrored(parts, length) : parts.map((part) => withLength(part, length));
  const input = kernel(isInverse ? 'IFFT' : 'FFT', { input: kernel<Tensor>('Complex', { real, imag }) });
  const kept = isOneSided && !isInverse ? (length >> 1) + 1 : length;
  const results = (givesReal ? ['Real'] : ['Real', 'Imag']).map((name) => withLength(kernel(name, { input }), kept));
  return permuted(stack(results, x.rank - 1), [...laid[0].order, x.rank - 1]);
}

const floats = (length: number, axis = 0, rank = 1): Tensor => cast(positions(length, axis, rank), 'float32');

type WithDatatype = { output_datatype: number };

const OF_DATATYPE = {
  since: 17,
  types: (_: unknown, { output_datatype }: WithDatatype) => [typeOfCode(output_datatype)],
  refuses: (_: unknown, { output_datatype }: WithDatatype) => refusesType(output_datatype || -1),
};

const asDatatype = (x: Tensor, code: number): Tensor => cast(x, dtypeOf(typeOfCode(code)!));

/** The sum of terms[k] cos(2 pi k n / period). */
const cosineWindow = (...terms: number[]): Operator =>
  operator({
    ...OF_DATATYPE,
    attributes: { output_datatype: 1, periodic: [1, 0] },
    run([size], { output_datatype, periodic }) {
      const length = numberOf(size);
      const angles = multiply(floats(length), (2 * Math.PI) / (periodic ? length : length - 1));
      const waves = terms.map((term, k) => multiply(unary('Cos')(multiply(angles, k)), term));
      return asDatatype(
        waves.reduce((a, b) => add(a, b)),
        output_datatype,
      );
    },
  });

const melWeightMatrix = operator({
  ...OF_DATATYPE,
  inputs: 5,
  attributes: { output_datatype: 1 },
  run(inputs, { output_datatype }) {
    const [bands, length, rate, ...edges] = inputs.map(numberOf);
    ensure(
      bands >= 0 && bands <= length * 64 && rate > 0,
      `cannot make ${bands} bands of ${length} bins at a rate of ${rate}`,
    );
    const [low, high] = edges.map((hertz) => Math.log1p(hertz / 700));
    // The bins at which the triangles start, peak and end.
    const corners = listOf(bands + 2, (i) =>
      Math.floor(((length + 1) * 700 * Math.expm1(low + (i * (high - low)) / (bands + 2))) / rate),
    );
    const [start, peak, end] = [0, 1, 2].map((first) =>
      upload(corners.slice(first, first + bands), [bands], 'float32'),
    );
    const bins = floats((length >> 1) + 1, 0, 2);
    const slope = (foot: Tensor): Tensor => maximum(divide(subtract(bins, foot), subtract(peak, foot)), 0);
    const side = (isOnSide: Tensor, foot: Tensor): Tensor =>
      select(logicalAnd(isOnSide, unary('LogicalNot')(equal(foot, peak))), slope(foot), 0);
    const weights = add(side(less(bins, peak), start), side(less(peak, bins), end));
    return asDatatype(select(equal(bins, peak), 1, weights), output_datatype);
  },
});

export const SIGNAL: Operators = {
  BlackmanWindow: cosineWindow(0.42, -0.5, 0.08),
  DFT: operator({
    since: 17,
    inputs: [1, 3],
    attributes: { inverse: FLAG, onesided: FLAG },
    formerAttributes: { axis: 2 },
    run([input, length, given], { inverse, onesided }, { version }) {
      const x = plain(input);
      const axis = axisIn(given ? numberOf(given) : version < 20 ? 1 : -2, x.rank);
      return dft(x, axis, length && numberOf(length), inverse === 1, onesided === 1);
    },
  }),
  HammingWindow: cosineWindow(25 / 46, -21 / 46),
  HannWindow: cosineWindow(0.5, -0.5),
  MelWeightMatrix: melWeightMatrix,
  STFT: operator({
    since: 17,
    inputs: [2, 4],
    attributes: { onesided: [1, 0] },
    run([input, frameStep, window, frameLength], { onesided }) {
      // PyTorch's exporter leaves out the last axis of a real signal.
      const [batch, samples, parts = 1] = shapeOf(input);
      const signal = reshape(plain(input), [batch, samples, parts]);
      const length = frameLength ? numberOf(frameLength) : window ? shapeOfRank(window, 1, 'the window')[0] : samples;
      const step = numberOf(frameStep);
      ensure(
        step > 0 && length <= samples,
        `cannot take frames of ${length} at steps of ${step} from ${samples} samples`,
      );
      const count = Math.floor((samples - length) / step) + 1;
      const frames = gather(signal, add(positions(count, 0, 2, step), positions(length, 1, 2)), 1);
      return dft(
        window ? multiply(frames, reshape(plain(window), [length, 1])) : frames,
        2,
        length,
        false,
        onesided === 1,
      );
    },
  }),
};
