// Turns a valid call into one that is most likely invalid.
import { mapInputs, sizeOf } from '../support/plain.mjs';

const BAD_NUMBERS = [
  -1,
  0,
  1,
  2,
  -2,
  17,
  -17,
  0.5,
  NaN,
  Infinity,
  65536,
  2 ** 30,
  2 ** 31 - 1,
  2 ** 31,
  -(2 ** 31),
  1e20,
];
const DTYPES = ['float32', 'int32', 'bool', 'complex64', 'string'];

function damageAttr(value, draw) {
  if (Array.isArray(value) && value.length > 0 && draw.chance(0.7)) {
    const victim = draw.int(0, value.length - 1);
    if (draw.chance(0.3)) return value.toSpliced(victim, ...draw.pick([1], [0, value[victim]]));
    return value.with(victim, damageAttr(value[victim], draw));
  }
  if (draw.chance(0.75)) return draw.pick(...BAD_NUMBERS);
  return draw.pick(undefined, 'nonsense', [], {}, true, new Array(40).fill(1));
}

function damageShape(shape, draw) {
  const axis = draw.int(0, Math.max(0, shape.length - 1));
  return draw.pick(
    shape.toSpliced(axis, 1),
    shape.toSpliced(axis, 0, draw.int(1, 2)),
    shape.toSpliced(axis, 1, draw.pick(0, 1, (shape[axis] ?? 1) + 1)),
    // Empty, so that the huge lengths cost no memory.
    shape.map((length, i) => (i === axis ? 0 : draw.pick(length, 2 ** 16, 2 ** 31 - 1))),
    [...new Array(Math.max(0, draw.int(15, 17) - shape.length)).fill(1), ...shape],
    [],
  );
}

function damageTensor(tensor, draw) {
  const how = draw.pick('shape', 'shape', 'shape', 'values', 'values', 'dtype', 'absent');
  if (how === 'absent') return undefined;
  if (how === 'dtype') return draw.tensor(tensor.shape, draw.pick(...DTYPES));
  if (how === 'shape') {
    const shape = damageShape(tensor.shape, draw);
    // A second damage can make a huge shape no longer empty.
    return sizeOf(shape) > 2 ** 20 ? tensor : draw.tensor(shape, tensor.dtype, { min: 0, max: 2 });
  }
  if (sizeOf(tensor.shape) === 0 || tensor.dtype === 'string' || tensor.dtype === 'bool') return tensor;
  const values = Array.from(tensor.values).with(draw.int(0, tensor.values.length - 1), draw.pick(...BAD_NUMBERS));
  return { ...tensor, values };
}

/** Changes one attribute or one input of `call`, in place. */
export function damage(call, draw) {
  const attrs = Object.keys(call.attrs ?? {});
  let tensors = 0;
  mapInputs(call.inputs ?? {}, () => tensors++);
  if (attrs.length + tensors === 0) return;
  let victim = draw.int(-attrs.length, tensors - 1);
  if (victim < 0) {
    call.attrs = { ...call.attrs, [attrs.at(victim)]: damageAttr(call.attrs[attrs.at(victim)], draw) };
  } else {
    call.inputs = mapInputs(call.inputs, (tensor) => (victim-- === 0 ? damageTensor(tensor, draw) : tensor));
  }
}
