// Plain float64 loops for the gradients of the convolutions.
import { forEachPosition, sizeOf } from '../../support/plain.mjs';

const along = (value, axis) => (Array.isArray(value) ? value[axis] : value);

/** The padding before one spatial axis. */
function leadingPad({ strides, dilations = 1, pad, dataFormat }, axis, length, taps, out) {
  if (Array.isArray(pad)) return pad[axis + (dataFormat === 'NCHW' ? 2 : 1)][0];
  if (pad !== 'same') return pad === 'valid' ? 0 : pad;
  return Math.max(0, (out - 1) * along(strides, axis) + (taps - 1) * along(dilations, axis) + 1 - length) >> 1;
}

/** The spatial lengths of an image, and how to find an element of it. */
function layoutOf(shape, channelsFirst) {
  const lengths = channelsFirst ? shape.slice(2) : shape.slice(1, -1);
  const [pixels, channels] = [sizeOf(lengths), shape.at(channelsFirst ? 1 : -1)];
  const start = (image, pixel) => image * pixels * channels + pixel * (channelsFirst ? 1 : channels);
  return { lengths, start, channelStride: channelsFirst ? pixels : 1 };
}

/** The gradient of the input when `inputs` has the filter, and else that of the filter. */
export function convolutionGradient({ dy, filter, x }, attrs, depthwise = false) {
  const [inputShape, filterShape] = filter ? [attrs.inputShape, filter.shape] : [x.shape, attrs.filterShape];
  const [input, output] = [inputShape, dy.shape].map((shape) => layoutOf(shape, attrs.dataFormat === 'NCHW'));
  const taps = filterShape.slice(0, -2);
  const [channels, width] = filterShape.slice(-2);
  const pads = taps.map((count, axis) => leadingPad(attrs, axis, input.lengths[axis], count, output.lengths[axis]));
  const shape = filter ? inputShape : filterShape;
  const values = new Float64Array(sizeOf(shape));

  const addTap = (xStart, dyStart, tap) => {
    for (let c = 0; c < channels; c++) {
      const i = xStart + c * input.channelStride;
      for (let k = 0, w = (tap * channels + c) * width; k < width; k++, w++) {
        const slope = dy.values[dyStart + (depthwise ? c * width + k : k) * output.channelStride];
        if (filter) values[i] += slope * filter.values[w];
        else values[w] += slope * x.values[i];
      }
    }
  };
  forEachPosition(output.lengths, (position, dyPixel) => {
    forEachPosition(taps, (offsets, tap) => {
      let pixel = 0;
      for (let axis = 0; axis < taps.length; axis++) {
        const step = offsets[axis] * along(attrs.dilations ?? 1, axis);
        const place = position[axis] * along(attrs.strides, axis) - pads[axis] + step;
        if (place < 0 || place >= input.lengths[axis]) return;
        pixel = pixel * input.lengths[axis] + place;
      }
      for (let image = 0; image < inputShape[0]; image++) {
        addTap(input.start(image, pixel), output.start(image, dyPixel), tap);
      }
    });
  });
  return { dtype: 'float32', shape, values };
}
