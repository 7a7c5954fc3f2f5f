// The operators that make a tensor from a few numbers, or from positions.
import type { Tensor } from '@tensorflow/tfjs-core';
import { dtypeOf } from '../../weights';
import { cast, equal, fill, kernel, lessEqual, positions, reshape, select, subtract, unstack } from '../kernels';
import { numberOf, numbersOf, plain } from '../layout';
import { NUMBER, operator, typeOfInput, type Operators } from '../operator';
import { typeOfCode } from '../stored';
import { axisIn, dtypeIn, ensure, isKnown, known, listOf, MAX_KNOWN, shapeOf, shapeOfRank, sizeOf } from '../values';
import { refusesType } from './casts';
import { fromStart } from './indexing';

/** The column less the row, for each element of a matrix. */
const diagonals = (rows: number, columns: number): Tensor => subtract(positions(columns, 1, 2), positions(rows, 0, 2));

export const GENERATORS: Operators = {
  Constant: {
    formerAttributes: { value: 0, value_float: 0, value_floats: 0, value_int: 0, value_ints: 0 },
    expand: (inputs) => inputs,
  },
  ConstantOfShape: {
    since: 9,
    inputs: [1, 2],
    formerAttributes: { value: 1 },
    types: ({ inputs }) => [inputs[1] ? inputs[1].type : 'float32'],
    folds: ([shape, value]) => value && isKnown(value) && sizeOf(numbersOf(shape)) <= MAX_KNOWN,
    run([lengths, value]) {
      const shape = numbersOf(lengths);
      ensure(
        shape.every((length) => length >= 0),
        () => `the shape [${shape}] has a negative length`,
      );
      const [number, size] = [value ? numberOf(value) : 0, sizeOf(shape)];
      if (value && isKnown(value) && size <= MAX_KNOWN)
        return known(
          listOf(size, () => number),
          shape,
          value.dtype,
        );
      return fill(shape, number, value ? dtypeIn(value) : 'float32');
    },
  },
  Dropout: operator({
    inputs: [1, 3],
    outputs: 2,
    attributes: { seed: NUMBER, ratio: NUMBER },
    types: ({ inputs: [x], version }) => [x!.type, version < 10 ? x!.type : 'bool'],
    run([x, ratio, isTraining], _, { outputs, version }) {
      ensure(!isTraining || !numberOf(isTraining) || (ratio && !numberOf(ratio)), 'training_mode is not supported');
      return [x, outputs[1] && fill(shapeOf(x), 1, version < 10 ? 'float32' : 'bool')];
    },
  }),
  EyeLike: operator({
    since: 9,
    attributes: { dtype: NUMBER, k: 0 },
    types: ({ inputs }, { dtype }) => [typeOfCode(dtype) ?? inputs[0]!.type],
    refuses: (_, { dtype }) => refusesType(dtype),
    readsShapesOnly: true,
    run([x], { dtype, k }) {
      const [rows, columns] = shapeOfRank(x, 2, 'the input');
      return cast(equal(diagonals(rows, columns), k), dtype ? dtypeOf(typeOfCode(dtype)!) : dtypeIn(x));
    },
  }),
  Identity: { run: ([x]) => x },
  OneHot: operator({
    since: 9,
    inputs: 3,
    attributes: { axis: -1 },
    types: typeOfInput(2),
    run([indices, classes, values], attributes) {
      const shape = [...shapeOf(indices)];
      const axis = axisIn(attributes.axis, shape.length + 1);
      const depth = Math.trunc(numberOf(classes));
      shape.splice(axis, 0, 1);
      const places = reshape(fromStart(cast(plain(indices), 'int32'), depth), shape);
      const [off, on] = unstack(reshape(plain(values), [2]), 0);
      return select(equal(places, positions(depth, axis, shape.length)), on, off);
    },
  }),
  Range: {
    since: 11,
    inputs: 3,
    run(inputs) {
      const [start, stop, step] = inputs.map(numberOf);
      const dtype = dtypeIn(inputs[0]);
      ensure(step !== 0, 'delta is 0');
      return (stop - start) / step > 0 ? kernel('Range', {}, { start, stop, step, dtype }) : fill([0], 0, dtype);
    },
  },
  Trilu: operator({
    since: 14,
    inputs: [1, 2],
    attributes: { upper: [1, 0] },
    run([x, k], { upper }) {
      const [rows, columns] = shapeOf(x).slice(-2);
      ensure(columns !== undefined, 'the input must have rank 2 or more');
      const [offsets, limit] = [diagonals(rows, columns), k ? reshape(plain(k), []) : 0];
      return select(upper ? lessEqual(limit, offsets) : lessEqual(offsets, limit), plain(x), 0);
    },
  }),
};
