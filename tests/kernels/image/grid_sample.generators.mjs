import { at, build } from '../../support/plain.mjs';

const cubic = (d) => (d <= 1 ? 1.25 * d ** 3 - 2.25 * d ** 2 + 1 : -0.75 * d ** 3 + 3.75 * d ** 2 - 6 * d + 3);
const roundToEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** The pixels that a coordinate reads along an axis, with their weights. */
function tapsOf(coordinate, length, { mode, padding, alignCorners }) {
  const x = alignCorners ? ((coordinate + 1) / 2) * (length - 1) : ((coordinate + 1) * length - 1) / 2;
  const around = (shifts, weigh) =>
    shifts.map((k) => Math.floor(x) + k).map((pixel) => [pixel, weigh(Math.abs(pixel - x))]);
  const taps = {
    nearest: [[roundToEven(x), 1]],
    linear: around([0, 1], (d) => 1 - d),
    cubic: around([-1, 0, 1, 2], cubic),
  }[mode];
  const isInside = (pixel) => pixel >= 0 && pixel < length;
  if (padding === 'zeros') return taps.filter(([pixel]) => isInside(pixel));
  const edge = alignCorners ? 0 : 1;
  const inside = (pixel) => {
    if (padding === 'border' || length === 1 || isInside(pixel)) return Math.max(0, Math.min(pixel, length - 1));
    return inside(pixel < 0 ? -edge - pixel : 2 * (length - 1) + edge - pixel);
  };
  return taps.map(([pixel, weight]) => [inside(pixel), weight]);
}

export default {
  GridSample: {
    call(draw) {
      const [batch, rank] = [draw.length(3), draw.int(1, 3)];
      const images = draw.tensor([batch, ...draw.shape({ rank, maxSize: 100, empty: false }), draw.length(9)]);
      const grid = draw.tensor([batch, ...draw.shape({ rank, maxSize: 40 }), rank], 'float32', { min: -2, max: 2 });
      // With few digits, float32 finds the same nearest pixel as float64, also at a tie.
      grid.values = grid.values.map((value) => Math.round(value * 64) / 64);
      const attrs = {
        mode: draw.pick('nearest', 'linear', 'cubic'),
        padding: draw.pick('zeros', 'border', 'reflection'),
        alignCorners: draw.chance(),
      };
      return { inputs: { images, grid }, attrs };
    },
    reference({ images, grid }, attrs) {
      const rank = images.shape.length - 2;
      return build('float32', grid.shape.with(-1, images.shape.at(-1)), (...position) => {
        const sample = (pixels) => {
          if (pixels.length === rank) return at(images, position[0], ...pixels, position.at(-1));
          const coordinate = at(grid, ...position.with(-1, rank - 1 - pixels.length));
          const taps = tapsOf(coordinate, images.shape[1 + pixels.length], attrs);
          return taps.reduce((sum, [pixel, weight]) => sum + weight * sample([...pixels, pixel]), 0);
        };
        return sample([]);
      });
    },
    tolerance: 2e-5,
  },
};
