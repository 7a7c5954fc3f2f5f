// What the sparse and ragged tests share.

export const ints = (values, shape = [values.length]) => ({ dtype: 'int32', shape, values });

export const anyDtype = (draw) => draw.pick('float32', 'int32', 'bool', 'complex64', 'string');

/** The values of a plain tensor's rows from `begin` up to `end`. */
export function rowsOf({ shape, values }, begin, end) {
  const length = values.length / Math.max(1, shape[0]);
  return values.slice(begin * length, end * length);
}

/** The row splits of rows with these lengths. */
export const splitsOf = (lengths) => lengths.reduce((splits, length) => [...splits, splits.at(-1) + length], [0]);
