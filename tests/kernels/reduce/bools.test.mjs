// Masks are the largest tensors that many programs hold, and widening one whole would take four times its memory.
import { cwasm, resetOptions, tf } from '../../support/backend.mjs';
import { build, expectTensor, footprint } from '../../support/plain.mjs';

const SIDE = 1024;

describe('a mask of 1 MiB, with a quarter of that to spare', () => {
  const scalar = (dtype, value) => build(dtype, [], () => value);
  const onlyAt = (dtype, shape, place, value) => build(dtype, shape, (...p) => (`${p}` === `${place}` ? value : 0));
  const image = (mask) => tf.reshape(mask, [1, SIDE, SIDE, 1]);
  const pool = { filterSize: 8, strides: 8, pad: 'valid' };
  const cases = {
    any: [(mask) => tf.any(mask), scalar('bool', 1)],
    'any over rows': [(mask) => tf.any(mask, 0), onlyAt('bool', [SIDE], 512, 1)],
    'any over columns': [(mask) => tf.any(mask, 1), onlyAt('bool', [SIDE], 768, 1)],
    all: [(mask) => tf.all(mask), scalar('bool', 0)],
    mean: [(mask) => tf.mean(mask), scalar('float32', 2 ** -20)],
    argMax: [(mask) => tf.argMax(mask, 1), onlyAt('int32', [SIDE], 768, 512)],
    'argMax over rows': [(mask) => tf.argMax(mask, 0), onlyAt('int32', [SIDE], 512, 768)],
    topk: [(mask) => tf.topk(mask).indices, onlyAt('int32', [SIDE, 1], [768, 0], 512)],
    maxPool: [
      (mask) => tf.engine().runKernel('MaxPool', { x: image(mask) }, pool),
      onlyAt('bool', [1, 128, 128, 1], [0, 96, 64, 0], 1),
    ],
    resizeBilinear: [
      (mask) => tf.image.resizeBilinear(image(mask), [4, 4]),
      onlyAt('float32', [1, 4, 4, 1], [0, 3, 2, 0], 1),
    ],
  };

  for (const [name, [f, expected]] of Object.entries(cases)) {
    it(`goes through ${name}`, () => {
      const values = new Uint8Array(SIDE * SIDE).fill(1, 768 * SIDE + 512, 768 * SIDE + 513);
      const mask = tf.tensor(values, [SIDE, SIDE], 'bool');
      // Under a cap the heap cannot grow, so it gets its room now.
      tf.zeros([SIDE * SIDE]).dispose();
      cwasm.setHeapLimit(footprint().bytes + mask.size / 4);
      try {
        expectTensor(f(mask), expected);
      } finally {
        resetOptions();
      }
    });
  }
});
