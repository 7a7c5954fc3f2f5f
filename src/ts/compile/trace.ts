// What one call of a function did: its kernel calls over numbered values, and all else that it depended on.
import { engine, getKernel, util } from '@tensorflow/tfjs-core';
import type { DataType, NamedAttrMap, NamedTensorMap, Optimizer, Tensor, Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import { acceptsOf, kernelIndexes, orderInputs } from '../backend/call';
import { isList } from '../backend/record';
import { findKernel, SEED_LENGTH, seedText, seedWords, UNSEEN_DRAW, type RandomGenerator } from './draws';
import { Guards } from './guards';
import { Holding } from './holding';
import { CALL_OF, Log } from './log';
import type { FieldRule } from './snapshot';
import { isVariable, mapTensors, Signature } from './structure';
import { Computation, kernelNamed, LARGE_CONSTANT, type Call, type Operand, type Supply, type Value } from './values';

/** One tensor of a function's result. */
export interface Result extends Operand {
  /** The argument's index, or the tensor itself, if the function only passed it on. */
  original?: number | Tensor;
  isKept: boolean;
}

/** Every tensor that exists has a lower id, and every later one a higher. */
export const nextTensorId = (): number => (engine() as unknown as { nextTensorId(): number }).nextTensorId();

const FILL = kernelNamed('Fill');
const DESCRIPTIONS = KERNELS.map(({ name }) => CALL_OF + name);

const copyOf = (value: unknown): unknown => (isList(value) ? Array.from(value, copyOf) : value);
const operandOf = ({ dtype, shape }: Tensor, value: Value | undefined): Operand => ({
  value,
  dtype,
  shape: [...shape],
});

export class Trace {
  /** Why the call cannot be replayed. */
  obstacle: string | undefined;
  readonly log = new Log();
  readonly guards = new Guards();
  readonly holding: Holding;
  readonly computation: Computation;
  readonly assigned = new Map<Variable, Operand>();
  readonly results = new Map<Tensor, Result>();
  result: unknown;
  /** Whether each argument that reaches the result was kept, which makes tfjs-converter pass it on and not clone it. */
  readonly keptArgs = new Map<number, boolean>();
  /** All that it used, and one entry for each step that one took. */
  readonly optimizers = new Set<Optimizer>();
  readonly steppedOptimizers: Optimizer[] = [];
  kernelCalls = 0;
  drawCount = 0;
  /** The value of the next upload, if that is not a constant. */
  nextUpload: Value | undefined;
  /** The one that was made since the last draw. */
  generator: RandomGenerator | undefined;

  private readonly valueOfTensor = new WeakMap<Tensor, Value>();
  private valueCount = 0;
  /** A result of Math.random that has seeded nothing yet. */
  private unusedDraw: number | undefined;
  private kept: Tensor[] = [];
  private readonly disposedOlder: Tensor[] = [];
  private readonly firstTensorId = nextTensorId();

  /**
   * The contents of `constantArgs` are part of the signature. With `isStretch`, the function is a graph's stretch: it may
   * dispose of its arguments, and no shape in it may depend on data.
   */
  constructor(
    readonly backend: BackendWasm,
    private readonly args: Tensor[],
    readonly isStretch = false,
    constantArgs: Tensor[] = [],
  ) {
    this.holding = new Holding(backend);
    this.computation = new Computation(backend, this.holding, this.guards, (obstacle) => this.refuse(obstacle));
    args.forEach((tensor, index) => (this.addValueOf(tensor, constantArgs.includes(tensor)).source = index));
  }

  refuse(obstacle: string): void {
    this.obstacle ||= obstacle;
  }

  /** What a trace needs for itself may not fit the heap, which must not fail the function. */
  attempt(work: () => void): void {
    try {
      if (!this.obstacle) work();
    } catch (error) {
      this.holding.free();
      this.refuse((error as Error).message);
    }
  }

  onKernel(name: string, inputs: NamedTensorMap, attrs: NamedAttrMap, results: Tensor[]): void {
    const config = getKernel(name, 'wasm');
    const kernel = engine().backend === this.backend ? kernelIndexes.get(config.kernelFunc) : undefined;
    if (kernel === undefined) return this.refuse(`the kernel ${name} runs in JavaScript or on another backend`);
    this.guards.addKernel(config);
    if (engine().state.gradientDepth > 0) this.guards.addGradient(name);
    const spec = KERNELS[kernel];
    const tensors = orderInputs(spec, inputs) as (Tensor | undefined)[];
    const values = tensors.map((tensor) => tensor && this.find(tensor));
    const call: Call = {
      kernel,
      inputs: tensors.map(
        (tensor, i) => tensor && operandOf(tensor, acceptsOf(spec, i) & ABI.UNREAD ? undefined : values[i]),
      ),
      outputs: [],
      attrs: {},
    };
    for (const attr of spec.attrs) call.attrs[attr] = copyOf(attrs[attr]);
    if (name === 'Multinomial' && attrs.seed === this.unusedDraw) {
      call.inputs[1] = this.takeDraw(2, seedWords);
      call.attrs.seed = undefined;
    }

    // For each result, the input whose data it shares, or -1.
    const aliased = results.map(({ dataId }) => tensors.findIndex((tensor) => tensor?.dataId === dataId));
    const isVarying = call.inputs.map((input) => input?.value?.isConstant === false);
    const isConstant = !isVarying.includes(true);
    if (spec.isSizedByValues && this.isStretch && !isConstant) return this.refuse('its shape depends on data');
    call.outputs = results.map((tensor, i) => {
      if (aliased[i] >= 0) this.valueOfTensor.set(tensor, values[aliased[i]]!);
      return operandOf(tensor, aliased[i] >= 0 ? undefined : this.addValueOf(tensor, isConstant));
    });
    const shapes = [...call.inputs, ...call.outputs].map((operand) => operand?.shape);
    this.log.add(
      DESCRIPTIONS[kernel],
      values.map((value) => value?.id),
      shapes,
      Object.values(call.attrs),
    );
    this.kernelCalls++;

    const made = call.outputs[0]?.value;
    if (made) made.isMask = name === 'OnesLike' || (name === 'Multiply' && values[0]?.isMask);
    // What only passes its input on has nothing to compute, and no values to refuse.
    const readsVaryingInput = isVarying.some((varies, i) => varies && !aliased.includes(i));
    if (!aliased.includes(-1) && !readsVaryingInput) return;
    if (isConstant) {
      for (const { value } of call.outputs) if (value) value.recipe = call;
    } else {
      call.inputs.forEach((input, i) => input?.value && this.computation.need(input.value, tensors[i]!));
      this.computation.add(call);
    }
  }

  onUpload(tensor: Tensor, contents: ArrayLike<unknown>): void {
    if (this.nextUpload) {
      this.valueOfTensor.set(tensor, this.nextUpload);
      this.nextUpload = undefined;
      return;
    }
    if (this.unusedDraw !== undefined) return this.onRandomUpload(tensor, this.unusedDraw);
    const value = this.addValueOf(tensor, true);
    const { dtype, shape, size } = tensor;
    // tfjs makes the ones and zeros of its gradients in JavaScript.
    let isUniform = size > LARGE_CONSTANT && contents.length === size && dtype !== 'string';
    for (let i = 1; isUniform && i < size; i++) isUniform = Object.is(contents[i], contents[0]);
    if (isUniform) {
      const attrs = { dtype, shape: [...shape], value: contents[0] };
      value.recipe = { kernel: FILL, inputs: [], outputs: [operandOf(tensor, value)], attrs };
    } else {
      value.upload = (util.isTypedArray(contents) ? contents.slice() : copyOf(contents)) as Value['upload'];
    }
    this.log.add('a tensor made from JavaScript values', dtype, shape, isUniform ? contents[0] : contents);
  }

  onDraw(draw: number): void {
    this.checkDraws();
    this.unusedDraw = draw;
    this.generator = undefined;
  }

  /** Two traces of a coin toss would agree half of the time. */
  checkDraws(): void {
    if (this.unusedDraw !== undefined) this.refuse(UNSEEN_DRAW);
  }

  onRead(tensor: Tensor): void {
    if (this.find(tensor)?.isConstant === false)
      this.refuse('it reads values that depend on an argument or a variable');
  }

  onKeep(tensor: Tensor): void {
    this.kept.push(tensor);
  }

  onDispose(tensor: Tensor): void {
    if (this.isOlder(tensor) && !isVariable(tensor) && !this.isStretch) this.disposedOlder.push(tensor);
  }

  onAssign(variable: Variable, tensor: Tensor): void {
    const value = this.find(tensor);
    if (!value) return;
    this.find(variable);
    this.computation.need(value, tensor);
    this.assigned.set(variable, operandOf(tensor, value));
    this.valueOfTensor.set(variable, value);
    this.log.add('an assignment', variable.id, value.id);
  }

  /** `identify` is that of the arguments' Signature. */
  onReturn(result: unknown, identify?: (value: object) => string | undefined): void {
    const { text, stranger, tensors } = new Signature(result, identify);
    if (stranger) return this.refuse(`its result holds ${stranger}`);
    this.checkDraws();
    this.checkLeftovers(tensors);
    const field = this.guards.findChangedField();
    if (field !== undefined) this.refuse(`it changes the field '${field}' of a layer or an optimizer`);
    this.attempt(() => {
      this.log.add('its result', text);
      this.result = mapTensors(result, (tensor) => (this.addResult(tensor), tensor));
    });
  }

  /** Ties the program to the fields of an optimizer or a model. */
  guardFields(owner: object, rule: FieldRule): void {
    if (!this.guards.addFields(owner, rule)) this.refuse('a layer or an optimizer holds too much data to be watched');
  }

  /** A value that is not a constant, and that no kernel makes. */
  addSupplied(dtype: DataType, size: number, supply: Supply): Value {
    return { id: this.valueCount++, dtype, size, isConstant: false, supply };
  }

  /** A stand-in for a tensor that the application may replace. Each replay asks `source` for it. */
  askAnew(source: () => Tensor, tensor: Tensor): Tensor {
    const standIn = new Proxy(tensor, {});
    this.addValueOf(standIn, false).source = source;
    return standIn;
  }

  /** Goes on after an obstacle, to find the next. What the obstacle left behind counts as data. */
  resumeWith(tensors: Tensor[]): void {
    this.obstacle = this.unusedDraw = undefined;
    this.kept = [];
    for (const tensor of tensors) this.computation.values.add(this.addValueOf(tensor, false));
  }

  private isOlder(tensor: Tensor): boolean {
    return tensor.id < this.firstTensorId;
  }

  private addValueOf(tensor: Tensor, isConstant: boolean): Value {
    const value = { id: this.valueCount++, dtype: tensor.dtype, size: tensor.size, isConstant };
    this.valueOfTensor.set(tensor, value);
    return value;
  }

  private find(tensor: Tensor): Value | undefined {
    let value = this.valueOfTensor.get(tensor);
    if (value) return value;
    if (!this.isOlder(tensor)) return void this.refuse('it makes a tensor other than through a kernel');
    // An argument of a stretch is known, so this one must outlive the call.
    if (tensor.isDisposed) return void this.refuse('it uses a tensor that is disposed');
    value = this.addValueOf(tensor, !isVariable(tensor) && !this.backend.storageOf(tensor.dataId).exposed);
    value.source = tensor;
    if (isVariable(tensor)) this.guards.addVariable(tensor);
    else this.guards.addTensor(tensor, value.isConstant);
    this.log.add('a tensor that it captures', tensor.id);
    return value;
  }

  private takeDraw(size: number, encode: (draw: number) => Int32Array): Operand {
    const index = this.drawCount++;
    this.unusedDraw = undefined;
    return { value: this.addSupplied('int32', size, (draws) => encode(draws[index])), dtype: 'int32', shape: [size] };
  }

  private onRandomUpload(tensor: Tensor, draw: number): void {
    const kernel = this.generator && findKernel(this.backend, tensor, draw, this.generator);
    if (kernel === undefined) return this.refuse(UNSEEN_DRAW);
    const seed = this.takeDraw(SEED_LENGTH, seedText);
    const outputs = [operandOf(tensor, this.addValueOf(tensor, false))];
    this.computation.need(seed.value!, tensor);
    this.computation.add({ kernel, inputs: [seed], outputs, attrs: { shape: [...tensor.shape] } });
    this.log.add('a random tensor', kernel, tensor.shape);
  }

  /** A recurrent cell keeps its dropout masks, and its next call disposes of them unread. A replay needs neither. */
  private checkLeftovers(returned: Tensor[]): void {
    const kept = new Set(this.kept.filter((tensor) => !tensor.isDisposed && !returned.includes(tensor)));
    const { disposedOlder } = this;
    const areMasks =
      kept.size === disposedOlder.length &&
      [...kept].every((tensor) => this.valueOfTensor.get(tensor)?.isMask) &&
      disposedOlder.every((tensor) => tensor.kept && !this.valueOfTensor.has(tensor));
    if (!areMasks) this.refuse(kept.size > 0 ? 'it keeps a tensor' : 'it disposes of a tensor that it did not make');
  }

  private addResult(tensor: Tensor): void {
    const value = this.find(tensor);
    if (!value) return;
    const result: Result = { ...operandOf(tensor, value), isKept: tensor.kept && !this.isOlder(tensor) };
    if (this.isOlder(tensor)) result.original = this.args.includes(tensor) ? this.args.indexOf(tensor) : tensor;
    if (typeof value.source === 'number') this.keptArgs.set(value.source, this.args[value.source].kept);
    if (this.isOlder(tensor) && tensor.dtype === 'string') result.value = undefined;
    else this.computation.need(value, tensor);
    this.results.set(tensor, result);
    this.log.add('its result', value.id, this.isOlder(tensor), result.isKept);
  }
}
