// Collects the generators of all kernels: the default exports of the files tests/kernels/*/*.generators.mjs.
//
// Each maps a kernel's name to:
//   call(draw)                a valid call, { inputs, attrs }, with plain tensors as inputs
//   reference(inputs, attrs)  optional: the expected plain tensor, or a list of them. Default: the cpu backend
//   tolerance                 optional: see expectTensor. A number, or a function of the call. Default: exact
//   check(outputs, call)      optional: takes the place of the comparison, for results that are not unique
import fs from 'node:fs';
import fc from 'fast-check';
import { Draw } from '../support/draw.mjs';

const kernels = new URL('../kernels/', import.meta.url);
const files = fs.readdirSync(kernels, { recursive: true }).map((file) => new URL(file, kernels));

export const generators = {};
for (const url of files.filter((file) => file.pathname.endsWith('.generators.mjs'))) {
  Object.assign(generators, (await import(url)).default);
}

export const SEED = Number(process.env.CWASM_SEED ?? 1);
/** Multiplies the number of runs. */
export const EFFORT = Number(process.env.CWASM_EFFORT ?? 1);

const brief = (call) =>
  JSON.stringify(call, (key, value) => (key === 'values' && value.length > 24 ? `${value.length} values` : value));

/** Runs `test(call, draw)` on `runs` calls from `makeCall`, and shows the smallest call that fails. */
export function forAllCalls(makeCall, runs, test) {
  const property = fc.property(fc.gen(), (gen) => {
    const draw = new Draw(gen);
    const call = makeCall(draw);
    try {
      test(call, draw);
    } catch (error) {
      error.message = `${error.message}\n  on ${brief(call).slice(0, 2000)}\n  with CWASM_SEED=${SEED}`;
      throw error;
    }
  });
  const { failed, errorInstance } = fc.check(property, { seed: SEED, numRuns: Math.ceil(runs * EFFORT) });
  if (failed) throw errorInstance;
}
