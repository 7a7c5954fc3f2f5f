// Sequences of tensors, and optionals. An optional that holds something is that thing itself.
import type { Tensor } from '@tensorflow/tfjs-core';
import { concat, split, stack, unstack } from '../kernels';
import { numberOf, numbersOf, plain } from '../layout';
import { FLAG, NUMBER, operator, required, TYPE, typed, type Operators } from '../operator';
import { typeOfCode } from '../stored';
import { axisIn, ensure, isSequence, known, rankOf, type Nothing, type Value } from '../values';
import { refusesType } from './casts';
import { chunkSizes } from './slices';

const NOTHING: Nothing = { items: [], isNothing: true };
const holdsSomething = (optional: Value | undefined): boolean => optional !== undefined && !('isNothing' in optional);

export function itemsOf(sequence: Value): Tensor[] {
  ensure(isSequence(sequence), 'expected a sequence, but got a tensor');
  return sequence.items;
}

/** A negative position counts from the end. The last one that is allowed is the default. */
function placeIn(items: Tensor[], position: Value | undefined, last: number): number {
  const given = position ? numberOf(position) : last;
  const place = given < 0 ? given + items.length : given;
  ensure(place >= 0 && place <= last, `the position ${given} is outside a sequence of length ${items.length}`);
  return place;
}

export const SEQUENCES: Operators = {
  ConcatFromSequence: operator({
    since: 11,
    attributes: { axis: required(NUMBER), new_axis: FLAG },
    run: ([sequence], { axis, new_axis }) => (new_axis ? stack : concat)(itemsOf(sequence), axis),
  }),
  Optional: { since: 15, inputs: [0, 1], attributes: { type: TYPE }, run: ([x]) => x ?? NOTHING },
  OptionalGetElement: {
    since: 15,
    run([optional]) {
      ensure(holdsSomething(optional), 'the optional is empty');
      return optional;
    },
  },
  OptionalHasElement: {
    since: 15,
    inputs: [0, 1],
    types: typed('bool'),
    readsShapesOnly: true,
    run: ([optional]) => known([Number(holdsSomething(optional))], [], 'bool'),
  },
  SequenceAt: {
    since: 11,
    inputs: 2,
    run([sequence, position]) {
      const items = itemsOf(sequence);
      return items[placeIn(items, position, items.length - 1)];
    },
  },
  SequenceConstruct: { since: 11, inputs: [1, Infinity], run: (inputs) => ({ items: inputs.map(plain) }) },
  SequenceEmpty: operator({
    since: 11,
    inputs: 0,
    attributes: { dtype: NUMBER },
    types: (_, { dtype }) => [typeOfCode(dtype) ?? 'float32'],
    refuses: (_, { dtype }) => refusesType(dtype),
    run: () => ({ items: [] }),
  }),
  SequenceErase: {
    since: 11,
    inputs: [1, 2],
    run([sequence, position]) {
      const items = itemsOf(sequence);
      const place = placeIn(items, position, items.length - 1);
      return { items: items.filter((_, i) => i !== place) };
    },
  },
  SequenceInsert: {
    since: 11,
    inputs: [2, 3],
    run([sequence, x, position]) {
      const items = [...itemsOf(sequence)];
      items.splice(placeIn(items, position, items.length), 0, plain(x));
      return { items };
    },
  },
  SequenceLength: {
    since: 11,
    types: typed('int64'),
    readsShapesOnly: true,
    run: ([sequence]) => known([itemsOf(sequence).length], []),
  },
  SplitToSequence: operator({
    since: 11,
    inputs: [1, 2],
    attributes: { axis: 0, keepdims: [1, 0] },
    run([input, given], attributes) {
      const x = plain(input);
      const axis = axisIn(attributes.axis, x.rank);
      if (!given && !attributes.keepdims) return { items: unstack(x, axis) };
      const size = given && rankOf(given) === 0 ? numberOf(given) : 1;
      ensure(size > 0, `cannot split into parts of ${size}`);
      const sizes = given && rankOf(given) > 0 ? numbersOf(given) : chunkSizes(x.shape[axis], size);
      return { items: sizes.length > 0 ? split(x, sizes, axis) : [] };
    },
  }),
};
