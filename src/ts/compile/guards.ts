// What must still hold for a trace to stand for its function.
import type { Optimizer, Tensor, Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from '../backend/backend';

export class Guards {
  private readonly checks: (() => boolean)[] = [];

  constructor(private readonly backend: BackendWasm) {}

  hold(backend: unknown): boolean {
    if (backend !== this.backend) return false;
    for (const check of this.checks) if (!check()) return false;
    return true;
  }

  /** A captured tensor or a variable. One that counts as a constant must not have become writable. */
  addTensor(tensor: Tensor, isConstant: boolean): void {
    const { trainable } = tensor as Variable;
    this.checks.push(
      isConstant
        ? () => !tensor.isDisposed && !this.backend.find(tensor.dataId)?.exposed
        : () => !tensor.isDisposed && (tensor as Variable).trainable === trainable,
    );
  }

  /** A block that the application may have too, as part of a traced call's result. */
  addConstant(storage: Storage): void {
    this.checks.push(() => !storage.exposed);
  }

  /** Values that the function read, and whose tensor is unknown. Returns whether they are constant now. */
  addRead(dataId: object): boolean {
    this.backend.storageOf(dataId);
    const check = (): boolean => this.backend.find(dataId)?.exposed === false;
    this.checks.push(check);
    return check();
  }

  /** Schedules set the learning rate of most optimizers as a plain number. */
  addOptimizer(optimizer: Optimizer): void {
    const fields = optimizer as unknown as Record<string, unknown>;
    for (const [name, value] of Object.entries(fields)) {
      if (typeof value === 'number' && name !== 'iterations_') this.checks.push(() => fields[name] === value);
    }
  }
}
