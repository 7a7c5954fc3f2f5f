// What registerGradients() may do to a gradient on another backend: keep it, correct it, or go on refusing it.
import { onCpu } from '../support/backend.mjs';
import { expectTensor } from '../support/plain.mjs';
import { differentiate, evaluate } from './differences.mjs';
import { withGradients } from './registration.mjs';

/** The result of f(), or undefined if it throws. */
function attempt(f) {
  try {
    return f();
  } catch {
    return undefined;
  }
}

const expectAll = (actual, expected) => actual.map((tensor, i) => expectTensor(tensor, expected[i], 1e-3));
const agree = (actual, expected) => attempt(() => expectAll(actual, expected));

/** Call it while the gradients are those of tfjs-core. */
export function expectKeptOnCpu(f, inputs) {
  const result = attempt(() => onCpu(() => evaluate(f, inputs)));
  // Where the cpu backend's own result is wrong or refused, there is nothing to keep.
  if (!agree(result, evaluate(f, inputs))) return;
  const gradients = differentiate(f, inputs);
  const run = () => onCpu(() => evaluate(...gradients));
  const before = attempt(run);
  withGradients(() => {
    const after = before ? run() : attempt(run);
    if (after && !agree(after, before)) expectAll(after, evaluate(...gradients));
  });
}
