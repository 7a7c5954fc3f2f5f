// The nodes between two cuts, as a compiled function. Its nodes are pure, so one trace is enough, and that trace also
// finds the nodes that must be cuts after all.
import { engine, type Tensor } from '@tensorflow/tfjs-core';
import type { BackendWasm } from '../backend/backend';
import { isVerifying, ProgramCache, verify } from '../compile/cache';
import type { Verdict } from '../compile/compile';
import type { Program } from '../compile/program';
import { Replay } from '../compile/replay';
import { forEachTensor, identityOf, isPlainObject, isTensor, Signature } from '../compile/structure';
import { Trace } from '../compile/trace';
import { backendOrObstacle, whileWatched } from '../compile/watch';
import type { Execution } from './execution';
import { graphConstants } from './ledger';
import type { GraphNode, Task, Value } from './nodes';
import type { Part } from './schedule';

/** A settled tensor up to this size may be a shape, so its values select the program. */
const MAX_SHAPE_SIZE = 16;

function identify(value: object): string | undefined {
  const isOpaque = isTensor(value) ? graphConstants.has(value) : !Array.isArray(value) && !isPlainObject(value);
  return isOpaque ? `constant ${identityOf(value)}` : undefined;
}

/** The engine reports to the trace while the task runs, and not while it pauses. */
function* watched(trace: Trace, task: Task<void>): Task<void> {
  for (let resume = (): ReturnType<typeof task.next> => task.next(); ;) {
    const step = whileWatched(trace, resume);
    if (step.done) return;
    try {
      const answer = yield step.value;
      resume = () => task.next(answer);
    } catch (error) {
      resume = () => task.throw(error);
    }
  }
}

export class Stretch {
  /** Of the last call. */
  verdict: Verdict = 'it has not been called';
  private readonly cache = new ProgramCache(1);
  private readonly settledInputs: number[];
  private readonly dyingInputs: number[];

  /** With `tracesAtOnce`, its nodes have run as parts of another stretch, which counts as its first call. */
  constructor(
    readonly part: Part,
    settled: Set<number>,
    private tracesAtOnce: boolean,
    private readonly onCut: (node: GraphNode, reason: string) => void,
  ) {
    const dying = new Set(part.dying.flat());
    this.settledInputs = part.inputs.filter((number) => settled.has(number));
    this.dyingInputs = part.inputs.filter((number) => dying.has(number));
  }

  *run(values: Value[], execution: Execution): Task<void> {
    const backend = backendOrObstacle();
    if (typeof backend === 'string') return yield* this.runPlainly(values, execution, backend);
    const inputs = this.part.inputs.map((number) => values[number]);
    const { text, tensors, stranger } = new Signature(inputs, identify);
    if (stranger) return yield* this.runPlainly(values, execution, `its inputs hold ${stranger}`);
    const shapes = this.findShapes(values, tensors);
    const contents = shapes.map((tensor) => new Uint8Array(tensor.dataSync().buffer)).join(';');
    const entry = this.cache.lookUp(text + contents, backend);
    const { program } = entry;
    if (this.tracesAtOnce) entry.calls++;
    this.tracesAtOnce = false;

    if (program && !program.passesOnAlike(tensors)) {
      yield* this.runPlainly(values, execution, 'it passes on an input, which was not kept alike when it was traced');
    } else if (program) {
      this.cache.onReplay(entry);
      this.verdict = program.facts;
      if (!isVerifying()) return yield* this.replay(program, backend, tensors, values, execution);
      const error = verify(program, yield* this.trace(new Trace(backend, tensors, true, shapes), values, execution));
      if (error) throw error;
    } else if (this.cache.wantsTrace(entry)) {
      const trace = yield* this.trace(new Trace(backend, tensors, true, shapes), values, execution);
      if (execution.mustPause()) yield;
      this.cache.learn(entry, trace);
      this.verdict = entry.program?.facts ?? entry.reason;
    } else {
      yield* this.runPlainly(values, execution, entry.reason);
    }
  }

  dispose(): void {
    this.cache.clear();
  }

  private findShapes(values: Value[], args: Tensor[]): Tensor[] {
    const shapes: Tensor[] = [];
    for (const number of this.settledInputs) {
      forEachTensor(values[number], (tensor) => {
        if (tensor.size <= MAX_SHAPE_SIZE && tensor.dtype !== 'string' && args.includes(tensor)) shapes.push(tensor);
      });
    }
    return shapes;
  }

  private runPlainly(values: Value[], execution: Execution, reason: string): Task<void> {
    this.verdict = reason;
    return execution.runPlainly(this.part, values);
  }

  private *replay(
    program: Program,
    backend: BackendWasm,
    args: Tensor[],
    values: Value[],
    execution: Execution,
  ): Task<void> {
    const replay = new Replay(program, backend, args);
    let outputs: unknown;
    try {
      replay.begin();
      if (execution.mayPause) yield* replay.advanceInBursts();
      else replay.advance(false);
      if (!replay.failure) outputs = replay.commit(args, false);
    } finally {
      replay.end();
    }
    if (replay.failure) return yield* this.runPlainly(values, execution, replay.failure);
    execution.store(values, this.part.outputs, outputs as Value[]);
    execution.discard(values, this.dyingInputs);
  }

  private *trace(trace: Trace, values: Value[], execution: Execution): Task<Trace> {
    let firstCut: string | undefined;
    const afterNode = (node: GraphNode, outputs: Value[]): void => {
      trace.checkDraws();
      forEachTensor(outputs, ({ dtype }) => dtype === 'string' && trace.refuse('it gives strings'));
      // A full heap or another backend is not the node's fault.
      if (engine().backend !== trace.backend) trace.holding.free();
      if (!trace.obstacle || !trace.holding.backend) return;
      firstCut ||= `${node.op}: ${trace.obstacle}`;
      this.onCut(node, trace.obstacle);
      trace.resumeWith(new Signature(outputs, identify).tensors);
    };
    yield* watched(trace, execution.runPlainly(this.part, values, afterNode));
    if (firstCut) trace.refuse(firstCut);
    if (!trace.obstacle)
      trace.onReturn(
        this.part.outputs.map((number) => values[number]),
        identify,
      );
    return trace;
  }
}
