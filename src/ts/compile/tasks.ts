// Work that can pause, and the two ways to finish it: at once, or in bursts between which the event loop runs.
import { engine, type Tensor } from '@tensorflow/tfjs-core';
import { callOptions, withCallOptions } from '../backend/settings';
import { isBurstOver, Place } from './bursts';
import { forEachTensor } from './structure';

/** It yields nothing to offer a pause, or a promise whose value it needs. */
export type Task<T> = Generator<Promise<unknown> | undefined, T, unknown>;

type Scope = { track: Tensor[]; name: string; id: number };

export function finishNow<T>(task: Task<T>): T {
  let step = task.next();
  while (!step.done) {
    step = step.value ? task.throw(new Error('A node returned a promise. Use executeAsync instead.')) : task.next();
  }
  return step.value;
}

/** No `tf.tidy` of the application's will dispose of the tensors that `work` leaves. */
export function outsideScopes<T>(work: () => T, ownScope?: Scope): T {
  const { state } = engine();
  const { scopeStack, activeScope } = state;
  Object.assign(state, { scopeStack: ownScope ? [ownScope] : [], activeScope: ownScope ?? null });
  try {
    return work();
  } finally {
    Object.assign(state, { scopeStack, activeScope });
  }
}

/** Makes the tensors of a result that was made outside all scopes belong to the present one, if there is one. */
export function intoScope<T>(result: T): T {
  forEachTensor(result, (tensor) => (engine() as unknown as { track(tensor: Tensor): void }).track(tensor));
  return result;
}

/** The task runs with the backend's flags as they are now. The tensors that it leaves join the scope in which it ends. */
export async function finishInBursts<T>(task: Task<T>): Promise<T> {
  const options = callOptions();
  const place = new Place();
  const scope: Scope = { track: [], name: 'async', id: -1 };
  let resume = (): ReturnType<typeof task.next> => task.next();
  try {
    for (;;) {
      if (!place.isFirst() || isBurstOver()) await place.waitForBurst();
      const step = outsideScopes(() => withCallOptions(options, resume), scope);
      scope.track = scope.track.filter((tensor) => !tensor.isDisposed);
      if (step.done) return step.value;
      resume = () => task.next();
      if (!step.value) continue;
      // What the task waits for may need a turn of its own.
      place.leave();
      resume = await step.value.then(
        (value) => () => task.next(value),
        (error) => () => task.throw(error),
      );
      place.enter();
    }
  } finally {
    place.leave();
    // A task that never had to wait is still inside its caller's `tf.tidy`, which would dispose of the results.
    await Promise.resolve();
    intoScope(scope.track.filter((tensor) => !tensor.isDisposed));
  }
}

/** Runs `work` after the calls that are in line, and after a turn of the event loop if the present burst is over. */
export async function inTurn<T>(work: () => T): Promise<T> {
  const place = new Place();
  try {
    await place.waitForBurst();
    return work();
  } finally {
    place.leave();
  }
}
