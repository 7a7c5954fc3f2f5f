// A gradient for every kernel that has a derivative, in place of those of tfjs-core.
import { defineConvolutions } from './convolution';
import { tf } from './core';
import { defineElementwise } from './elementwise';
import { defineImages } from './image';
import { defineIndexing } from './indexing';
import { defineProducts } from './linalg';
import { definePools } from './pool';
import { defineReductions } from './reduce';
import { defineShapes } from './shape';
import { defineSignals } from './signal';
import { gradients, takeOverTape } from './tape';

/** tfjs-core registers its gradients in one run from Abs to ZerosLike, which is far longer than any application's. */
const LONG_RUN = 50;

/** Undoes the registrations of tfjs-core's own gradients, should they load later. tfjs has no hook for that. */
function guardAgainstCore(): void {
  const { _tfGlobals } = globalThis as { _tfGlobals?: Map<string, Map<string, tf.GradConfig>> };
  const registry = _tfGlobals!.get('gradRegistry')!;
  const set = Map.prototype.set.bind(registry);
  let before = new Map(registry);
  let length = -Infinity;
  registry.set = (name, config) => {
    if (name === 'Abs') [before, length] = [new Map(registry), 0];
    set(name, config);
    if (++length > LONG_RUN && name === 'ZerosLike') {
      before.forEach((earlier, kernel) => set(kernel, earlier));
      length = -Infinity;
    }
    return registry;
  };
}

/**
 * Gives every op that has a derivative the right one, of any order, on every backend. It replaces the gradients that
 * are registered, so register your own afterwards. A second call does nothing.
 */
export function registerGradients(): void {
  if (tf.engine().gradients === gradients) return;
  takeOverTape();
  defineConvolutions();
  defineElementwise();
  defineImages();
  defineIndexing();
  definePools();
  defineProducts();
  defineReductions();
  defineShapes();
  defineSignals();
  guardAgainstCore();
}
