// What one run of a function did: its kernel calls over numbered values, and all else that it depended on.
import { engine, getKernel, util } from '@tensorflow/tfjs-core';
import type { DataType, NamedAttrMap, NamedTensorMap, Optimizer, Tensor, Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage, Watcher } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import { acceptsOf, kernelIndexes, orderInputs } from '../backend/call';
import { isList } from '../backend/record';
import { Guards } from './guards';
import { isVariable, mapTensors, Signature } from './structure';

/** The contents of one buffer. */
export interface Value {
  readonly id: number;
  readonly dtype: DataType;
  readonly size: number;
  /** The same in every run. */
  readonly isConstant: boolean;
  /** Where a run gets it: from the argument at an index, from a variable or captured tensor, or from a held block. */
  source?: number | Tensor;
  held?: Storage;
  /** The call that makes a large constant again, which is cheaper than to hold it. */
  recipe?: Call;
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
const LARGE_CONSTANT = 1024;
const FILL = KERNELS.findIndex(({ name }) => name === 'Fill');

const copyOf = (value: unknown): unknown => (isList(value) ? Array.from(value, copyOf) : value);

function areEqual(a: unknown, b: unknown): boolean {
  if (!isList(a) || !isList(b)) return Object.is(a, b);
  for (let i = 0; i < a.length; i++) if (!areEqual(a[i], b[i])) return false;
  return a.length === b.length;
}

export class Trace implements Watcher {
  /** Why the run cannot be replayed. */
  obstacle: string | undefined;
  readonly calls: Call[] = [];
  /** Those that a replay needs. */
  readonly values = new Set<Value>();
  readonly assigned = new Map<Variable, Operand>();
  /** The tensors of the result that a replay makes anew. */
  readonly results = new Map<Tensor, Operand>();
  result: unknown;
  /** One entry for each step that an optimizer took. */
  readonly steppedOptimizers: Optimizer[] = [];
  readonly guards: Guards;
  kernelCalls = 0;

  /** All that must be the same in two traces, each with a description. */
  private readonly log: [what: string, ...facts: unknown[]][] = [];
  private readonly valueOfTensor = new WeakMap<Tensor, Value>();
  private valueCount = 0;
  /** The dataIds whose contents may be others in another run, and those that were made here. */
  private readonly changing = new WeakSet<object>();
  private readonly made = new WeakSet<object>();
  private readonly firstTensorId = (engine() as unknown as { nextTensorId(): number }).nextTensorId();

  constructor(
    readonly backend: BackendWasm,
    readonly args: Tensor[],
  ) {
    this.guards = new Guards(backend);
    for (const { dataId } of [...args, ...Object.values(engine().registeredVariables)]) this.changing.add(dataId);
    args.forEach((tensor, index) => (this.addValue(tensor, false).source = index));
  }

  refuse(obstacle: string): void {
    this.obstacle ||= obstacle;
  }

  isOlder(tensor: Tensor): boolean {
    return tensor.id < this.firstTensorId;
  }

  onKernel(name: string, inputs: NamedTensorMap, attrs: NamedAttrMap, results: Tensor[]): void {
    const kernel =
      engine().backend === this.backend ? kernelIndexes.get(getKernel(name, 'wasm').kernelFunc) : undefined;
    if (kernel === undefined) return this.refuse(`the kernel ${name} runs in JavaScript or on another backend`);
    const spec = KERNELS[kernel];
    const tensors = orderInputs(spec, inputs) as (Tensor | undefined)[];
    const values = tensors.map((tensor) => tensor && this.find(tensor));
    const aliased = results.map(({ dataId }) => tensors.findIndex((tensor) => tensor?.dataId === dataId));
    const read = values.map((value, i) => (acceptsOf(spec, i) & ABI.UNREAD ? undefined : value));
    // What only passes its input on has nothing to compute, and no values to refuse.
    const isAlias =
      aliased.every((i) => i >= 0) && read.every((value, i) => !value || value.isConstant || aliased.includes(i));
    const isConstant = read.every((value) => !value || value.isConstant);

    const call: Call = {
      kernel,
      inputs: tensors.map((tensor, i) => tensor && this.operandOf(tensor, read[i])),
      outputs: results.map((tensor, i) => {
        if (aliased[i] >= 0) this.valueOfTensor.set(tensor, values[aliased[i]]!);
        return this.operandOf(tensor, aliased[i] >= 0 ? undefined : this.addValue(tensor, isConstant));
      }),
      attrs: Object.fromEntries(spec.attrs.map((attr) => [attr, copyOf(attrs[attr])])),
    };
    const shapes = [...call.inputs, ...call.outputs].map((operand) => operand?.shape);
    this.log.push([`a call of ${name}`, values.map((value) => value?.id), shapes, Object.values(call.attrs)]);
    this.kernelCalls++;
    if (isAlias) return;
    if (!isConstant) {
      read.forEach((value, i) => value && this.need(value, tensors[i]!));
      this.addCall(call);
    } else if (!read.some(Boolean) && results.length === 1 && results[0].size > LARGE_CONSTANT) {
      call.outputs[0].value!.recipe = call;
    }
  }

