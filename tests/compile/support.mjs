import assert from 'node:assert/strict';
import { cwasm, tf } from '../support/backend.mjs';
import { seededTensor } from '../support/draw.mjs';
import { expectTensor, toPlain, toTensor } from '../support/plain.mjs';

export const random = (shape, seed = 0, options = {}) =>
  toTensor(seededTensor(seed, shape, 'float32', { min: -1, max: 1, ...options }));

/** Tensors, or lists of them, have the same bits, NaN's payload aside. */
export function expectSame(actual, expected) {
  const [got, wanted] = [[actual].flat(), [expected].flat()];
  assert.equal(got.length, wanted.length);
  got.forEach((tensor, i) => expectTensor(tensor, toPlain(wanted[i])));
}

const made = [];

/** `compile`, for a test whose `afterEach` is disposeCompiled. `runs` counts how often f itself ran. */
export function compile(f) {
  const compiled = cwasm.compile((...args) => (compiled.runs++, f(...args)));
  made.push(compiled);
  return Object.assign(compiled, { runs: 0 });
}

export const disposeCompiled = () => made.splice(0).forEach((compiled) => compiled.dispose());

/** Compares f and its compiled twin on argsOf(i), and gives the twin. */
export function agree(f, argsOf, calls = 6) {
  const compiled = compile(f);
  for (let i = 0; i < calls; i++) {
    tf.tidy(() => {
      const args = argsOf(i);
      expectSame(compiled(...args), f(...args));
    });
  }
  return compiled;
}

export function expectReplayed(compiled) {
  assert.deepEqual([compiled.explain().reason, compiled.runs], [null, 3]);
  return compiled.explain();
}

/** Makes every result of Math.random in `work` follow from `seed`. */
export async function seeded(seed, work) {
  const { random: original } = Math;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  try {
    return await work();
  } finally {
    Math.random = original;
  }
}

/** Gives a model a class of its own and has `change`, such as compileModels, change that. Other tests share tfjs's. */
export function compileAlone(model, change, className = 'LayersModel') {
  const prototype = Object.create(Object.getPrototypeOf(model));
  change({ [className]: { prototype } });
  return Object.setPrototypeOf(model, prototype);
}

/** Starts `call` inside a `tf.tidy`. The clock stands still, so no burst ends and the work is done before the tidy is. */
export async function startedInTidy(call) {
  const { now } = Date;
  Date.now = () => 0;
  try {
    let pending;
    tf.tidy(() => void (pending = call()));
    return await pending;
  } finally {
    Date.now = now;
  }
}
