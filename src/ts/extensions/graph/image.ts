// The nodes for images and detections.
import { run } from '../run';
import { numbersOf, spatial, tf, type Executor, type Family, type Tensor } from './node';

/** One gather, whose indices depend on the shapes alone. */
const extractPatches: Executor = ([images], attrs) => {
  if (images.rank !== 4) throw new Error(`images must have rank 4, but has shape [${images.shape}]`);
  const [sizes, strides, rates] = (['ksizes', 'strides', 'rates'] as const).map((name) => spatial(name, attrs));
  if (attrs.padding === 'explicit') throw new Error('padding must be SAME or VALID');
  const [rows, columns] = [0, 1].map((i) => {
    const [length, taps, stride, rate] = [images.shape[i + 1], sizes[i], strides[i], rates[i]];
    if (!(Math.min(taps, stride, rate) >= 1))
      throw new Error('ksizes, strides and rates must be four positive numbers');
    const extent = (taps - 1) * rate + 1;
    const count = Math.max(0, Math.ceil((attrs.padding === 'same' ? length : length - extent + 1) / stride));
    const padding = count && Math.max(0, (count - 1) * stride + extent - length);
    const pad: [number, number] = [padding >> 1, padding - (padding >> 1)];
    return { count, taps, stride, rate, pad, padded: length + padding };
  });
  const [batch, , , channels] = images.shape;
  const shape = [batch, rows.count, columns.count, rows.taps * columns.taps * channels];
  if (shape.includes(0)) return tf.zeros(shape, images.dtype);

  // The pixel that each tap of each patch reads, built up one axis at a time.
  const indices = [
    [rows.count, rows.stride * columns.padded],
    [columns.count, columns.stride],
    [rows.taps, rows.rate * columns.padded],
    [columns.taps, columns.rate],
  ].reduce<Tensor>(
    (starts, [count, step]) => tf.add(tf.reshape(starts, [-1, 1]), tf.range(0, count * step, step, 'int32')),
    tf.scalar(0, 'int32'),
  );
  const padded = rows.pad[1] + columns.pad[1] > 0 ? tf.pad(images, [[0, 0], rows.pad, columns.pad, [0, 0]]) : images;
  return tf.reshape(tf.gather(tf.reshape(padded, [batch, -1, channels]), tf.reshape(indices, [-1]), 1), shape);
};

export const IMAGE_NODES: Family = {
  CombinedNonMaxSuppression: {
    attrs: ['clip_boxes', 'pad_per_class'],
    outputs: ['nmsed_boxes', 'nmsed_scores', 'nmsed_classes', 'valid_detections'],
    execute([boxes, scores, ...limits], attrs) {
      const [maxOutputSizePerClass, maxTotalSize, iouThreshold, scoreThreshold] = limits.slice(0, 4).flatMap(numbersOf);
      const flags = { padPerClass: attrs.pad_per_class, clipBoxes: attrs.clip_boxes ?? true };
      const options = { maxOutputSizePerClass, maxTotalSize, iouThreshold, scoreThreshold, ...flags };
      return run('CombinedNonMaxSuppression', { boxes, scores }, options);
    },
  },
  ExtractImagePatches: { attrs: ['ksizes', 'padding', 'rates', 'strides'], execute: extractPatches },
  ResizeBicubic: {
    attrs: ['align_corners', 'half_pixel_centers'],
    execute: ([images, size], { align_corners: alignCorners, half_pixel_centers: halfPixelCenters }) =>
      run('ResizeBicubic', { images }, { size: numbersOf(size), alignCorners, halfPixelCenters }),
  },
};
