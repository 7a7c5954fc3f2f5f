// A trace as a program in the heap. src/cc/program optimises and replays it.
import { util, type DataType, type Optimizer, type Tensor, type Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { KERNELS } from '../backend/build_info';
import * as record from '../backend/record';
import type { Runtime } from '../backend/runtime';
import type { Guards } from './guards';
import type { Holding } from './holding';
import type { Log } from './log';
import type { Result, Trace } from './trace';
import type { Call, Operand, Value } from './values';

export interface ProgramFacts {
  /** The kernels that the plain function calls. */
  ops: number;
  /** What is left of them: the ops, and runs of ops, that each go over their data once. */
  passes: number;
  /** The most that a replay's intermediates and results take at once, without the kernels' scratch. */
  peakBytes: number;
  /** What the program holds of uploads, and of results of constants alone. Other programs may share it. */
  constantBytes: number;
  /** How often each optimisation applied. */
  optimizations: Record<string, number>;
  /** How many products and convolutions take each method. */
  methods: Record<string, number>;
}

/** A value that a replay gets from outside. `number` is its place in C's tables. */
export type Input = Pick<Value, 'source' | 'supply' | 'held' | 'dtype' | 'size'> & { number: number };

/** A tensor that a replay gives or assigns. It has no number if it is a string that is only passed on. */
export interface Output extends Omit<Result, 'value'> {
  number: number | undefined;
  dtype: DataType;
}

export const NO_MEMORY = 'there is no memory for its program';

function ensure(answer: number): number {
  if (!answer) throw new Error(NO_MEMORY);
  return answer;
}

/** Returns the address of each value in C. They are numbered in their order. */
function addValues({ backend, computation, results, assigned }: Trace, program: number): Map<unknown, number> {
  const taken = new Set([...results.values(), ...assigned.values()].map(({ value }) => value));
  const addresses = new Map<unknown, number>();
  for (const value of computation.values) {
    const { dtype, size, isConstant, source, held } = value;
    const constant = isConstant && typeof source === 'object' ? backend.find(source.dataId) : held;
    // A cast on another backend can leave a buffer of another dtype, on which a program does not run.
    const data = constant?.dtype === dtype ? constant.address : 0;
    const { exports } = backend.runtime;
    addresses.set(value, ensure(exports.program_value(program, record.dtypeBit(dtype), size, data, taken.has(value))));
  }
  return addresses;
}

function addCall(runtime: Runtime, program: number, call: Call, addresses: Map<unknown, number>): void {
  const { kernel, inputs, outputs, attrs } = call;
  const operands = [...inputs, ...outputs];
  const names = KERNELS[kernel].attrs;
  const start = ensure(runtime.exports.block_allocate(record.recordBytes(operands.length, names, attrs))) >>> 0;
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
  const added = runtime.exports.program_call(program, kernel, start, inputs.length, outputs.length);
  runtime.exports.block_release(start);
  ensure(added);
}

function readTally(runtime: Runtime, first: number): Record<string, number> {
  const { ints } = runtime;
  const counts: Record<string, number> = {};
  for (let at = first >>> 2; at; at = ints[at + ABI.TALLY_NEXT] >>> 2) {
    counts[runtime.textAt(ints[at + ABI.TALLY_NAME] >>> 0)] = ints[at + ABI.TALLY_COUNT];
  }
  return counts;
}

function readFacts({ backend: { runtime }, holding, kernelCalls, computation }: Trace): ProgramFacts {
  const at = holding.address / 4;
  return {
    ops: kernelCalls,
    passes: runtime.ints[at + ABI.PROGRAM_PASSES],
    peakBytes: runtime.floats[at + ABI.PROGRAM_PEAK_BYTES],
    constantBytes: computation.constantBytes,
    optimizations: readTally(runtime, runtime.ints[at + ABI.PROGRAM_OPTIMIZATIONS]),
    methods: readTally(runtime, runtime.ints[at + ABI.PROGRAM_METHODS]),
  };
}

function build(trace: Trace, options: number): void {
  const { backend, holding, computation } = trace;
  const { runtime } = backend;
  holding.beginUse();
  try {
    holding.address = ensure(runtime.exports.program_create(options)) >>> 0;
    const addresses = addValues(trace, holding.address);
    for (const call of computation.calls) addCall(runtime, holding.address, call, addresses);
    ensure(runtime.exports.program_optimize(holding.address));
  } finally {
    holding.endUse();
  }
}

/** It keeps nothing of the trace that leads to the backend, apart from the holding. */
export class Program {
  readonly holding: Holding;
  readonly guards: Guards;
  readonly log: Log;
  readonly inputs: Input[] = [];
  /** The function's result, and what stands for each tensor in it. */
  readonly result: unknown;
  readonly results: Map<Tensor, Output>;
  readonly assigned: Map<Variable, Output>;
  readonly optimizers: Set<Optimizer>;
  readonly steppedOptimizers: Optimizer[];
  readonly drawCount: number;
  readonly facts: ProgramFacts;
  /** About what it takes, without its constants. */
  readonly bytes: number;
  private readonly keptArgs: [index: number, isKept: boolean][];

  /** Takes over the trace's holding, which must not have been freed. Throws when memory runs out. */
  constructor(trace: Trace, options: number) {
    build(trace, options);
    const numbers = new Map<Value | undefined, number>();
    for (const value of trace.computation.values) {
      const { source, supply, held, dtype, size } = value;
      if (source !== undefined || supply || held)
        this.inputs.push({ number: numbers.size, source, supply, held, dtype, size });
      numbers.set(value, numbers.size);
    }
    const outputsOf = <Key>(operands: Map<Key, Operand>): Map<Key, Output> =>
      new Map(
        [...operands].map(([key, { value, ...rest }]) => [key, { isKept: false, ...rest, number: numbers.get(value) }]),
      );

    this.holding = trace.holding;
    this.guards = trace.guards;
    this.log = trace.log;
    this.result = trace.result;
    this.results = outputsOf(trace.results);
    this.assigned = outputsOf(trace.assigned);
    this.optimizers = trace.optimizers;
    this.steppedOptimizers = trace.steppedOptimizers;
    this.drawCount = trace.drawCount;
    this.keptArgs = [...trace.keptArgs];
    this.facts = readFacts(trace);
    this.bytes = trace.backend.runtime.floats[this.holding.address / 4 + ABI.PROGRAM_BYTES] + this.log.bytes;
  }

  standsFor(backend: BackendWasm): boolean {
    return this.holding.isIn(backend) && this.guards.hold(backend);
  }

  passesOnAlike(args: Tensor[]): boolean {
    return this.keptArgs.every(([index, isKept]) => args[index].kept === isKept);
  }
}
