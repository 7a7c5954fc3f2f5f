// The one path by which every C kernel is called.
import type { KernelFunc, NamedAttrMap, NamedTensorInfoMap, TensorInfo } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from './backend';
import type { KernelSpec } from './kernel_spec';
import * as record from './record';
import { callOptions } from './settings';
import { StringHandles } from './string_handles';

type Input = TensorInfo | undefined;

/** The tensors in the order that the C kernel numbers them. */
export function orderInputs(spec: KernelSpec, inputs: NamedTensorInfoMap): Input[] {
  const ordered: Input[] = [];
  for (const { name, accepts } of spec.inputs) {
    const given = name === '' ? inputs : inputs[name];
    if (!(accepts & ABI.LIST)) ordered.push(given as Input);
    else if (given != null) for (const tensor of Object.values(given)) ordered.push(tensor as Input);
  }
  return ordered;
}

export const acceptsOf = ({ inputs }: KernelSpec, input: number): number =>
  inputs[Math.min(input, inputs.length - 1)].accepts;

/** The index in the C table of each function that was registered with tfjs for a C kernel. */
export const kernelIndexes = new WeakMap<KernelFunc, number>();

class Call {
  private readonly tensors: Input[];
  private strings: StringHandles | undefined;
  private longRecord = 0;

  constructor(
    private readonly backend: BackendWasm,
    private readonly spec: KernelSpec,
    inputs: NamedTensorInfoMap,
    private readonly attrs: NamedAttrMap,
  ) {
    this.tensors = orderInputs(spec, inputs);
  }

  /** Returns the address of the record. */
  writeRecord(): number {
    const { backend, spec, tensors, attrs } = this;
    const { runtime } = backend;
    const bytes = record.recordBytes(tensors.length, spec.attrs, attrs);
    if (bytes > ABI.USUAL_RECORD_BYTES) this.longRecord = runtime.allocate(bytes, 'the inputs');
    const address = this.longRecord || runtime.record;

    let at = address / 4;
    let compared = false;
    for (let i = 0; i < tensors.length; i++, at += ABI.TENSOR_WORDS) {
      const tensor = tensors[i];
      if (tensor == null) {
        runtime.ints[at + ABI.TENSOR_DTYPE] = ABI.ABSENT;
        continue;
      }
      if (tensor.dataId == null) throw new Error('an input is not a tensor');
      const accepts = acceptsOf(spec, i);
      const storage = backend.storageOf(tensor.dataId);
      const data = this.addressOf(storage, accepts);
      compared ||= (accepts & ABI.COMPARED) !== 0;
      record.writeTensor(runtime.ints, at, data, tensor, storage);
    }
    if (compared) this.strings?.rank();
    record.writeAttrs(runtime, at, spec.attrs, attrs);
    return address;
  }

  run(index: number, address: number, options: number): TensorInfo | TensorInfo[] {
    const { runtime } = this.backend;
    let op: number;
    try {
      op = runtime.exports.op_call(index, address, this.tensors.length, options) >>> 2;
    } catch (trap) {
      runtime.recoverFromTrap();
      throw new Error(`${this.spec.name}: internal error: ${trap}`);
    }
    if (op === 0) throw new Error(runtime.errorMessage());

    const first = runtime.ints[op + ABI.OP_OUTPUTS] >>> 2;
    const count = runtime.ints[op + ABI.OP_OUTPUT_COUNT];
    if (count === 1 && !this.spec.returnsList) return this.wrapOutput(first);
    const outputs: TensorInfo[] = [];
    for (let i = 0; i < count; i++) outputs.push(this.wrapOutput(first + i * ABI.TENSOR_WORDS));
    runtime.exports.op_finish();
    return outputs;
  }

  release(): void {
    this.strings?.release();
    if (this.longRecord) this.backend.runtime.exports.block_release(this.longRecord);
  }

  private handles(): StringHandles {
    if (!this.strings) this.strings = new StringHandles(this.backend.runtime);
    return this.strings;
  }

  private addressOf(storage: Storage, accepts: number): number {
    if (accepts & ABI.UNREAD) return storage.address;
    return storage.strings ? this.handles().lend(storage.strings) : this.backend.readableAddress(storage);
  }

  private wrapOutput(at: number): TensorInfo {
    const { backend } = this;
    const { ints } = backend.runtime;
    const shape = record.readShape(ints, at);
    const dtype = record.dtypeOfBit(ints[at + ABI.TENSOR_DTYPE]);
    const alias = ints[at + ABI.TENSOR_ALIAS];
    if (alias >= 0) {
      const { dataId } = this.tensors[alias]!;
      backend.incRef(dataId);
      return { dataId, shape, dtype };
    }
    const address = ints[at + ABI.TENSOR_DATA] >>> 0;
    const size = ints[at + ABI.TENSOR_SIZE];
    if (dtype !== 'string') return { dataId: backend.adopt(address, undefined, dtype, size), shape, dtype };

    const attrs = this.spec.attrs.map((name) => this.attrs[name]);
    const strings = this.handles().resolve(address, size, attrs);
    backend.runtime.exports.block_release(address);
    return { dataId: backend.adopt(0, strings, dtype, size), shape, dtype };
  }
}

/** Runs the kernel that is at `index` in the C table. */
export function callKernel(
  backend: BackendWasm,
  spec: KernelSpec,
  index: number,
  inputs: NamedTensorInfoMap | undefined,
  attrs: NamedAttrMap | undefined,
): TensorInfo | TensorInfo[] {
  const call = new Call(backend, spec, inputs ?? {}, attrs ?? {});
  try {
    let address: number, options: number;
    try {
      options = callOptions();
      address = call.writeRecord();
    } catch (error) {
      throw new Error(`${spec.name}: ${(error as Error).message}`);
    }
    return call.run(index, address, options);
  } finally {
    call.release();
  }
}
