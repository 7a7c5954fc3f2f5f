// A trace as a program in the heap. src/cc/program optimises and runs it.
import { util } from '@tensorflow/tfjs-core';
import { KERNELS } from '../backend/build_info';
import * as record from '../backend/record';
import type { Call, Trace, Value } from './trace';

export interface ProgramFacts {
  /** The kernels that the plain function calls. */
  ops: number;
  /** What is left of them: the ops, and runs of ops, that each go over their data once. */
  passes: number;
  /** The most that a replay's intermediates and results take at once, without the kernels' scratch. */
  peakBytes: number;
  /** What the program holds of uploads, and of results of constants alone. */
  constantBytes: number;
  /** How often each optimisation applied. */
  optimizations: Record<string, number>;
}

export class Program {
  readonly address: number;
  /** The values, in the order of their numbers in C. */
  readonly values: Value[];
  readonly numbers: Map<Value, number>;
  readonly facts: ProgramFacts;
  /** Its cache entry counts once, and so does each run. */
  private holders = 1;

  /** Takes over the trace. Throws when memory runs out. */
  constructor(
    readonly trace: Trace,
    options: number,
  ) {
    const { exports } = trace.backend.runtime;
    this.values = [...trace.values];
    this.numbers = new Map(this.values.map((value, number) => [value, number]));
    this.address = exports.program_create(options) >>> 0;
    try {
      this.ensure(this.address);
      const addresses = this.addValues();
      for (const call of trace.calls.splice(0)) this.addCall(call, addresses);
      this.ensure(exports.program_optimize(this.address));
    } catch (error) {
      this.letGo();
      throw error;
    }
    this.facts = this.readFacts();
  }

  hold(): void {
    this.holders++;
  }

  letGo(): void {
    if (--this.holders > 0) return;
    if (this.address) this.trace.backend.runtime.exports.program_destroy(this.address);
    this.trace.release();
  }

  private ensure(answer: number): number {
    if (!answer) throw new Error('there is no memory for its program');
    return answer;
  }

  private addValues(): Map<Value | undefined, number> {
    const { backend, results, assigned } = this.trace;
    const taken = new Set([...results.values(), ...assigned.values()].map(({ value }) => value));
    return new Map(
      this.values.map((value) => {
        const { dtype, size, isConstant, source, held } = value;
        const constant = isConstant && typeof source === 'object' ? backend.storageOf(source.dataId) : held;
        // A cast on another backend can leave a buffer of another dtype, on which a program does not run.
        const data = constant?.dtype === dtype ? constant.address : 0;
        const address = backend.runtime.exports.program_value(
          this.address,
          record.dtypeBit(dtype),
          size,
          data,
          taken.has(value),
        );
        return [value, this.ensure(address)];
      }),
    );
  }

  private addCall({ kernel, inputs, outputs, attrs }: Call, addresses: Map<Value | undefined, number>): void {
    const { runtime } = this.trace.backend;
    const operands = [...inputs, ...outputs];
    const names = KERNELS[kernel].attrs;
    const start = this.ensure(runtime.exports.block_allocate(record.recordBytes(operands.length, names, attrs))) >>> 0;
    let at = start / 4;
    for (const operand of operands) {
      if (operand) {
        const stored = { dtype: operand.dtype, size: util.sizeFromShape(operand.shape) };
        record.writeTensor(runtime.ints, at, addresses.get(operand.value) ?? 0, operand, stored);
      } else {
        runtime.ints[at + ABI.TENSOR_DTYPE] = ABI.ABSENT;
      }
      at += ABI.TENSOR_WORDS;
    }
    record.writeAttrs(runtime, at, names, attrs);
    const added = runtime.exports.program_call(this.address, kernel, start, inputs.length, outputs.length);
    runtime.exports.block_release(start);
    this.ensure(added);
  }

  private readFacts(): ProgramFacts {
    const { runtime } = this.trace.backend;
    const { ints, floats } = runtime;
    const at = this.address / 4;
    const optimizations: Record<string, number> = {};
    for (let gain = ints[at + ABI.PROGRAM_GAINS] >>> 2; gain; gain = ints[gain + ABI.GAIN_NEXT] >>> 2) {
      optimizations[runtime.textAt(ints[gain + ABI.GAIN_NAME])] = ints[gain + ABI.GAIN_COUNT];
    }
    return {
      ops: this.trace.kernelCalls,
      passes: ints[at + ABI.PROGRAM_PASSES],
      peakBytes: floats[at + ABI.PROGRAM_PEAK_BYTES],
      constantBytes: this.values.reduce(
        (sum, { held }) => sum + (held ? held.size * util.bytesPerElement(held.dtype) : 0),
        0,
      ),
      optimizations,
    };
  }
}
