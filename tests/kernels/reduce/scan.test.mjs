import { expectTensor, runKernel } from '../../support/plain.mjs';
import { seededTensor } from '../../support/draw.mjs';
import generators from './lines.generators.mjs';

const DIRECTIONS = [false, true].flatMap((exclusive) => [false, true].map((reverse) => ({ exclusive, reverse })));
const SHAPES = [1, 4, 5, 6, 7, 131].flatMap((outer) =>
  [1, 2, 3, 4, 5].flatMap((length) => [1, 2, 3, 4, 5, 7, 8].map((inner) => [outer, length, inner])),
);

for (const kernel of ['Cumprod', 'Cumsum']) {
  describe(`${kernel} along short or narrow lines`, () => {
    for (const dtype of ['float32', 'int32']) {
      it(`has the bits of a plain loop in ${dtype}`, () => {
        for (const shape of [...SHAPES, [3, 600, 2], [3, 600, 3], [3, 4, 256], [3, 5, 256], [3, 2, 257]]) {
          const inputs = { x: seededTensor(shape[0], shape, dtype, { special: true }) };
          for (const direction of DIRECTIONS) {
            const attrs = { axis: 1, ...direction };
            expectTensor(runKernel(kernel, { inputs, attrs })[0], generators[kernel].reference(inputs, attrs));
          }
        }
      });
    }
  });
}
