import { floats } from './images.mjs';

function suppression(draw, ownAttrs) {
  const count = draw.length(131);
  // On a coarse grid, overlaps hit the threshold exactly, scores tie and boxes have no area.
  const numbers = (shape) => {
    const { values } = draw.tensor(shape, draw.pick('float32', 'int32'), { min: -1, max: 5 });
    return floats(shape, values);
  };
  const boxes = numbers([count, 4]);
  const scale = draw.pick(1, 1, 1, 2 ** -80, 2 ** 70);
  return {
    inputs: {
      boxes: floats(
        boxes.shape,
        boxes.values.map((x) => x * scale),
      ),
      scores: numbers([count]),
    },
    attrs: {
      maxOutputSize: draw.pick(0, 1, 5, count, count, count + 3),
      iouThreshold: draw.pick(0, 0.1, 0.25, 1 / 3, 0.5, 0.5, 0.8, 1),
      scoreThreshold: draw.pick(-Infinity, 0, 0.7),
      ...ownAttrs,
    },
  };
}

export default {
  NonMaxSuppressionV3: { call: (draw) => suppression(draw) },
  NonMaxSuppressionV4: { call: (draw) => suppression(draw, { padToMaxOutputSize: draw.chance() }) },
  NonMaxSuppressionV5: {
    call: (draw) => suppression(draw, { softNmsSigma: draw.pick(0, 0.1, 0.5, 1) }),
    tolerance: 2e-7,
  },
};
