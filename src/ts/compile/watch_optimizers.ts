// Tells a trace what a function does with optimizers. The learning rate of tfjs's own becomes an input of the program,
// all other fields are guarded, and an optimizer that cannot be watched keeps the function plain.
import * as core from '@tensorflow/tfjs-core';
import type { Optimizer, Tensor } from '@tensorflow/tfjs-core';
import type { Patches } from './patches';
import type { Trace } from './trace';
import type { Value } from './values';

/** The fields that hold a rate: as a number, and for SGD and momentum as a tensor. */
type Rates = { learningRate: unknown; c: Tensor };

const BUILT_IN = ['Adadelta', 'Adagrad', 'Adam', 'Adamax', 'Momentum', 'RMSProp', 'SGD'];
/** The fields that are watched one by one. */
const WATCHED = ['c', 'iterations_', 'learningRate'];
/** Stands for the rate on its way through a built-in optimizer, which only uploads it, or its negative. */
const RATE_MARK = Math.fround(1.2345678e-37);

/** The prototypes of Optimizer and of its built-in subclasses, for each copy of tfjs-core that is known. */
const bases = new Set<object>();
const builtIns = new Set<object>();

export function learnOptimizersOf(module: object): void {
  const prototypeOf = (name: string): object | undefined => Reflect.get(module, name)?.prototype;
  if (prototypeOf('Optimizer')) bases.add(prototypeOf('Optimizer')!);
  for (const prototype of BUILT_IN.map((name) => prototypeOf(`${name}Optimizer`)))
    if (prototype) builtIns.add(prototype);
}

export function learnClassOf(optimizer: object): void {
  for (let owner = optimizer; owner; owner = Object.getPrototypeOf(owner)) {
    if (Object.getOwnPropertyDescriptor(owner, 'incrementIterations')) bases.add(owner);
  }
}

learnOptimizersOf(core);

// A program keeps the closures of these three. Made in a method, they would keep the trace and its backend alive.

function tieField({ guards }: Trace, optimizer: object, name: string, value: unknown): void {
  guards.add(() => Reflect.get(optimizer, name) === value);
}

/** Gives a stand-in for the tensor. */
function followRateTensor(trace: Trace, optimizer: object, tensor: Tensor): Tensor {
  const rates = optimizer as Rates;
  trace.guards.add(() => !rates.c.isDisposed);
  return trace.askAnew(() => rates.c, tensor);
}

/** Gives the values of the rate and of its negative. */
function followRate(trace: Trace, optimizer: object): Value[] {
  const rates = optimizer as Rates;
  trace.guards.add(() => typeof rates.learningRate === 'number');
  return [
    trace.addSupplied('float32', 1, () => Float32Array.of(rates.learningRate as number)),
    trace.addSupplied('float32', 1, () => Float32Array.of(-(rates.learningRate as number))),
  ];
}

export class OptimizerWatch {
  /** The optimizer whose built-in `applyGradients` is running. */
  private applying: Optimizer | undefined;
  /** How many methods of known optimizers are running. */
  private depth = 0;
  /** The lookups of variables by name, which every optimizer makes, that no known one accounts for. */
  private strayLookups = 0;
  /** How many of those `variableGrads` makes: one for each variable. */
  private expectedLookups = 0;
  /** What the last RATE_MARK stands for. */
  private markedRate = 0;
  private readonly rates = new Map<Optimizer, Value[]>();

  /** An earlier trace used the optimizers `known`, so that this one sees what happens to them before their step too. */
  constructor(
    private readonly trace: Trace,
    private readonly patches: Patches,
    known: Iterable<Optimizer>,
  ) {
    for (const optimizer of known) this.watch(optimizer);
    for (const base of bases) this.watchClass(base);
    for (const prototype of builtIns) {
      patches.wrap(prototype, 'applyGradients', (proceed, _, optimizer) => this.inside(optimizer, proceed, true));
    }
    patches.wrap(core.engine(), 'makeTensor', (proceed, args) => {
      if (this.applying && args[0].length === 1 && Math.abs(args[0][0]) === RATE_MARK)
        args[0] = this.uploadRate(args[0][0]);
      return proceed();
    });
    this.watchLookups();
  }

