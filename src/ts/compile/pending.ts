// The asynchronous replays of compiled functions that are under way.
import { callOptions, withCallOptions } from '../backend/settings';
import { outsideScopes, type Task } from './tasks';

/** In the order of their calls. */
const pending = new Set<PendingCall>();

export function isAssignmentPending(): boolean {
  for (const call of pending) if (call.assigns) return true;
  return false;
}

/** For what cannot wait: a function that must run at its call, and see the variables that earlier calls leave. */
export function finishPendingCalls(): void {
  for (const call of pending) call.finish();
}

/** A task that either its own caller or a later one finishes. */
export class PendingCall {
  private settle: (() => unknown) | undefined;
  private readonly options = callOptions();

  constructor(
    private readonly task: Task<unknown>,
    readonly assigns: boolean,
  ) {
    pending.add(this);
  }

  finish(): void {
    while (!this.settle) outsideScopes(() => withCallOptions(this.options, () => this.step()));
  }

  *asTask(): Task<unknown> {
    // Any that is still ahead of it was abandoned.
    for (const call of pending) {
      if (call === this || this.settle) break;
      call.finish();
    }
    for (this.step(); !this.settle; this.step()) yield;
    return this.settle();
  }

  private step(): void {
    if (this.settle) return;
    try {
      const { done, value } = this.task.next();
      if (done) this.settle = () => value;
    } catch (error) {
      this.settle = () => {
        throw error;
      };
    }
    if (this.settle) pending.delete(this);
  }
}
