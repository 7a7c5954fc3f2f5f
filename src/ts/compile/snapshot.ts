// The fields of an object and of all that it leads to, as a trace found them.
import { isTensor } from './structure';

export interface FieldRules {
  /** Fields that may change. */
  ignored: RegExp;
  /** Fields that must keep their object, whose own fields do not matter. */
  shallow?: RegExp;
}

/** A list or table with more entries, which are no objects, is data. Only its identity counts. */
const MAX_ENTRIES = 256;
/** A layer's field may lead to anything, such as the whole page. */
const MAX_OBJECTS = 50_000;
const IGNORED = Symbol();

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;
const valuesOf = (object: object): ArrayLike<unknown> =>
  Array.isArray(object) || ArrayBuffer.isView(object) ? (object as ArrayLike<unknown>) : Object.values(object);

export class Snapshot {
  private readonly objects: object[] = [];
  private readonly values: unknown[][] = [];

  constructor(root: object, { ignored, shallow }: FieldRules) {
    const found = new Set([root]);
    for (const object of found) {
      const values = valuesOf(object);
      if (values.length > MAX_ENTRIES && !isObject(values[0])) continue;
      const names = Object.keys(object);
      const copy = Array.from(values, (value, i) => (ignored.test(names[i]) ? IGNORED : value));
      this.objects.push(object);
      this.values.push(copy);
      copy.forEach((value, i) => {
        if (isObject(value) && !isTensor(value) && !shallow?.test(names[i]) && found.size < MAX_OBJECTS)
          found.add(value);
      });
    }
  }

  /** The name of a field that has changed, if any has. */
  findChange(): string | undefined {
    const { objects, values } = this;
    for (let i = 0; i < objects.length; i++) {
      const then = values[i];
      const now = valuesOf(objects[i]);
      if (now.length !== then.length) return Object.keys(objects[i])[then.length] ?? 'length';
      for (let k = 0; k < then.length; k++) {
        if (now[k] !== then[k] && then[k] !== IGNORED && !Object.is(now[k], then[k])) return Object.keys(objects[i])[k];
      }
    }
    return undefined;
  }
}
