// One replay of a program, from its inputs to its results.
import { clone, engine, type Tensor, type Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from '../backend/backend';
import { isBurstOver } from './bursts';
import { isLiveVariable } from './guards';
import type { Input, Output, Program } from './program';
import { isVariable, mapTensors } from './structure';
import type { Task } from './tasks';

const readsVariable = (input: Input): input is Input & { source: Variable } =>
  typeof input.source === 'object' && isVariable(input.source);

const isOutOfMemory = (error: unknown): boolean => /^\w+: out of memory/.test((error as Error).message);

export const SHAPE_DIVERGED = 'a shape depends on the values of a tensor';

export class Replay {
  /** The results of Math.random that it uses. */
  readonly draws: number[] = [];
  /** Why the function has to run after all. The replay then has changed nothing. */
  failure: string | undefined;
  /** By the numbers of values. */
  private readonly storages: (Storage | undefined)[] = [];
  private readonly dataIds: (object | undefined)[] = [];
  private readonly supplied: (Float32Array | Int32Array | undefined)[] = [];
  private address = 0;

  /** It takes and holds all that it reads but the variables, so other code may change or dispose of that until `end`. */
  constructor(
    private readonly program: Program,
    private readonly backend: BackendWasm,
    args: Tensor[],
  ) {
    program.holding.beginUse();
    for (let i = 0; i < program.drawCount; i++) this.draws.push(Math.random());
    this.attempt(() => {
      for (const input of program.inputs) {
        const { source, supply, held, number } = input;
        if (held) this.storages[number] = (held.holders++, held);
        else if (supply) this.supplied[number] = supply(this.draws);
        else if (typeof source === 'number') this.bind(input, args[source].dataId);
        else if (typeof source === 'function') this.bind(input, source().dataId);
        else if (!readsVariable(input)) this.bind(input, source!.dataId);
      }
    });
  }

  /** Takes the variables' present values, and starts from the beginning. */
  begin(): void {
    const { program, backend } = this;
    const { runtime } = backend;
    this.destroyInC();
    this.attempt(() => {
      for (const input of program.inputs) {
        const contents = this.supplied[input.number];
        if (contents) this.bindContents(input, contents);
        else if (readsVariable(input)) this.bind(input, input.source.dataId);
      }
      this.address = runtime.exports.replay_create(program.holding.address) >>> 0;
      if (!this.address) throw new Error('compile: out of memory');
      const data = runtime.ints[this.address / 4 + ABI.REPLAY_DATA] >>> 2;
      for (const { number } of program.inputs)
        runtime.ints[data + number] = backend.readableAddress(this.storages[number]!);
    });
  }

  /** Goes on to the end, or with `mayPause` for one portion, and returns whether more is left. Throws a kernel's error. */
  advance(mayPause: boolean): boolean {
    if (this.hasFailed()) return false;
    const { runtime } = this.backend;
    let outcome: number;
    try {
      outcome = runtime.exports.replay_continue(this.address, mayPause);
    } catch (trap) {
      runtime.recoverFromTrap();
      throw new Error(`compile: internal error: ${trap}`);
    }
    if (outcome === ABI.REPLAY_DIVERGED) this.failure = SHAPE_DIVERGED;
    if (outcome === ABI.REPLAY_FAILED) this.fail(new Error(runtime.errorMessage()));
    return outcome === ABI.REPLAY_PAUSED;
  }

  /** After `begin`. */
  *advanceInBursts(): Task<void> {
    while (this.advance(true)) if (isBurstOver()) yield;
    if (this.program.assigned.size === 0 || this.isCurrent()) return;
    // To assign now would undo what other code has done to the variables meanwhile.
    this.begin();
    this.advance(false);
  }

  /**
   * Once it is done: assigns the variables, and gives the function's result. With `ownsAll`, every tensor in that is new,
   * also where the function passed on an argument or a captured tensor.
   */
  commit(args: Tensor[], ownsAll: boolean): unknown {
    const { program } = this;
    const made = new Map<Output, Tensor>();
    const originalOf = ({ original }: Output): Tensor => (typeof original === 'number' ? args[original] : original!);
    try {
      for (const variable of program.assigned.keys()) {
        if (!isLiveVariable(variable))
          throw new Error(`compile: the variable ${variable.name} was disposed during the call`);
      }
      for (const output of program.results.values()) {
        if (output.original !== undefined && !ownsAll) continue;
        made.set(output, output.number === undefined ? clone(originalOf(output)) : this.tensorOf(output));
      }
      for (const output of program.assigned.values()) made.set(output, this.tensorOf(output));
    } catch (error) {
      for (const tensor of made.values()) tensor.dispose();
      return this.fail(error);
    }
    for (const [variable, output] of program.assigned) {
      variable.assign(made.get(output)!);
      made.get(output)!.dispose();
    }
    for (const optimizer of program.steppedOptimizers)
      (optimizer as unknown as { incrementIterations(): void }).incrementIterations();
    return mapTensors(program.result, (traced) => {
      const output = program.results.get(traced)!;
      return made.get(output) ?? originalOf(output);
    });
  }

  end(): void {
    const { backend, program } = this;
    this.destroyInC();
    for (const { number } of program.inputs) if (this.storages[number]) backend.letGo(this.storages[number]);
    program.holding.endUse();
  }

  /** `releaseMemory` does not wait for a call that seems abandoned. */
  private hasFailed(): boolean {
    if (!this.program.holding.isIn(this.backend)) this.failure ||= 'the heap was replaced during the call';
    return this.failure !== undefined;
  }

  private destroyInC(): void {
    if (this.address && this.program.holding.isIn(this.backend))
      this.backend.runtime.exports.replay_destroy(this.address);
    this.address = 0;
  }

  private attempt(work: () => void): void {
    try {
      if (!this.hasFailed()) work();
    } catch (error) {
      this.failure = (error as Error).message;
    }
  }

  /** The plain function may need less memory: it frees a variable's old value as soon as it assigns. */
  private fail(error: unknown): undefined {
    if (!isOutOfMemory(error)) throw error;
    this.failure = (error as Error).message;
  }

  private bind({ number, dtype }: Input, dataId: object): void {
    const storage = this.backend.storageOf(dataId);
    storage.holders++;
    if (this.storages[number]) this.backend.letGo(this.storages[number]);
    this.storages[number] = storage;
    this.dataIds[number] = dataId;
    if (storage.dtype !== dtype) this.failure = 'an input was cast on another backend';
  }

  private bindContents(input: Input, contents: Float32Array | Int32Array): void {
    const dataId = this.backend.write(contents, [input.size], input.dtype);
    this.bind(input, dataId);
    this.backend.disposeData(dataId);
  }

  private isCurrent(): boolean {
    return this.program.inputs.every(
      (input) => !readsVariable(input) || input.source.dataId === this.dataIds[input.number],
    );
  }

  private tensorOf(output: Output): Tensor {
    const tensor = engine().makeTensorFromDataId(this.dataIdOf(output), output.shape, output.dtype, this.backend);
    tensor.kept = output.isKept;
    return tensor;
  }

  /** Counted once more. */
  private dataIdOf({ number, shape, dtype }: Output): object {
    const { backend } = this;
    const dataId = this.dataIds[number!];
    if (dataId && backend.find(dataId)) {
      backend.incRef(dataId);
      return dataId;
    }
    const storage = this.storages[number!];
    if (storage) return (this.dataIds[number!] = backend.copy(storage));
    const { ints } = backend.runtime;
    const block = (ints[this.address / 4 + ABI.REPLAY_BLOCKS] >>> 2) + number!;
    const size = shape.reduce((product, length) => product * length, 1);
    const adopted = backend.adopt(ints[block] >>> 0, undefined, dtype, size);
    ints[block] = 0;
    return (this.dataIds[number!] = adopted);
  }
}
