// The options of a builtin operator. It lists them under the schema's names, and in the schema's order.
import type { Table } from './table';

export type Field<T> = (table: Table, slot: number, refuse: (value: string) => void) => T;
export type Fields = Record<string, Field<unknown>>;
export type Options<F extends Fields> = { [Name in keyof F]: ReturnType<F[Name]> };

export const flag: Field<boolean> = (table, slot) => table.byte(slot) !== 0;
export const int: Field<number> = (table, slot) => table.int(slot);
export const dilation: Field<number> = (table, slot) => table.int(slot, 1);
export const float: Field<number> = (table, slot) => table.float(slot);
export const text: Field<string> = (table, slot) => table.text(slot);
export const intList: Field<number[]> = (table, slot) => table.ints(slot);
export const floatList: Field<number[]> = (table, slot) => table.floats(slot);

/** An option that repeats what the tensors tell, or only steers the interpreter's integer arithmetic. */
export const moot: Field<void> = () => {};

/** An enum whose first values are `supported`, and whose next ones are `refused`. */
export function choice<const T extends string>(supported: T[], refused: string[] = []): Field<T> {
  return (table, slot, refuse) => {
    const number = table.byte(slot);
    if (number >= supported.length) refuse(refused[number - supported.length] ?? `${number}`);
    return supported[number] ?? supported[0];
  };
}

export const padding = choice(['same', 'valid']);
export const activation = choice(['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH'], ['SIGN_BIT']);

export type Activation = ReturnType<typeof activation>;

/** Any field that a later schema has added is refused. */
export function readOptions<F extends Fields>(fields: F, table: Table, refuse: (what: string) => void): Options<F> {
  const options: Record<string, unknown> = {};
  let slot = 0;
  for (const name in fields) options[name] = fields[name](table, slot++, (value) => refuse(`${name} ${value}`));
  for (; slot < table.slots; slot++) {
    if (!table.has(slot)) continue;
    refuse(`an unknown option in slot ${slot}`);
    break;
  }
  return options as Options<F>;
}