  checkLookups(): void {
    if (this.strayLookups <= this.expectedLookups) return;
    this.trace.refuse(
      'it looks up variables as an optimizer does, but through none that can be watched. ' +
        'If that comes from another copy of tfjs-core, pass that copy to compileTraining',
    );
  }

  private watchClass(base: object): void {
    const { patches, trace } = this;
    for (const name of ['minimize', 'computeGradients'])
      patches.wrap(base, name, (proceed, _, optimizer) => this.inside(optimizer, proceed, false));
    let isCounting = false;
    patches.wrap(base, 'incrementIterations', (proceed, _, optimizer) => {
      this.strayLookups = this.expectedLookups = 0;
      this.watch(optimizer);
      trace.steppedOptimizers.push(optimizer);
      trace.log.add("an optimizer's step", optimizer);
      isCounting = true;
      proceed();
      isCounting = false;
    });
    patches.redefine(base, 'iterations', ({ get }) => ({
      get(): number {
        if (!isCounting) trace.refuse("it reads an optimizer's iterations");
        return get!.call(this);
      },
    }));
  }

  private watchLookups(): void {
    const { state } = core.engine();
    const counting = new Proxy(state.registeredVariables, {
      get: (variables, name) => (this.depth === 0 && this.strayLookups++, Reflect.get(variables, name)),
      ownKeys: (variables) => {
        this.checkLookups();
        if (this.depth === 0) [this.strayLookups, this.expectedLookups] = [0, Object.keys(variables).length];
        return Reflect.ownKeys(variables);
      },
    });
    this.patches.replace(state, 'registeredVariables', counting);
  }

  private inside(optimizer: Optimizer, method: () => unknown, isApplying: boolean): unknown {
    this.checkLookups();
    this.watch(optimizer);
    const { applying } = this;
    this.applying = isApplying ? optimizer : undefined;
    this.depth++;
    try {
      return method();
    } finally {
      this.depth--;
      this.applying = applying;
    }
  }

  private watch(optimizer: Optimizer): void {
    if (this.trace.optimizers.has(optimizer)) return;
    this.trace.optimizers.add(optimizer);
    this.trace.guardFields(optimizer, (owner, name) =>
      owner === optimizer && WATCHED.includes(name) ? 'ignored' : undefined,
    );
    this.watchRate(optimizer, 'learningRate', (rate) => {
      this.markedRate = rate as number;
      return typeof rate === 'number' && RATE_MARK;
    });
    let standIn: Tensor | undefined;
    this.watchRate(optimizer, 'c', (rate) => (standIn ||= followRateTensor(this.trace, optimizer, rate as Tensor)));
  }

  /** A built-in step gets `standInFor(rate)`, if there is one. Any other use of the field ties the program to its value. */
  private watchRate(optimizer: Optimizer, name: keyof Rates, standInFor: (rate: unknown) => unknown): void {
    const { trace } = this;
    const tie = (rate: unknown): unknown => (tieField(trace, optimizer, name, rate), rate);
    this.patches.redefine(optimizer, name, (field) => ({
      get: (): unknown => {
        const rate = field.get ? field.get.call(optimizer) : field.value;
        return (this.applying === optimizer && standInFor(rate)) || tie(rate);
      },
      set: (rate): void => {
        if (rate !== field.value) trace.refuse("it changes an optimizer's learning rate");
        if (field.set) field.set.call(optimizer, rate);
        else field.value = tie(rate);
      },
    }));
  }

  /** Gives the contents that `mark` stands for. */
  private uploadRate(mark: number): Float32Array {
    const optimizer = this.applying!;
    if (!this.rates.has(optimizer)) this.rates.set(optimizer, followRate(this.trace, optimizer));
    this.trace.nextUpload = this.rates.get(optimizer)![mark > 0 ? 0 : 1];
    return Float32Array.of(Math.sign(mark) * this.markedRate);
  }
}
