// Literal results of the elementwise kernels: special values, the ends of int32, and shapes past one block.
import { tf } from '../../support/backend.mjs';
import { seededTensor } from '../../support/draw.mjs';
import { expectRefusal, expectTensor, toTensor } from '../../support/plain.mjs';
import { floorToInt32, mapTensors } from './references.mjs';

const [MIN, MAX, ODD] = [-(2 ** 31), 2 ** 31 - 1, 2 ** 24 + 1];
const ints = (values) => tf.tensor(values, undefined, 'int32');
const expectValues = (tensor, dtype, values, tolerance) =>
  expectTensor(tensor, { dtype, shape: [values.length / (dtype === 'complex64' ? 2 : 1)], values }, tolerance);

describe('elementwise kernels', () => {
  it('keep int32 exact above 2^24', () => {
    expectValues(tf.abs(ints([-ODD, -MAX, MIN])), 'int32', [ODD, MAX, MIN]);
    expectValues(tf.square(ints([46339, 65536])), 'int32', [2147302921, 0]);
    expectValues(tf.clipByValue(ints([MAX, ODD - 1, MIN]), -ODD, ODD), 'int32', [ODD, ODD - 1, -ODD]);
    expectValues(tf.equal(ints([ODD, ODD]), ints([ODD - 1, ODD])), 'bool', [0, 1]);
    expectValues(tf.pow(ints([3, 2, -1, 2, 0]), ints([19, 31, -3, -1, 0])), 'int32', [1162261467, MIN, -1, 0, 1]);
  });

  it('divide int32 by 0 and INT32_MIN by -1 without a trap', () => {
    const [a, b] = [ints([7, 0, MIN, -7, MAX, MIN]), ints([0, 0, -1, 2, MIN, MAX])];
    expectValues(tf.floorDiv(a, b), 'int32', [0, 0, MIN, -4, -1, -2]);
    expectValues(tf.mod(a, b), 'int32', [0, 0, 0, 1, -1, MAX - 1]);
  });

  it('floor the true quotient of floats, not the rounded one', () => {
    expectValues(tf.floorDiv([1, -1e-30, 1e20, 6], [0.1, 1e30, 1, 3]), 'int32', [9, -1, 2 ** 31 - 1, 2]);
    expectValues(tf.gather([5, 6, 7], tf.floorDiv(tf.tensor([5, 1], [2], 'int32'), 2)), 'float32', [7, 5]);
  });

  it('give the exact remainder of a huge quotient', () => {
    expectValues(tf.mod([2 ** 100, -(2 ** 100), 5.5, 5, 1], [3, 3, -2, Infinity, 0]), 'float32', [1, 2, -0.5, 5, NaN]);
  });

  it('order zeros and keep NaN in maximum and minimum', () => {
    const [a, b] = [
      [0, -0, -0, NaN, -1],
      [-0, 0, -0, -1, NaN],
    ];
    expectValues(tf.maximum(a, b), 'float32', [0, 0, -0, NaN, NaN]);
    expectValues(tf.minimum(a, b), 'float32', [-0, -0, -0, NaN, NaN]);
  });

  it('give a power exactly when float32 holds it', () => {
    expectValues(tf.pow([3, 10, -3, 81, 2, 0.5], [2, 7, 15, 0.25, -149, -127]), 'float32', [
      9,
      1e7,
      -14348907,
      3,
      2 ** -149,
      2 ** 127,
    ]);
    expectValues(tf.pow([-3, -0, NaN, 1e20], 2), 'float32', [9, 0, NaN, Infinity]);
    expectValues(tf.pow([-3, -0, NaN, -1e20], 3), 'float32', [-27, -0, NaN, -Infinity]);
  });

  it('reach 0 and 1 exactly', () => {
    expectValues(tf.exp([0, -0, -Infinity, -1e4]), 'float32', [1, 1, 0, 0]);
    expectValues(tf.cos([0, -0]), 'float32', [1, 1]);
    expectValues(tf.sigmoid([0, 20, -200]), 'float32', [0.5, 1, 0]);
    expectValues(tf.tanh([10, -Infinity]), 'float32', [1, -1]);
    expectValues(tf.erf([4.5, -Infinity]), 'float32', [1, -1]);
  });

  it('overflow in selu only where the true result does', () => {
    expectValues(tf.selu([3.23862215e38, 3.23862235e38]), 'float32', [3.4028234e38, Infinity]);
  });

  it('round tan correctly next to a pole', () => {
    const x = Float32Array.of(1.5707631, 4.712356, -1.5707964);
    expectValues(tf.tan(x), 'float32', Array.from(x, Math.tan));
  });

  it('take the modulus of complex numbers whose squares float32 cannot hold', () => {
    const z = tf.complex([3 * 2 ** 100, 3 * 2 ** -100, NaN], [4 * 2 ** 100, -4 * 2 ** -100, -Infinity]);
    expectValues(tf.abs(z), 'float32', [5 * 2 ** 100, 5 * 2 ** -100, Infinity]);
  });

  it('multiply complex numbers', () => {
    expectValues(tf.mul(tf.complex([1, 0, 2], [2, 1, 0]), tf.complex(3, 4)), 'complex64', [-5, 10, -4, 3, 6, 8]);
  });

  it('keep the digits of an x that is close to a large mean', () => {
    expectValues(tf.batchNorm([1e6 + 1, 1e6 - 2], [1e6], [9], [0], [1], 0), 'float32', [1 / 3, -2 / 3], 1e-7);
  });

  it('add 20000 tensors', () => {
    const parts = [ints([1, ODD]), ints([2, -ODD + 1])];
    expectValues(tf.addN(Array.from({ length: 20000 }, (_, i) => parts[i % 2])), 'int32', [30000, 10000]);
  });

  const SHAPES = [
    [
      [301, 1, 4],
      [301, 5, 1],
    ],
    [
      [3, 211, 3, 3],
      [211, 1, 3],
    ],
    [[3001, 3], [3]],
    [[67, 131], [131]],
    [
      [3, 41, 257],
      [3, 1, 257],
    ],
    [
      [41, 509],
      [41, 1],
    ],
    [
      [5, 1],
      [1, 9001],
    ],
    [
      [2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1],
      [2, 1, 2, 1, 2, 1, 2, 1, 2],
    ],
  ];
  for (const shapes of SHAPES) {
    it(`broadcast [${shapes[0]}] with [${shapes[1]}]`, () => {
      const [a, b] = shapes.map((shape, i) => seededTensor(i, shape));
      const [x, y] = [a, b].map(toTensor);
      expectTensor(
        tf.imag(tf.sub(tf.complex(x, x), tf.complex(y, y))),
        mapTensors([a, b], 'float32', (u, v) => u - v),
      );
      expectTensor(
        tf.logicalAnd(tf.less(x, 0), tf.less(y, 0)),
        mapTensors([a, b], 'float32', (u, v) => u < 0 && v < 0, 'bool'),
      );
      expectTensor(
        tf.sub(x, y),
        mapTensors([a, b], 'float32', (u, v) => u - v),
      );
      expectTensor(
        tf.less(y, x),
        mapTensors([a, b], 'float32', (u, v) => v < u, 'bool'),
      );
      expectTensor(tf.floorDiv(x, y), mapTensors([a, b], 'float32', floorToInt32, 'int32'));
    });
  }

  it('name the cause of a refusal', () => {
    const [two, three, words] = [tf.ones([2]), tf.ones([3]), tf.tensor(['a', 'b'])];
    const refuses = (kernel, inputs, attrs, cause) =>
      expectRefusal(() => tf.engine().runKernel(kernel, inputs, attrs), cause);
    refuses('Add', { a: two, b: three }, {}, /^Add: .*broadcast.*\[2\] and \[3\]/);
    refuses('AddN', [two, three], {}, /^AddN: input 1 has shape \[3\]/);
    refuses('AddN', [], {}, /^AddN: there must be at least one input/);
    refuses('BitwiseAnd', { a: two, b: two }, {}, /^BitwiseAnd: a has dtype float32/);
    refuses(
      'ClipByValue',
      { x: two },
      { clipValueMin: 1, clipValueMax: 0 },
      /^ClipByValue: clipValueMin must be at most/,
    );
    refuses('Complex', { real: two, imag: three }, {}, /^Complex: real has shape \[2\], but imag has \[3\]/);
    refuses('Equal', { a: two, b: words }, {}, /^Equal: cannot mix dtypes float32 and string/);
    refuses('FusedBatchNorm', { x: two, mean: two, variance: three }, {}, /^FusedBatchNorm: variance has shape \[3\]/);
  });
});
