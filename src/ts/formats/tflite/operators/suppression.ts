// Non-maximum suppression, alone and as the last stage of an SSD detector. Every result is padded with zeros.
import { add, cast, concat, div, exp, less, max, mul, scalar, slice, sub, type Tensor } from '@tensorflow/tfjs-core';
import { customOptionsOf } from '../custom_options';
import type { Operator, Operators, Site } from '../operator';
import { countTo, fitTo, gather, integer, kernel, numberOf, reshape, select } from '../tensors';

function limitsOf(limits: Tensor[]): Record<string, number> {
  const [maxOutputSize, iouThreshold, scoreThreshold, softNmsSigma] = limits.map(numberOf);
  return { maxOutputSize, iouThreshold, scoreThreshold, softNmsSigma };
}

const suppressPadded = (boxes: Tensor, scores: Tensor, limits: object): Tensor[] =>
  kernel<Tensor[]>('NonMaxSuppressionV4', { boxes, scores }, { ...limits, padToMaxOutputSize: true });

export const SUPPRESSION: Operators = {
  NON_MAX_SUPPRESSION_V4: {
    inputs: 5,
    outputs: 2,
    run: ([boxes, scores, ...limits]) => suppressPadded(boxes, scores, limitsOf(limits)),
  },
  NON_MAX_SUPPRESSION_V5: {
    inputs: 6,
    outputs: 3,
    run([boxes, scores, ...rest]) {
      const limits = limitsOf(rest);
      const kept = kernel<Tensor[]>('NonMaxSuppressionV5', { boxes, scores }, limits);
      return [...kept.map((list) => fitTo(list, [limits.maxOutputSize])), integer(kept[0].size)];
    },
  },
};

/** NaN for one that the file must give. */
const DETECTION_DEFAULTS = {
  detections_per_class: 100,
  h_scale: NaN,
  max_classes_per_detection: NaN,
  max_detections: NaN,
  nms_iou_threshold: NaN,
  nms_score_threshold: NaN,
  num_classes: NaN,
  use_regular_nms: 0,
  w_scale: NaN,
  x_scale: NaN,
  y_scale: NaN,
};

type DetectionOptions = typeof DETECTION_DEFAULTS;

/** TensorFlow's exporter leaves these notes on the node, and the interpreter does not read them. */
const EXPORTER_NOTES = /^(_|T)/;

function readDetectionOptions({ customOptions, refuse }: Site): DetectionOptions {
  const options: Record<string, number> = { ...DETECTION_DEFAULTS };
  for (const [name, value] of customOptionsOf(customOptions()).read()) {
    if (Object.keys(options).includes(name)) options[name] = Math.fround(Number(value));
    else if (!EXPORTER_NOTES.test(name)) refuse(`the option ${name}`);
  }
  for (const name in options) if (Number.isNaN(options[name])) refuse(`no number for the option ${name}`);
  return options as DetectionOptions;
}

/** From shifts and log sizes, relative to anchors of [y, x, height, width], to [top, left, bottom, right]. */
function decodeBoxes(encodings: Tensor, anchors: Tensor, options: DetectionOptions): Tensor {
  const pairAt = (x: Tensor, first: number): Tensor => slice(x, [0, first], [-1, 2]);
  const sizes = pairAt(anchors, 2);
  const centers = add(mul(div(pairAt(encodings, 0), [options.y_scale, options.x_scale]), sizes), pairAt(anchors, 0));
  const halves = mul(exp(div(pairAt(encodings, 2), [options.h_scale, options.w_scale])), mul(sizes, 0.5));
  return concat([sub(centers, halves), add(centers, halves)], 1);
}

function thresholdsOf({ nms_iou_threshold: iouThreshold, nms_score_threshold: least }: DetectionOptions): object {
  // A score that equals the threshold counts here, while the kernels want a higher one.
  return { iouThreshold, scoreThreshold: least - Math.max(Math.abs(least) * Number.EPSILON, Number.MIN_VALUE) };
}

/** Suppresses within each class. Like `suppressOnce`, it gives boxes, classes, scores and their count. */
function suppressByClass(boxes: Tensor, scores: Tensor, options: DetectionOptions): Tensor[] {
  const inputs = { boxes: reshape(boxes, [1, -1, 1, 4]), scores: reshape(scores, [1, ...scores.shape]) };
  const limits = { maxOutputSizePerClass: options.detections_per_class, maxTotalSize: options.max_detections };
  const attrs = { ...thresholdsOf(options), ...limits };
  const [kept, keptScores, classes, count] = kernel<Tensor[]>('CombinedNonMaxSuppression', inputs, attrs);
  const length = options.max_detections * options.max_classes_per_detection;
  return [fitTo(kept, [1, length, 4]), fitTo(classes, [1, length]), fitTo(keptScores, [1, length]), count];
}

/** Suppresses by each box's best score, and lists a kept box once for each of its best classes. */
function suppressOnce(boxes: Tensor, scores: Tensor, options: DetectionOptions): Tensor[] {
  const { max_detections: most, max_classes_per_detection: places } = options;
  const [kept, count] = suppressPadded(boxes, max(scores, 1), { ...thresholdsOf(options), maxOutputSize: most });
  const k = Math.min(places, options.num_classes);
  const [bestScores, classes] = kernel<Tensor[]>('TopK', { x: gather(scores, kept) }, { k });
  const isKept = reshape(less(countTo(most), count), [most, 1, 1]);
  const list = (x: Tensor, ...item: number[]): Tensor => {
    const entries = select(isKept, reshape(x, [most, k, item[0] ?? 1]), scalar(0));
    return reshape(fitTo(entries, [most, places, item[0] ?? 1]), [1, most * places, ...item]);
  };
  const repeated = kernel('Tile', { x: gather(boxes, kept) }, { reps: [1, k] });
  return [list(repeated, 4), list(classes), list(bestScores), reshape(count, [1])];
}

export const TFLite_Detection_PostProcess: Operator = {
  inputs: 3,
  outputs: 4,
  prepare(site) {
    const options = readDetectionOptions(site);
    const suppress = options.use_regular_nms ? suppressByClass : suppressOnce;
    return ([encodings, predictions, anchors]) => {
      const [batch, count, classes] = predictions.shape;
      const background = classes - options.num_classes;
      if (batch !== 1 || (background !== 0 && background !== 1)) {
        throw new Error(
          `scores of shape [${predictions.shape}] are not one image's, of ${options.num_classes} classes`,
        );
      }
      const boxes = decodeBoxes(reshape(encodings, [count, -1]), anchors, options);
      const scores = slice(reshape(predictions, [count, classes]), [0, background]);
      return suppress(boxes, scores, options).map((result) => cast(result, 'float32'));
    };
  },
};
