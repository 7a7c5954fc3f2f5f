// What must still hold for a trace to stand for its function.
import { engine, env, getGradient, type KernelConfig, type Tensor, type Variable } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from '../backend/backend';
import { tfGlobal } from '../backend/tf_globals';
import { Snapshot, type FieldRule } from './snapshot';

/** It gets the backend, since a guard that held on to it would keep its heap alive. */
type Check = (backend: BackendWasm) => boolean;

/** `tf.disposeVariables` sets no `isDisposed`. */
export const isLiveVariable = (variable: Variable): boolean =>
  engine().state.registeredVariables[variable.name] === variable;

export class Guards {
  private readonly checks: Check[] = [];
  private readonly snapshots: Snapshot[] = [];
  private readonly subjects = new Set<unknown>();

  hold(backend: BackendWasm): boolean {
    for (const check of this.checks) if (!check(backend)) return false;
    return this.findChangedField() === undefined;
  }

  findChangedField(): string | undefined {
    for (const snapshot of this.snapshots) {
      const name = snapshot.findChange();
      if (name !== undefined) return name;
    }
    return undefined;
  }

  add(check: Check): void {
    this.checks.push(check);
  }

  /** A captured tensor. One that counts as a constant must not have become writable. */
  addTensor(tensor: Tensor, isConstant: boolean): void {
    this.add((backend) => !tensor.isDisposed && !(isConstant && backend.find(tensor.dataId)?.exposed));
  }

  addVariable(variable: Variable): void {
    const { trainable } = variable;
    this.add(() => isLiveVariable(variable) && variable.trainable === trainable);
  }

  /** A block that the application may have too, as part of a traced call's result. */
  addConstant(storage: Storage): void {
    if (this.isNew(storage)) this.add(() => !storage.exposed);
  }

  addKernel(config: KernelConfig): void {
    if (!this.isNew(config)) return;
    const [kernels, key] = [tfGlobal('kernelRegistry')!, `wasm_${config.kernelName}`];
    const { kernelFunc } = config;
    this.add(() => kernels.get(key)?.kernelFunc === kernelFunc);
  }

  addGradient(kernel: string): void {
    if (!this.isNew(`gradient ${kernel}`)) return;
    const gradient = getGradient(kernel)?.gradFunc;
    this.add(() => getGradient(kernel)?.gradFunc === gradient);
  }

  addFlag(name: string, value: unknown): void {
    if (this.isNew(name)) this.add(() => env().get(name) === value);
  }

  /** False if the owner leads to more than a snapshot holds. */
  addFields(owner: object, rule: FieldRule): boolean {
    if (this.isNew(owner)) this.snapshots.push(new Snapshot(owner, rule));
    return this.snapshots.every(({ isWhole }) => isWhole);
  }

  private isNew(subject: unknown): boolean {
    return !this.subjects.has(subject) && Boolean(this.subjects.add(subject));
  }
}
