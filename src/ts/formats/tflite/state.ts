// What a model remembers from call to call: its variables, and which of its initialisers have run.
import { tidy, zeros, zerosLike, type Variable } from '@tensorflow/tfjs-core';
import type { Graph } from '../../graph/nodes';
import type { Constants } from './constants';
import type { FileTensor } from './file';

/** The value of a VAR_HANDLE. */
export class Resource {
  variable?: Variable;

  constructor(readonly name: string) {}
}

export class State {
  readonly initialized = new Set<Graph>();
  private readonly variables = new Map<FileTensor | Resource, Variable>();
  private readonly resourcesByName = new Map<string, Resource>();
  private readonly resourcesByHandle = new Map<FileTensor, Resource>();

  constructor(private readonly constants: Constants) {}

  /** The owner's variable, which has the tensor's shape and dtype and starts as zeros. */
  variableFor(tensor: FileTensor, owner: FileTensor | Resource = tensor): Variable {
    if (!this.variables.has(owner)) {
      this.constants.allow(tensor.shape);
      const variable = this.constants.weights.variable(() => zeros(tensor.shape, tensor.dtype));
      this.variables.set(owner, variable);
    }
    return this.variables.get(owner)!;
  }

  /** Handles of one name, in any subgraph, are one resource. */
  open(handle: FileTensor, container: string, name: string): Resource {
    const key = JSON.stringify([container, name]);
    const resource = this.resourcesByName.get(key) ?? new Resource(name);
    this.resourcesByName.set(key, resource);
    this.resourcesByHandle.set(handle, resource);
    return resource;
  }

  /** A handle does not tell its variable's shape, so the first value that is read or assigned through it does. */
  declare(handle: FileTensor, value: FileTensor): void {
    const resource = this.resourcesByHandle.get(handle);
    if (resource) resource.variable = this.variableFor(value, resource);
  }

  reset(): void {
    this.initialized.clear();
    for (const variable of this.variables.values()) tidy(() => variable.assign(zerosLike(variable)));
  }
}
