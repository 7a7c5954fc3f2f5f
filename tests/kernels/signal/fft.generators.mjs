import { fourier } from './fourier.mjs';

const transform = (inverse) => ({
  call(draw) {
    const length = draw.pick(draw.length(257), draw.int(1, 150), 4 * draw.int(1, 70));
    return { inputs: { input: draw.tensor([...draw.shape({ maxRank: 3, maxSize: 9 }), length], 'complex64') } };
  },
  reference: ({ input }) => fourier(input, inverse),
  tolerance: inverse ? 2e-6 : 1e-4,
});

export default { FFT: transform(false), IFFT: transform(true) };
