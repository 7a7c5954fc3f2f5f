// The model that both loaders give. docs/model-files.md tells how it is used.
import { ready, type DataType, type InferenceModel, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs-core';
import type { ModelExplanation } from '../graph/explain';
import type { Graph } from '../graph/nodes';
import type { GraphRunner } from '../graph/runner';
import { services } from './services';
import { readSource, type LoadOptions, type LocalFiles, type ModelFile, type ModelSource } from './source';
import { Weights } from './weights';

export interface TensorDescription {
  name: string;
  /** With -1 for an open axis. Undefined if the file does not tell the rank. */
  shape?: number[];
  dtype: DataType;
  /** Of a quantised tensor, which holds integers: each stands for (integer - zeroPoint) * scale. */
  scale?: number;
  zeroPoint?: number;
}

export type ModelInputs = Tensor | Tensor[] | NamedTensorMap;

/** @internal What a format makes of a file. The graph's inputs and outputs are plain tensors, in the order of these. */
export interface Definition {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
  graph: Graph;
  /** Gives the variables their first values again. */
  resetStates?(): void;
}

const isTensor = (value: unknown): value is Tensor => typeof (value as Tensor | null)?.dataSync === 'function';
const namesOf = (descriptions: TensorDescription[]): string => descriptions.map(({ name }) => `'${name}'`).join(', ');

function checkInput(method: string, tensor: unknown, { name, shape, dtype }: TensorDescription): Tensor {
  let fault: string | undefined;
  if (!isTensor(tensor)) fault = tensor == null ? 'is missing' : 'is not a tensor';
  else if (tensor.isDisposed) fault = 'is disposed';
  else if (tensor.dtype !== dtype) fault = `has dtype ${tensor.dtype}`;
  else if (shape && (tensor.rank !== shape.length || shape.some((n, axis) => n >= 0 && n !== tensor.shape[axis])))
    fault = `has shape [${tensor.shape}]`;
  if (!fault) return tensor as Tensor;
  throw new Error(`${method}: the input '${name}' ${fault}. It needs ${dtype}${shape ? ` of shape [${shape}]` : ''}.`);
}

export class FileModel implements InferenceModel {
  /** In the file's order. */
  readonly inputs: TensorDescription[];
  readonly outputs: TensorDescription[];
  /** By the indices of the outputs that they compute. */
  private readonly runners = new Map<string, GraphRunner>();
  private lastRunner: GraphRunner;
  private isDisposed = false;

  /** @internal */
  constructor(
    /** @internal */ private readonly definition: Definition,
    private readonly weights: Weights,
  ) {
    this.inputs = definition.inputs;
    this.outputs = definition.outputs;
    this.lastRunner = this.runnerFor('load', undefined);
  }

  /** The only output, or an object of all outputs by name. */
  predict(inputs: ModelInputs): Tensor | NamedTensorMap {
    return this.byName(this.runnerFor('predict', undefined).run(this.listOf('predict', inputs)) as Tensor[]);
  }

  /** The same, while the event loop keeps running. */
  async predictAsync(inputs: ModelInputs): Promise<Tensor | NamedTensorMap> {
    const runner = this.runnerFor('predictAsync', undefined);
    return this.byName((await runner.runAsync(this.listOf('predictAsync', inputs))) as Tensor[]);
  }

  /** The outputs of these names, or all: one tensor, or a list of several. */
  execute(inputs: ModelInputs, outputs?: string | string[]): Tensor | Tensor[] {
    const results = this.runnerFor('execute', outputs).run(this.listOf('execute', inputs)) as Tensor[];
    return results.length === 1 ? results[0] : results;
  }

  /** The same, while the event loop keeps running. */
  async executeAsync(inputs: ModelInputs, outputs?: string | string[]): Promise<Tensor | Tensor[]> {
    const runner = this.runnerFor('executeAsync', outputs);
    const results = (await runner.runAsync(this.listOf('executeAsync', inputs))) as Tensor[];
    return results.length === 1 ? results[0] : results;
  }

  /** Gives the variables and recurrent states of a stateful model their first values again. */
  resetStates(): void {
    this.checkNotDisposed('resetStates');
    this.definition.resetStates?.();
  }

  /** What became of the last call. `explainModel` gives the same. */
  explain(): ModelExplanation {
    return this.lastRunner.explain();
  }

  /** Calls that are under way finish first. */
  dispose(): void {
    if (this.isDisposed) return;
    this.isDisposed = true;
    let busy = this.runners.size;
    for (const runner of this.runners.values()) runner.dispose(() => --busy === 0 && this.weights.dispose());
  }

  private checkNotDisposed(method: string): void {
    if (this.isDisposed) throw new Error(`${method}: the model is disposed`);
  }

  private runnerFor(method: string, names: string | string[] | undefined): GraphRunner {
    this.checkNotDisposed(method);
    const indexOf = (name: string): number => {
      const index = this.outputs.findIndex((output) => output.name === name);
      if (index >= 0) return index;
      throw new Error(`${method}: the model has no output '${name}', but only ${namesOf(this.outputs)}`);
    };
    const indices = names == null || names.length === 0 ? [...this.outputs.keys()] : [names].flat().map(indexOf);
    const key = indices.join();
    if (!this.runners.has(key)) {
      const { graph } = this.definition;
      this.runners.set(key, new (services().GraphRunner)({ ...graph, outputs: indices.map((i) => graph.outputs[i]) }));
    }
    return (this.lastRunner = this.runners.get(key)!);
  }

  private listOf(method: string, inputs: ModelInputs): Tensor[] {
    let given: unknown[];
    if (isTensor(inputs) || Array.isArray(inputs) || ArrayBuffer.isView(inputs) || inputs == null) {
      given = [inputs ?? []].flat();
      if (given.length > this.inputs.length) {
        throw new Error(`${method}: got ${given.length} inputs, but the model has only ${namesOf(this.inputs)}`);
      }
    } else {
      const byName = new Map(Object.entries(inputs));
      given = this.inputs.map(({ name }) => byName.get(name));
      const unknown = [...byName.keys()].find((key) => !this.inputs.some(({ name }) => name === key));
      if (unknown !== undefined) {
        throw new Error(`${method}: the model has no input '${unknown}', but only ${namesOf(this.inputs)}`);
      }
    }
    return this.inputs.map((description, i) => checkInput(method, given[i], description));
  }

  private byName(results: Tensor[]): Tensor | NamedTensorMap {
    if (results.length === 1) return results[0];
    return Object.fromEntries(this.outputs.map(({ name }, i) => [name, results[i]]));
  }
}

/** @internal Any failure becomes a plain `Error` that starts with the loader's name, and leaves no tensor behind. */
export async function loadModel(
  loader: string,
  source: ModelSource,
  files: LocalFiles | undefined,
  onProgress: LoadOptions['onProgress'],
  define: (file: ModelFile, weights: Weights) => Definition | Promise<Definition>,
): Promise<FileModel> {
  const weights = new Weights();
  try {
    const [file] = await Promise.all([readSource(source, files, onProgress), ready()]);
    services();
    const model = new FileModel(await define(file, weights), weights);
    onProgress?.(1);
    return model;
  } catch (error) {
    weights.dispose();
    throw new Error(`${loader}: ${(error as Error).message}`, { cause: error });
  }
}
