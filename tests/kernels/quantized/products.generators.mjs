import { expectTensor, runKernel } from '../../support/plain.mjs';
import { finish, withFusion } from '../conv/reference.mjs';
import { ANY_WORD, byteProduct, nibbleProduct, packed, packing, rangeOf } from './reference.mjs';

const SCALES = { min: 0.001, max: 0.004 };
const vector = (values) => ({ dtype: 'float32', shape: [values.length], values });

function drawSizes(draw) {
  const depth = draw.length(257, { empty: false });
  const columns = draw.length(depth > 30 ? 131 : 1031, { empty: false });
  const rows = draw.shape({ maxRank: 2, maxSize: Math.min(131, 200_000 / (depth * columns)) });
  return { attrs: { depth, columns }, a: draw.tensor([...rows, depth]), shape: [...rows, columns] };
}

function drawWeights(draw, { depth, columns }) {
  const unsigned = draw.chance();
  const [min, max] = unsigned ? [0, draw.pick(128, 129, 255)] : draw.pick([-64, 64], [-65, 65], [-128, 127]);
  const oneOrEach = () => draw.pick([], [columns]);
  return {
    integers: draw.tensor([depth, columns], 'int32', { min, max }),
    scales: draw.tensor(oneOrEach(), 'float32', SCALES),
    zeroPoints: draw.chance() ? draw.tensor(oneOrEach(), 'int32', { min, max }) : undefined,
    unsigned,
    transposed: draw.chance(),
  };
}

/** What each drawn `b` was packed from. */
const sources = new WeakMap();

export default {
  ByteMatMul: {
    call(draw) {
      const { attrs, a, shape } = drawSizes(draw);
      const weights = drawWeights(draw, attrs);
      const b = packed(weights);
      sources.set(b, weights);
      const range = draw.chance() ? vector([Math.fround(0.03), draw.pick(0, 1, 100, 128, 255)]) : undefined;
      return withFusion(draw, { inputs: { a, b, range }, attrs }, shape);
    },
    reference: (inputs, attrs) => finish(byteProduct(inputs.a, sources.get(inputs.b), inputs.range), inputs, attrs),
    tolerance: 1e-4,
  },
  ByteRange: {
    call: (draw) => ({ inputs: { x: draw.tensor(draw.shape(), 'float32', draw.pick({}, { min: 1 }, { max: -1 })) } }),
    reference: ({ x }) => vector(rangeOf(x.values)),
  },
  NibbleMatMul: {
    call(draw) {
      const { attrs, a, shape } = drawSizes(draw);
      const words = draw.pick(1, 2, 4, 16);
      const sections = [Math.ceil(attrs.columns / 8), Math.ceil(attrs.depth / (8 * words))];
      const b = draw.tensor([...sections, words, 8], 'int32', ANY_WORD);
      const scales = draw.tensor([...sections, draw.pick(1, 2), 8], 'float32', { min: -0.1, max: 0.1 });
      if (scales.shape[2] === 2) scales.values = scales.values.map((x, i) => (i & 8 ? Math.round(8 + 70 * x) : x));
      return withFusion(draw, { inputs: { a, b, scales }, attrs }, shape);
    },
    reference: (inputs, attrs) => finish(nibbleProduct(inputs, attrs), inputs, attrs),
    tolerance: 1e-4,
  },
  PackBytes: {
    call(draw) {
      const weights = drawWeights(draw, drawSizes(draw).attrs);
      const call = packing(weights);
      sources.set(call.inputs.words, weights);
      return call;
    },
    // The format depends on the processor, so the weights are read back through a product.
    check([b], { inputs, attrs: { depth, columns } }) {
      const values = Array.from({ length: 3 * depth }, (_, i) => (i * 89) % 256);
      const [a, range] = [{ dtype: 'float32', shape: [3, depth], values }, vector([1, 0])];
      const [y] = runKernel('ByteMatMul', { inputs: { a, b, range }, attrs: { depth, columns } });
      expectTensor(y, byteProduct(a, sources.get(inputs.words), range), 1e-3);
    },
  },
};
