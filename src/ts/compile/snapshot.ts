// The fields of an object and of all that it leads to, as a trace found them.
import { isTensor } from './structure';

/** An ignored field may change. A shallow one must keep its object, whose own fields do not matter. */
export type FieldRule = (owner: object, name: string) => 'ignored' | 'shallow' | undefined;

/** A layer's field may lead to anything, and every replay compares it all. */
const MAX_VALUES = 2 ** 20;
const IGNORED = Symbol();

const isList = (object: object): boolean => Array.isArray(object) || (ArrayBuffer.isView(object) && 'length' in object);
const isCollection = (object: object): object is Set<unknown> => object instanceof Map || object instanceof Set;
const namesOf = (object: object): string[] => (isList(object) || isCollection(object) ? [] : Object.keys(object));

function valuesOf(object: object): ArrayLike<unknown> {
  if (isList(object)) return object as ArrayLike<unknown>;
  return isCollection(object) ? [...object.keys(), ...object.values()] : Object.values(object);
}

export class Snapshot {
  readonly isWhole: boolean = true;
  /** `field` is the last one on the way to the object. */
  private readonly copies: { object: object; field: string; values: unknown[] }[] = [];

  constructor(root: object, rule: FieldRule) {
    const found = new Map([[root, '']]);
    let count = 0;
    for (const [object, field] of found) {
      const present = valuesOf(object);
      count += present.length;
      this.isWhole = count <= MAX_VALUES;
      if (!this.isWhole) break;
      const names = namesOf(object);
      const values = Array.from(present, (value, i) => {
        const treatment = names[i] && rule(object, names[i]);
        if (!treatment && typeof value === 'object' && value && !isTensor(value) && !found.has(value))
          found.set(value, names[i] ?? field);
        return treatment === 'ignored' ? IGNORED : value;
      });
      this.copies.push({ object, field, values });
    }
  }

  /** The name of a field that has changed, if any has. */
  findChange(): string | undefined {
    for (const { object, field, values } of this.copies) {
      const now = valuesOf(object);
      let i = 0;
      while (i < values.length && (Object.is(now[i], values[i]) || values[i] === IGNORED)) i++;
      if (i < values.length || i !== now.length) return namesOf(object)[i] ?? field;
    }
    return undefined;
  }
}
