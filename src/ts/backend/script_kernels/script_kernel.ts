// What the TypeScript kernels share: checked inputs and attributes, and outputs that are all made or none.
import type { backend_util, DataType, KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend';
import { SCRIPT_KERNEL_INPUTS } from './inputs';

/** A tensor whose values are in JavaScript. */
export interface Values<T = backend_util.BackendValues> {
  dtype: DataType;
  shape: number[];
  values: T;
}

export type Strings = Values<Uint8Array[]>;
export type Attrs = Record<string, unknown>;

export function ensure(condition: boolean, cause: string): asserts condition {
  if (!condition) throw new Error(cause);
}

export function expectRank(name: string, { shape }: Values, rank: number): void {
  ensure(shape.length === rank, `${name} must have rank ${rank}, but has shape [${shape}]`);
}

export function textAttr(attrs: Attrs, name: string): string {
  const value = attrs[name];
  ensure(typeof value === 'string', `${name} must be a string`);
  return value;
}

export function wholeNumber(name: string, value: unknown, least: number, most: number): number {
  ensure(typeof value === 'number' && Number.isInteger(value), `${name} must be a whole number, but is ${value}`);
  ensure(value >= least, `${name} must be at least ${least}, but is ${value}`);
  ensure(value <= most, `${name} must be at most ${most}, but is ${value}`);
  return value;
}

function readInput(backend: BackendWasm, name: string, dtypes: string, tensor: TensorInfo | undefined): Values {
  ensure(tensor?.dataId != null, `${name} is missing`);
  const { dataId, dtype, shape } = tensor;
  ensure(dtypes.split(' ').includes(dtype), `${name} has dtype ${dtype}, which is not supported`);
  return { dtype, shape, values: backend.readSync(dataId) };
}

/** The kernel `name`, whose inputs are those of SCRIPT_KERNEL_INPUTS. */
export function scriptKernel<Inputs>(
  name: string,
  compute: (inputs: Inputs, attrs: Attrs) => Values | Values[],
): KernelFunc {
  return (args) => {
    const backend = args.backend as BackendWasm;
    const outputs: TensorInfo[] = [];
    try {
      const inputs: Record<string, Values> = {};
      for (const [input, dtypes] of Object.entries(SCRIPT_KERNEL_INPUTS[name])) {
        inputs[input] = readInput(backend, input, dtypes, args.inputs?.[input]);
      }
      const result = compute(inputs as Inputs, args.attrs ?? {});
      for (const { dtype, shape, values } of [result].flat()) {
        outputs.push({ dataId: backend.write(values, shape, dtype), shape, dtype });
      }
      return Array.isArray(result) ? outputs : outputs[0];
    } catch (error) {
      for (const { dataId } of outputs) backend.disposeData(dataId);
      throw new Error(`${name}: ${(error as Error).message}`);
    }
  };
}
