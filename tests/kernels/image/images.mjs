// What the image generators share.

/** An NHWC shape with at least one pixel, and channel counts around a vector's width. */
export const imageShape = (draw) => [
  draw.pick(1, 1, 2, 3),
  draw.length(13, { empty: false }),
  draw.length(17, { empty: false }),
  draw.chance(0.02) ? 0 : draw.pick(1, 1, 2, 3, 3, 4, 5, 8, 11),
];

export const floats = (shape, values) => ({ dtype: 'float32', shape, values: values.map(Math.fround) });