  onUpload(tensor: Tensor, contents: ArrayLike<unknown>): void {
    const value = this.addValue(tensor, true);
    const { dtype, shape, size } = tensor;
    // tfjs makes the ones and zeros of its gradients in JavaScript.
    let isUniform = size > LARGE_CONSTANT && contents.length === size && dtype !== 'string';
    for (let i = 1; isUniform && i < size; i++) isUniform = Object.is(contents[i], contents[0]);
    if (isUniform) {
      const attrs = { dtype, shape: [...shape], value: contents[0] };
      value.recipe = { kernel: FILL, inputs: [], outputs: [this.operandOf(tensor, value)], attrs };
    }
    const copy = isUniform ? contents[0] : util.isTypedArray(contents) ? contents.slice() : copyOf(contents);
    this.log.push(['a tensor made from JavaScript values', dtype, [...shape], copy]);
  }

  onRead(dataId: object): void {
    if (this.changing.has(dataId)) return this.refuse('it reads values that depend on an argument or a variable');
    if (this.made.has(dataId)) return;
    this.log.push(['a tensor that it reads', dataId]);
    if (!this.guards.addRead(dataId)) this.refuse('it reads values that can change unseen');
  }

  onExpose(): void {
    this.refuse('it takes a view of the heap');
  }

  onAssign(variable: Variable, tensor: Tensor): void {
    const value = this.find(tensor);
    if (!value) return;
    this.find(variable);
    this.need(value, tensor);
    this.assigned.set(variable, this.operandOf(tensor, value));
    this.valueOfTensor.set(variable, value);
    this.log.push(['an assignment', variable, value.id]);
  }

  onOptimizerStep(optimizer: Optimizer): void {
    this.steppedOptimizers.push(optimizer);
    this.guards.addOptimizer(optimizer);
    this.log.push(["an optimizer's step", optimizer]);
  }

  onReturn(result: unknown): void {
    const { text, stranger } = new Signature(result);
    if (stranger) return this.refuse(`its result holds ${stranger}`);
    this.log.push(['its result', text]);
    this.result = mapTensors(result, (tensor) => {
      const value = this.find(tensor);
      this.log.push(['its result', value?.id, this.isOlder(tensor)]);
      if (!value || this.isOlder(tensor)) return tensor;
      this.need(value, tensor);
      this.results.set(tensor, this.operandOf(tensor, value));
      return tensor;
    });
  }

  /** What differs first, if anything does. It ends the use of both logs. */
  differenceFrom(earlier: Trace): string | undefined {
    const [ours, theirs] = [this.log.splice(0), earlier.log.splice(0)];
    return ours.find((entry, i) => !areEqual(entry, theirs[i]))?.[0];
  }

  /** Lets go of the constants. */
  release(): void {
    for (const { held } of this.values) if (held) this.backend.letGo(held);
    this.values.clear();
  }

  private operandOf({ dtype, shape }: Tensor, value: Value | undefined): Operand {
    return { value, dtype, shape: [...shape] };
  }

  private addValue(tensor: Tensor, isConstant: boolean): Value {
    const { dataId, dtype, size } = tensor;
    const value = { id: this.valueCount++, dtype, size, isConstant };
    this.valueOfTensor.set(tensor, value);
    if (!isConstant) this.changing.add(dataId);
    if (!this.isOlder(tensor)) this.made.add(dataId);
    return value;
  }

  private addCall(call: Call): void {
    this.calls.push(call);
    for (const { value, dtype } of call.outputs) {
      if (dtype === 'string') this.refuse('it computes strings');
      if (value) this.values.add(value);
    }
  }

  private find(tensor: Tensor): Value | undefined {
    let value = this.valueOfTensor.get(tensor);
    if (value) return value;
    if (!this.isOlder(tensor)) return void this.refuse('it makes a tensor other than through a kernel');
    const { exposed } = this.backend.storageOf(tensor.dataId);
    value = this.addValue(tensor, !isVariable(tensor) && !exposed);
    value.source = tensor;
    this.guards.addTensor(tensor, value.isConstant);
    this.log.push(['a tensor that it captures', tensor]);
    return value;
  }

  /** Sees to it that a replay has the value of a tensor that is still live. */
  private need(value: Value, { dataId }: Tensor): void {
    if (this.values.has(value)) return;
    if (value.dtype === 'string') return this.refuse('it computes on strings');
    if (value.recipe) return this.addCall(value.recipe);
    this.values.add(value);
    if (value.source !== undefined) return;
    value.held = this.backend.storageOf(dataId);
    value.held.holders++;
    this.guards.addConstant(value.held);
  }
}
