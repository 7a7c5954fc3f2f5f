// Arithmetic, comparisons and logic, which broadcast. Those that shapes are computed with also work on known numbers.
import type { Tensor } from '@tensorflow/tfjs-core';
import { BITS, type StoredType } from '../../weights';
import type { Node } from '../graph';
import { add, binary, cast, divide, maximum, minimum, power, select, subtract, unary } from '../kernels';
import { elementwise } from '../layout';
import { FLAG, operator, required, TEXT, typed, typeOfInput, type Operator, type Operators } from '../operator';
import { narrowRange } from '../stored';
import {
  broadcastShapes,
  dtypeIn,
  isKnown,
  known,
  listOf,
  saturate,
  shapeOf,
  sizeOf,
  type Known,
  type Value,
} from '../values';

type OnTensors = (...tensors: Tensor[]) => Tensor;
type OnNumbers = (...numbers: number[]) => number | boolean;

/** An int32 holds a narrower integer, whose overflow must wrap around at its own width. */
export function wrapped(x: Tensor, type: StoredType | undefined): Tensor {
  const range = narrowRange(type);
  if (!range) return x;
  const [least, most] = range;
  const masked = (y: Tensor): Tensor => binary('BitwiseAnd')(y, most - least);
  return least === 0 ? masked(x) : add(masked(subtract(x, least)), least);
}

/** Undefined unless each input has one element or as many as the result. */
function onKnown(inputs: Known[], compute: OnNumbers, dtype: Known['dtype']): Known | undefined {
  const shape = inputs.map((input) => input.shape).reduce(broadcastShapes);
  const size = sizeOf(shape);
  if (inputs.some(({ numbers }) => numbers.length !== size && numbers.length !== 1)) return undefined;
  const element = (i: number): number => Number(compute(...inputs.map(({ numbers }) => numbers[i] ?? numbers[0])));
  return known(
    listOf(size, (i) => saturate(element(i))),
    shape,
    dtype,
  );
}

function evaluate(inputs: Value[], node: Node, onTensors: OnTensors, onNumbers: OnNumbers | undefined): Value {
  const type = node.outputs[0]?.type;
  if (onNumbers && inputs.every(isKnown) && !narrowRange(type)) {
    const result = onKnown(
      inputs,
      onNumbers,
      type === 'bool' ? 'bool' : (dtypeIn(inputs[inputs.length - 1]) as Known['dtype']),
    );
    if (result) return result;
  }
  return elementwise(inputs, (...tensors) => wrapped(onTensors(...tensors), type));
}

function doesNotGrow(inputs: Value[]): boolean {
  const shapes = inputs.map(shapeOf);
  const size = sizeOf(shapes.reduce(broadcastShapes));
  return shapes.some((shape) => sizeOf(shape) >= size);
}

const broadcasting = (onTensors: OnTensors, onNumbers?: OnNumbers, row: Operator = {}): Operator => ({
  inputs: 2,
  folds: doesNotGrow,
  run: (inputs, _, node) => evaluate(inputs, node, onTensors, onNumbers),
  ...row,
});

const logical = (name: string, onNumbers: OnNumbers, since?: number): Operator =>
  broadcasting(binary(name), onNumbers, { since, types: typed('bool') });

const variadic = (combine: OnTensors, onNumbers?: OnNumbers): Operator =>
  broadcasting((...tensors) => tensors.reduce((a, b) => combine(a, b)), onNumbers, { inputs: [1, Infinity] });

/** Their high bits do not fit an int32. */
const refusesWideUnsigned = ({ inputs: [x] }: Node): string | false =>
  x?.type !== undefined && x.type.startsWith('u') && BITS[x.type] >= 32 && x.type;

const quotient = (a: Tensor, b: Tensor): Tensor => (a.dtype === 'float32' ? divide(a, b) : binary('TruncateDiv')(a, b));

export const ARITHMETIC: Operators = {
  Add: broadcasting(add, (a, b) => a + b),
  And: logical('LogicalAnd', (a, b) => a && b),
  BitShift: operator({
    since: 11,
    inputs: 2,
    attributes: { direction: required(TEXT) },
    refuses: (_, { direction }) => !['LEFT', 'RIGHT'].includes(direction) && `direction=${direction}`,
    run: (inputs, { direction }, node) =>
      evaluate(inputs, node, binary(direction === 'LEFT' ? 'LeftShift' : 'RightShift'), undefined),
  }),
  BitwiseAnd: broadcasting(binary('BitwiseAnd'), undefined, { since: 18 }),
  BitwiseNot: broadcasting(unary('Invert'), undefined, { since: 18, inputs: 1, refuses: refusesWideUnsigned }),
  BitwiseOr: broadcasting(binary('BitwiseOr'), undefined, { since: 18 }),
  BitwiseXor: broadcasting(binary('BitwiseXor'), undefined, { since: 18 }),
  Div: broadcasting(quotient, (a, b) => b && Math.trunc(a / b)),
  Equal: logical('Equal', (a, b) => a === b),
  Greater: logical('Greater', (a, b) => a > b),
  GreaterOrEqual: logical('GreaterEqual', (a, b) => a >= b, 12),
  Less: logical('Less', (a, b) => a < b),
  LessOrEqual: logical('LessEqual', (a, b) => a <= b, 12),
  Max: variadic(maximum, Math.max),
  Mean: broadcasting(
    (...terms) =>
      divide(
        terms.reduce((a, b) => add(a, b)),
        terms.length,
      ),
    undefined,
    { inputs: [1, Infinity] },
  ),
  Min: variadic(minimum, Math.min),
  Mod: operator({
    since: 10,
    inputs: 2,
    attributes: { fmod: FLAG },
    folds: doesNotGrow,
    run: (inputs, { fmod }, node) =>
      evaluate(inputs, node, binary(fmod ? 'TruncateMod' : 'Mod'), (a, b) => (fmod ? a % b : ((a % b) + b) % b)),
  }),
  Mul: broadcasting(binary('Multiply'), (a, b) => a * b),
  Neg: broadcasting(unary('Neg'), (a) => -a, { inputs: 1 }),
  Not: broadcasting(unary('LogicalNot'), (a) => !a, { since: 1, inputs: 1, types: typed('bool') }),
  Or: logical('LogicalOr', (a, b) => a || b),
  Pow: broadcasting((a, b) => cast(power(a, b), a.dtype)),
  Sub: broadcasting(subtract, (a, b) => a - b),
  Sum: variadic(add),
  Where: broadcasting(select, (condition, a, b) => (condition ? a : b), { since: 9, inputs: 3, types: typeOfInput(1) }),
  Xor: logical('LogicalXor', (a, b) => a !== b),
};
