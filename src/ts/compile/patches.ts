// Changes to other people's objects, which last while a function is traced. tfjs has no hooks for that.

/* eslint-disable @typescript-eslint/no-explicit-any -- each use names the types of its method */
type Wrapper = (proceed: () => any, args: any[], self: any) => unknown;

export class Patches {
  private readonly undoing: (() => void)[] = [];

  replace(owner: object, name: string, value: unknown): void {
    const original = Reflect.get(owner, name);
    this.undoing.push(() => Reflect.set(owner, name, original));
    Reflect.set(owner, name, value);
  }

  /** `proceed` calls the method with `args` as they are by then. */
  wrap(owner: object, name: string, wrapper: Wrapper): void {
    const original = Reflect.get(owner, name) as (...args: unknown[]) => unknown;
    this.replace(owner, name, function (this: unknown, ...args: unknown[]): unknown {
      return wrapper(() => original.apply(this, args), args, this);
    });
  }

  /** `describe` gets the property's descriptor, which it may change, and which is put back in the end. */
  redefine(owner: object, name: string, describe: (original: PropertyDescriptor) => PropertyDescriptor): void {
    const original = Object.getOwnPropertyDescriptor(owner, name);
    if (!original?.configurable) return;
    this.undoing.push(() => Object.defineProperty(owner, name, original));
    Object.defineProperty(owner, name, describe(original));
  }

  /** Does nothing if the property exists, or cannot be added. */
  add(owner: object, name: string, descriptor: PropertyDescriptor): void {
    if (!(name in owner) && Reflect.defineProperty(owner, name, { ...descriptor, configurable: true }))
      this.undoing.push(() => Reflect.deleteProperty(owner, name));
  }

  undo(): void {
    while (this.undoing.length > 0) this.undoing.pop()!();
  }
}
