import { onCpu } from '../../support/backend.mjs';
import { runKernel } from '../../support/plain.mjs';
import { floats, imageShape } from './images.mjs';

/** The cpu backend transforms only the first image of a batch, so it gets them one by one. */
function transformEach({ image, transforms }, attrs) {
  const [batch, ...rest] = image.shape;
  const part = ({ values }, count, i, shape) =>
    floats(shape, values.slice((i * values.length) / count, ((i + 1) * values.length) / count));
  const results = Array.from({ length: batch }, (_, i) => {
    const count = transforms.shape[0];
    const inputs = {
      image: part(image, batch, i, [1, ...rest]),
      transforms: part(transforms, count, i % count, [1, 8]),
    };
    return onCpu(() => runKernel('Transform', { inputs, attrs }))[0];
  });
  return floats(
    [batch, ...results[0].shape.slice(1)],
    results.flatMap(({ values }) => [...values]),
  );
}

export default {
  RotateWithOffset: {
    call(draw) {
      const image = draw.tensor(imageShape(draw), 'float32', { special: true });
      const radians = draw.chance() ? (draw.int(-4, 4) * Math.PI) / 2 : draw.int(-700, 700) / 100;
      const fillValue = image.shape[3] <= 4 && draw.chance() ? [10, 20, 30] : draw.pick(0, -1.5);
      return {
        inputs: { image },
        attrs: { radians, fillValue, center: draw.pick(0.5, 0.5, 0, [0.25, 0.75], [1, 0.3]) },
      };
    },
  },
  Transform: {
    call(draw) {
      const image = draw.tensor(imageShape(draw));
      const count = draw.pick(1, image.shape[0]);
      const unit = draw.pick(1, 4, 37);
      const number = (most) => draw.int(-most * unit, most * unit) / unit;
      const tilt = () => (draw.chance(0.3) ? number(1) / 4 : 0);
      const matrix = () => [number(2), number(2), number(9), number(2), number(2), number(9), tilt(), tilt()];
      return {
        inputs: { image, transforms: floats([count, 8], draw.list(count, matrix).flat()) },
        attrs: {
          interpolation: draw.pick('nearest', 'bilinear'),
          fillMode: draw.pick('constant', 'nearest', 'reflect', 'wrap'),
          fillValue: draw.pick(0, 2.5),
          outputShape: draw.pick(undefined, [draw.length(9), draw.length(17)], [2, 131]),
        },
      };
    },
    reference: transformEach,
    tolerance: 2e-6,
  },
};
