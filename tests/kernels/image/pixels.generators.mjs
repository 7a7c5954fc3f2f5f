import { at, build } from '../../support/plain.mjs';

export default {
  UnpackPixels: {
    call: (draw) => ({
      inputs: { x: draw.tensor(draw.shape({ maxRank: 2 }), 'int32', { min: -(2 ** 31), max: 2 ** 31 - 1 }) },
      attrs: { numChannels: draw.int(1, 4) },
    }),
    reference: ({ x }, { numChannels }) =>
      build('int32', [...x.shape, numChannels], (...p) => (at(x, ...p.slice(0, -1)) >>> (8 * p.at(-1))) & 255),
  },
};
