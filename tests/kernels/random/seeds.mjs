// The input `seed` of the Alea kernels, as a plain tensor.

/** The text's UTF-16 code units, and then `rest`. */
export function seedOf(text, rest = []) {
  const values = [...text.split('').map((unit) => unit.charCodeAt(0)), ...rest];
  return { dtype: 'int32', shape: [values.length], values };
}

export const textOf = ({ values }) => String.fromCharCode(...values).split('\0')[0];
