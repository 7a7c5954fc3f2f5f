// The kernel calls that a replay must make, and where it gets the values that they read.
import type { DataType, Tensor } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import type { Guards } from './guards';
import { bytesOf, type Holding } from './holding';

/** Gives a few elements anew for each replay. `draws` are that replay's results of `Math.random`. */
export type Supply = (draws: number[]) => Float32Array | Int32Array;

/** The contents of one buffer. */
export interface Value {
  readonly id: number;
  readonly dtype: DataType;
  readonly size: number;
  /** The same in every replay. */
  readonly isConstant: boolean;

  // A replay gets it in one of these ways, or else computes it.
  /** The argument at an index, a variable or captured tensor, or the tensor that a function gives. */
  source?: number | Tensor | (() => Tensor);
  supply?: Supply;
  held?: Storage;

  // How a constant came about.
  recipe?: Call;
  upload?: Float32Array | Int32Array | Uint8Array;
  /** It is ones, or ones after dropout. */
  isMask?: boolean;
}

export interface Operand {
  /** Undefined where only the shape matters. */
  value: Value | undefined;
  dtype: DataType;
  shape: number[];
}

export interface Call {
  kernel: number;
  inputs: (Operand | undefined)[];
  outputs: Operand[];
  attrs: Record<string, unknown>;
}

/** A constant of more elements is not held if it can be made from nothing. */
export const LARGE_CONSTANT = 1024;

export const kernelNamed = (name: string): number => KERNELS.findIndex((spec) => spec.name === name);

const valuesReadBy = ({ inputs }: Call): Value[] => inputs.flatMap((input) => input?.value ?? []);

export class Computation {
  readonly calls: Call[] = [];
  readonly values = new Set<Value>();
  constantBytes = 0;

  constructor(
    private readonly backend: BackendWasm,
    private readonly holding: Holding,
    private readonly guards: Guards,
    private readonly refuse: (obstacle: string) => void,
  ) {}

  /** Its inputs must have been needed. */
  add(call: Call): void {
    this.calls.push(call);
    for (const output of call.outputs) {
      if (output.dtype === 'string') this.refuse('it computes strings');
      if (!output.value) continue;
      // One result of a recipe may be held already.
      if (this.values.has(output.value)) output.value = { ...output.value, held: undefined };
      this.values.add(output.value);
    }
  }

  /** Sees to it that a replay has the value of a tensor that is still live. */
  need(value: Value, tensor: Tensor): void {
    if (this.values.has(value)) return;
    const isFromNothing = value.recipe && value.size > LARGE_CONSTANT && valuesReadBy(value.recipe).length === 0;
    const isHeld =
      value.source === undefined &&
      !value.supply &&
      value.dtype !== 'string' &&
      !isFromNothing &&
      this.hold(value, this.backend.storageOf(tensor.dataId));
    if (!isHeld) this.remake(value);
  }

  private hold(value: Value, storage: Storage): boolean {
    value.held = this.holding.holdConstant(storage);
    if (!value.held) return false;
    this.guards.addConstant(value.held);
    this.values.add(value);
    this.constantBytes += bytesOf(value);
    return true;
  }

  /** Makes a replay compute a constant as the function did. It has its own stack, since a chain may be long. */
  private remake(wanted: Value): void {
    for (const stack = [wanted]; stack.length > 0;) {
      const value = stack[stack.length - 1];
      const missing = value.recipe ? valuesReadBy(value.recipe).filter((input) => !this.values.has(input)) : [];
      if (missing.length > 0) {
        for (const input of missing) stack.push(input);
        continue;
      }
      stack.pop();
      if (this.values.has(value)) continue;
      if (value.dtype === 'string') this.refuse('it computes on strings');
      else if (value.recipe) this.add(value.recipe);
      else if (value.upload) this.holdUpload(value);
      this.values.add(value);
    }
  }

  private holdUpload(value: Value): void {
    const { backend } = this;
    const dataId = backend.write(value.upload!, [value.size], value.dtype);
    if (!this.hold(value, backend.storageOf(dataId))) this.refuse('the tensors that it uploads are too large to hold');
    backend.disposeData(dataId);
  }
}
