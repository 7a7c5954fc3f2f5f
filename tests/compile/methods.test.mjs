// The table of methods in docs/architecture.md: each row is taken, and gives the cpu backend's values.
import assert from 'node:assert/strict';
import { onCpu, tf } from '../support/backend.mjs';
import { agree, disposeCompiled, expectReplayed, random } from './support.mjs';

const product =
  (...transposes) =>
  (a, b) =>
    tf.matMul(a, b, ...transposes);
const conv = (stride) => (x, filter) => tf.conv2d(x, filter, stride, 'same');

// prettier-ignore
const METHODS = [
  [/^wide tiles$/, product(), [64, 64], [64, 64]],
  [/^narrow tiles$/, product(), [64, 64], [64, 3]],
  [/^wide tiles in sections$/, product(), [8, 9000], [9000, 16]],
  [/^dots$/, product(false, true), [1, 128], [32, 128]],
  [/^tiny$/, product(), [3, 3], [3, 3]],
  [/^row sums$/, product(), [1, 128], [128, 32]],
  [/^column sums$/, product(true, false), [128, 64], [128, 1]],
  [/^wide tiles$/, conv(1), [1, 8, 8, 16], [1, 1, 16, 16]],
  [/^patches in wide tiles$/, conv(2), [1, 16, 16, 16], [3, 3, 16, 16]],
  [/^patches in narrow tiles/, conv(2), [1, 8, 8, 32], [3, 3, 32, 2]],
  [/^winograd F/, conv(1), [1, 32, 32, 32], [3, 3, 32, 32]],
  [/^planar$/, conv(1), [1, 64, 64, 1], [3, 3, 1, 1]],
  [/^depthwise$/, (x, filter) => tf.depthwiseConv2d(x, filter, 1, 'same'), [1, 8, 8, 8], [3, 3, 8, 1]],
];

function expectMethod(name, op, shapes, tolerance) {
  const [x, weights] = shapes.map((shape, i) => random(shape, i));
  const f = agree(
    (t) => op(t, weights),
    () => [x],
  );
  assert.match(Object.keys(expectReplayed(f).methods).join(), name);
  const got = f(x).dataSync();
  tf.test_util.expectArraysClose(got, onCpu(() => op(x, weights)).dataSync(), tolerance);
}

describe('the method of a product or a convolution', () => {
  afterEach(() => {
    disposeCompiled();
    tf.env().set('WASM_ALLOW_REDUCED_PRECISION', false);
  });

  for (const [name, op, ...shapes] of METHODS) {
    it(`is ${name} for [${shapes[0]}] and [${shapes[1]}]`, () => expectMethod(name, op, shapes, 1e-3));
  }

  it('is rounded in reduced precision, on x86', () => {
    tf.env().set('WASM_ALLOW_REDUCED_PRECISION', true);
    const shapes = [128, 256].map((rows) => [rows, 256]);
    expectMethod(process.arch === 'x64' ? /^rounded tiles/ : /^wide tiles$/, product(), shapes, 1e-1);
  });
});
