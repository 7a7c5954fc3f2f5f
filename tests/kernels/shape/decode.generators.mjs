import { sizeOf } from '../../support/plain.mjs';

const saturate = (value) => Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, Number(value)));
const nibble = (view, i) => (view.getUint8(i >> 1) >> (4 * (i & 1))) & 15;

function half(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, (bits & 1023) / 1024];
  const size = exponent === 31 ? (fraction ? NaN : Infinity) : (fraction + Math.sign(exponent)) * 2 ** (Math.max(exponent, 1) - 15); // prettier-ignore
  return bits >> 15 ? -size : size;
}

/** The bits of each type, and its element i. */
const TYPES = {
  bfloat16: [16, (view, i) => new Float32Array(Uint32Array.of(view.getUint16(2 * i, true) << 16).buffer)[0]],
  bool: [8, (view, i) => Math.sign(view.getUint8(i))],
  float16: [16, (view, i) => half(view.getUint16(2 * i, true))],
  float64: [64, (view, i) => Math.fround(view.getFloat64(8 * i, true))],
  int4: [4, (view, i) => (nibble(view, i) << 28) >> 28],
  int8: [8, (view, i) => view.getInt8(i)],
  int16: [16, (view, i) => view.getInt16(2 * i, true)],
  int64: [64, (view, i) => saturate(view.getBigInt64(8 * i, true))],
  uint4: [4, nibble],
  uint8: [8, (view, i) => view.getUint8(i)],
  uint16: [16, (view, i) => view.getUint16(2 * i, true)],
  uint32: [32, (view, i) => saturate(view.getUint32(4 * i, true))],
  uint64: [64, (view, i) => saturate(view.getBigUint64(8 * i, true))],
};

export default {
  DecodeElements: {
    call(draw) {
      const [type, shape] = [draw.pick(...Object.keys(TYPES)), draw.shape({ maxRank: 3 })];
      const limit = draw.pick(1, 2 ** 31 - 1);
      const count = Math.ceil((sizeOf(shape) * TYPES[type][0]) / 32);
      return {
        inputs: { words: draw.tensor([count], 'int32', { min: -limit, max: limit, special: true }) },
        attrs: { type, shape },
      };
    },
    reference({ words }, { type, shape }) {
      const view = new DataView(Int32Array.from(words.values).buffer);
      const dtype = type === 'bool' ? type : type.includes('float') ? 'float32' : 'int32';
      return { dtype, shape, values: Array.from({ length: sizeOf(shape) }, (_, i) => TYPES[type][1](view, i)) };
    },
  },
};
