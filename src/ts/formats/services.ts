// Reaches the running backend's own code. Nothing in this folder imports it, except for types.
import { backend, getBackend } from '@tensorflow/tfjs-core';
import type { Services } from '../graph/services';

export function services(): Services {
  const found = Reflect.get(backend(), Symbol.for('tfjs-backend-cwasm')) as Services | undefined;
  if (found) return found;
  throw new Error(
    `the active backend '${getBackend()}' is not this package's. ` +
      "Import 'tfjs-backend-cwasm', and call tf.setBackend('wasm') first.",
  );
}
