import { build } from '../../support/plain.mjs';
import { floats } from './images.mjs';

const sides = (box) => [0, 1].map((axis) => [box[axis], box[axis + 2]].sort((a, b) => a - b));
const area = (spans) => spans.reduce((product, [low, high]) => product * Math.max(0, high - low), 1);

function overlap(a, b) {
  const [first, second] = [sides(a), sides(b)];
  const shared = area(first.map(([low, high], i) => [Math.max(low, second[i][0]), Math.min(high, second[i][1])]));
  return shared / (area(first) + area(second) - shared) || 0;
}

/** Takes the best box, lowers or drops those that it overlaps, and goes on. Gives a list of { index, box, score }. */
function select(boxAt, scores, most, { iouThreshold, scoreThreshold, softNmsSigma }) {
  const kept = [];
  let rest = scores.map((score, index) => ({ index, box: boxAt(index), score }));
  while (kept.length < most && (rest = rest.filter(({ score }) => score > scoreThreshold)).length > 0) {
    const best = rest.sort((a, b) => b.score - a.score || a.index - b.index).shift();
    kept.push(best);
    for (const other of rest) {
      const ratio = overlap(best.box, other.box);
      if (softNmsSigma) other.score *= Math.exp((-0.5 / softNmsSigma) * ratio * ratio);
      if (Math.fround(ratio) > Math.fround(iouThreshold)) other.score = -Infinity;
    }
  }
  return kept;
}

const boxOf = ({ values }, i) => values.slice(4 * i, 4 * i + 4);

/** The results of V3, and the extra ones of V4 and V5. */
function suppressed({ boxes, scores }, attrs) {
  const kept = select((i) => boxOf(boxes, i), scores.values, attrs.maxOutputSize, attrs);
  return {
    indices: build('int32', [attrs.padToMaxOutputSize ? attrs.maxOutputSize : kept.length], (i) => kept[i]?.index ?? 0),
    count: build('int32', [], () => kept.length),
    scores: build('float32', [kept.length], (i) => kept[i].score),
  };
}

function combined({ boxes, scores }, attrs) {
  const [batch, count, classes] = scores.shape;
  const { maxOutputSizePerClass: perClass, maxTotalSize, padPerClass, clipBoxes } = attrs;
  const most = padPerClass ? Math.min(maxTotalSize, perClass * classes) : maxTotalSize;
  const ofClass = (image, label) => {
    const own = build('float32', [count], (i) => scores.values[(image * count + i) * classes + label]).values;
    const boxAt = (i) => boxOf(boxes, (image * count + i) * boxes.shape[2] + (label % boxes.shape[2]));
    return select(boxAt, own, perClass, attrs).map((detection) => ({ ...detection, label }));
  };
  const kept = Array.from({ length: batch }, (_, image) =>
    Array.from({ length: classes }, (_, label) => ofClass(image, label))
      .flat()
      .sort((a, b) => b.score - a.score || a.index - b.index || a.label - b.label),
  );
  const clip = (x) => (clipBoxes ? Math.min(Math.max(x, 0), 1) : x);
  return [
    build('float32', [batch, most, 4], (image, i, corner) => clip(kept[image][i]?.box[corner] ?? 0)),
    build('float32', [batch, most], (image, i) => kept[image][i]?.score ?? 0),
    build('float32', [batch, most], (image, i) => kept[image][i]?.label ?? 0),
    build('int32', [batch], (image) => Math.min(most, kept[image].length)),
  ];
}

function suppression(draw, ownAttrs, count = draw.length(131), shapes = { boxes: [count, 4], scores: [count] }) {
  // On a coarse grid, overlaps hit the threshold exactly, scores tie and boxes have no area.
  const numbers = (shape) => {
    const { values } = draw.tensor(shape, draw.pick('float32', 'int32'), { min: -1, max: 5 });
    return floats(shape, values);
  };
  const boxes = numbers(shapes.boxes);
  const scale = draw.pick(1, 1, 1, 2 ** -80, 2 ** 70);
  return {
    inputs: {
      boxes: floats(
        boxes.shape,
        boxes.values.map((x) => x * scale),
      ),
      scores: numbers(shapes.scores),
    },
    attrs: {
      maxOutputSize: draw.pick(0, 1, 5, count, count, count + 3),
      iouThreshold: draw.pick(0, 0.1, 0.25, 1 / 3, 0.5, 0.5, 0.8, 1),
      scoreThreshold: draw.pick(-Infinity, 0, 0.7),
      ...ownAttrs,
    },
  };
}

const outputs =
  (...names) =>
  (inputs, attrs) =>
    names.map((name) => suppressed(inputs, attrs)[name]);

export default {
  CombinedNonMaxSuppression: {
    call(draw) {
      const [batch, count, classes] = [draw.length(3), draw.length(37), draw.length(5)];
      const attrs = {
        maxOutputSizePerClass: draw.pick(0, 1, 3, 100),
        maxTotalSize: draw.pick(1, 7, 60),
        padPerClass: draw.chance(),
        clipBoxes: draw.chance(),
      };
      const shapes = { boxes: [batch, count, draw.pick(1, classes), 4], scores: [batch, count, classes] };
      return suppression(draw, attrs, count, shapes);
    },
    reference: combined,
  },
  NonMaxSuppressionV3: { call: (draw) => suppression(draw), reference: outputs('indices') },
  NonMaxSuppressionV4: {
    call: (draw) => suppression(draw, { padToMaxOutputSize: draw.chance() }),
    reference: outputs('indices', 'count'),
  },
  NonMaxSuppressionV5: {
    call(draw) {
      const call = suppression(draw, { softNmsSigma: draw.pick(0, 0.1, 0.5, 1) });
      // Decay would raise a negative score, and the order of two lowered scores that tie is a matter of rounding.
      if (call.attrs.softNmsSigma) call.inputs.scores = draw.tensor(call.inputs.scores.shape, 'float32', { min: 0 });
      return call;
    },
    reference: outputs('indices', 'scores'),
    tolerance: 2e-7,
  },
};
