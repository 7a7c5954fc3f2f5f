// Changes of type. Every float type is float32 and every integer type int32, so many of them do nothing.
import type { DataType } from '@tensorflow/tfjs-core';
import { dtypeOf, type StoredType } from '../../weights';
import { cast, kernel } from '../kernels';
import { elementwise } from '../layout';
import { FLAG, NUMBER, operator, required, typeOfInput, type Operators } from '../operator';
import { nameOfType, narrowRange, typeOfCode } from '../stored';
import { dtypeIn, isKnown, type Value } from '../values';
import { wrapped } from './arithmetic';

/** Whether every value of one type is held as it would be under the other. */
export function isHeldAlike(from: StoredType | undefined, to: StoredType | undefined): boolean {
  return from !== undefined && to !== undefined && (from === to || (dtypeOf(from) === dtypeOf(to) && !narrowRange(to)));
}

function converted(x: Value, dtype: DataType, type: StoredType | undefined): Value {
  if (isKnown(x) && dtype !== 'float32' && !narrowRange(type)) {
    return dtype === 'bool'
      ? { ...x, dtype, numbers: x.numbers.map((n) => Number(n !== 0)) }
      : { ...x, dtype: 'int32' };
  }
  return elementwise([x], (tensor) => wrapped(cast(tensor, dtype), type));
}

/** For an attribute that names a type, and is 0 or absent if it does not. */
export const refusesType = (code: number | undefined): string | false =>
  Boolean(code) && !typeOfCode(code) && `the type ${nameOfType(code!)}`;

/** They are about 8-bit floats only, which are refused. */
const FLOAT8_ATTRIBUTES = { saturate: FLAG, round_mode: ['up', 'down', 'nearest'] } as const;

const BITCAST_TYPES: (StoredType | undefined)[] = ['float32', 'int32'];

export const CASTS: Operators = {
  BitCast: operator({
    since: 26,
    attributes: { to: required(NUMBER) },
    types: (_, { to }) => [typeOfCode(to)],
    refuses: ({ inputs: [x] }, { to }) =>
      ![x!.type, typeOfCode(to)].every((type) => BITCAST_TYPES.includes(type)) && 'types other than float32 and int32',
    run: ([x], { to }) => elementwise([x], (t) => kernel('Bitcast', { x: t }, { dtype: typeOfCode(to) })),
  }),
  Cast: operator({
    attributes: { to: required(NUMBER), ...FLOAT8_ATTRIBUTES },
    types: (_, { to }) => [typeOfCode(to)],
    refuses: (_, { to }) => !typeOfCode(to) && `the type ${nameOfType(to)}`,
    folds: true,
    run: ([x], { to }) => converted(x, dtypeOf(typeOfCode(to)!), typeOfCode(to)),
  }),
  CastLike: operator({
    since: 15,
    inputs: 2,
    attributes: FLOAT8_ATTRIBUTES,
    types: typeOfInput(1),
    run: ([x, like], _, node) => converted(x, dtypeIn(like), node.inputs[1]!.type),
  }),
};
