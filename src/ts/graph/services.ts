// What the loaders of model files use of this package. They are bundled apart, and find it on the running backend, so
// that they work with whichever entry point the application has loaded.
import { engine, type Tensor } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../backend/backend';
import { GraphRunner } from './runner';

/** A tensor whose 4-byte elements are `bytes`, which need not be aligned, and may end before the last element does. */
function upload(bytes: Uint8Array, shape: number[], dtype: 'float32' | 'int32'): Tensor {
  const backend = engine().backend as BackendWasm;
  return engine().makeTensorFromDataId(backend.writeBytes(bytes, shape, dtype), shape, dtype);
}

/** Whether a product with 8-bit weights of this size is faster on integers than on float32, on this processor. */
const integersPay = (depth: number, columns: number): boolean =>
  Boolean((engine().backend as BackendWasm).runtime.exports.integers_pay(depth, columns));

const services = { GraphRunner, upload, integersPay };

export type Services = typeof services;

Object.defineProperty(BackendWasm.prototype, Symbol.for('tfjs-backend-cwasm'), { value: services });
