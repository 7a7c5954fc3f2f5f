// One replay of a program, from its inputs to its results.
import { engine, type Tensor } from '@tensorflow/tfjs-core';
import type { Storage } from '../backend/backend';
import type { Program } from './program';
import { mapTensors } from './structure';
import type { Operand, Value } from './trace';

export class Run {
  /** For each value that the run does not make. */
  private readonly storages: (Storage | undefined)[];
  private readonly dataIds: (object | undefined)[] = [];
  private address = 0;

  /** It holds all that it reads, so other code may dispose of any of it until `end`. */
  constructor(
    private readonly program: Program,
    private readonly args: Tensor[],
  ) {
    const { backend } = program.trace;
    this.storages = program.values.map(({ source, held }, i) => {
      if (source === undefined) return held;
      return backend.storageOf((this.dataIds[i] = (typeof source === 'number' ? args[source] : source).dataId));
    });
    program.hold();
    for (const storage of this.storages) if (storage) storage.holders++;
  }

  /** False if an input's buffer has another dtype than its tensor, as a cast on another backend can leave it. */
  fits(): boolean {
    return this.program.values.every(({ dtype }, i) => !this.storages[i] || this.storages[i].dtype === dtype);
  }

  /** Whether the variables that it reads still hold what they did at its start. */
  isCurrent(): boolean {
    return this.program.values.every(
      ({ source }, i) => typeof source !== 'object' || source.dataId === this.dataIds[i],
    );
  }

  /** Runs to the end, or with `mayPause` one piece. Returns a RunOutcome of C, or throws the kernel's error. */
  continue(mayPause: boolean): number {
    const { runtime } = this.program.trace.backend;
    if (!this.address) this.start();
    let outcome: number;
    try {
      outcome = runtime.exports.run_continue(this.address, mayPause);
    } catch (trap) {
      runtime.recoverFromTrap();
      throw new Error(`compile: internal error: ${trap}`);
    }
    if (outcome === ABI.RUN_FAILED) throw new Error(runtime.errorMessage());
    return outcome;
  }

  /** Once it is done: assigns the variables, and gives the function's result. */
  commit(): unknown {
    const { trace } = this.program;
    const made = new Map<Operand, Tensor>();
    try {
      for (const operand of trace.results.values()) made.set(operand, this.tensorOf(operand));
      for (const operand of trace.assigned.values()) made.set(operand, this.tensorOf(operand));
    } catch (error) {
      for (const tensor of made.values()) tensor.dispose();
      throw error;
    }
    for (const [variable, operand] of trace.assigned) {
      variable.assign(made.get(operand)!);
      made.get(operand)!.dispose();
    }
    for (const optimizer of trace.steppedOptimizers)
      (optimizer as unknown as { incrementIterations(): void }).incrementIterations();
    return mapTensors(
      trace.result,
      (tensor) => made.get(trace.results.get(tensor)!) ?? this.args[trace.args.indexOf(tensor)] ?? tensor,
    );
  }

  end(): void {
    const { backend } = this.program.trace;
    if (this.address) backend.runtime.exports.run_destroy(this.address);
    for (const storage of this.storages) if (storage) backend.letGo(storage);
    this.program.letGo();
  }

  private start(): void {
    const { backend } = this.program.trace;
    const { runtime } = backend;
    this.address = runtime.exports.run_create(this.program.address) >>> 0;
    if (!this.address) throw new Error('compile: out of memory: could not start the program');
    const data = runtime.ints[this.address / 4 + ABI.RUN_DATA] >>> 2;
    this.storages.forEach((storage, i) => storage && (runtime.ints[data + i] = backend.readableAddress(storage)));
  }

  private tensorOf({ value, shape, dtype }: Operand): Tensor {
    return engine().makeTensorFromDataId(this.dataIdOf(value!), shape, dtype, this.program.trace.backend);
  }

  /** Counted once more. */
  private dataIdOf(value: Value): object {
    const { backend } = this.program.trace;
    const index = this.program.numbers.get(value)!;
    const dataId = this.dataIds[index];
    if (dataId && backend.find(dataId)) {
      backend.incRef(dataId);
      return dataId;
    }
    const storage = this.storages[index];
    if (storage) return (this.dataIds[index] = backend.copy(storage));
    const { ints } = backend.runtime;
    const block = (ints[this.address / 4 + ABI.RUN_BLOCKS] >>> 2) + index;
    this.dataIds[index] = backend.adopt(ints[block] >>> 0, undefined, value.dtype, value.size);
    ints[block] = 0;
    return this.dataIds[index];
  }
}
