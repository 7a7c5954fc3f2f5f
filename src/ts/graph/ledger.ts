// Counts the values that hold each tensor during one call of a graph, and disposes of a tensor when none does.
import type { Tensor } from '@tensorflow/tfjs-core';
import { forEachTensor, isVariable } from '../compile/structure';
import type { Value } from './nodes';

/** The tensors among the constants of all graphs. */
export const graphConstants = new WeakSet<Tensor>();

export class Ledger {
  private readonly counts = new Map<Tensor, number>();

  /** The call never disposes of these. */
  borrow(value: Value): void {
    forEachTensor(value, (tensor) => this.counts.set(tensor, Infinity));
  }

  hold(value: Value): void {
    forEachTensor(value, this.countUp);
  }

  release(value: Value): void {
    forEachTensor(value, this.countDown);
  }

  /** Whether the tensor was the call's to dispose of. From here on it is not. */
  giveAway(tensor: Tensor): boolean {
    const isOwned = this.isOwned(tensor);
    this.borrow(tensor);
    return isOwned;
  }

  /** Disposes of all that is left, also after an error. */
  close(): void {
    for (const tensor of this.counts.keys()) if (this.isOwned(tensor)) tensor.dispose();
    this.counts.clear();
  }

  /** A kept tensor belongs to whoever kept it, such as a list. */
  private isOwned(tensor: Tensor): boolean {
    return Number.isFinite(this.counts.get(tensor)) && !tensor.kept;
  }

  private readonly countUp = (tensor: Tensor): void => {
    if (!graphConstants.has(tensor) && !isVariable(tensor)) this.counts.set(tensor, (this.counts.get(tensor) ?? 0) + 1);
  };

  private readonly countDown = (tensor: Tensor): void => {
    const count = this.counts.get(tensor);
    if (count === undefined) return;
    // A list may let go of a kept tensor later, without disposing of it.
    if (count > 1 || tensor.kept) return void this.counts.set(tensor, count - 1);
    tensor.dispose();
    this.counts.delete(tensor);
  };
}
