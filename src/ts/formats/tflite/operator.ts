// How an operator is defined.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Graph, GraphNode } from '../../graph/nodes';
import type { Form } from './constants';
import type { FusedActivation } from './endings';
import type { FileNode, FileTensor } from './file';
import type { Fields, Options } from './options';
import type { State } from './state';

/** It runs in a tidy. An input that the file leaves out is undefined. */
export type Run = (inputs: Tensor[]) => Tensor | Tensor[];

/** One use of an operator in a file. */
export interface Site<F extends Fields = Fields> {
  options: Options<F>;
  inputs: FileTensor[];
  outputs: FileTensor[];
  /** The part of the activation that is left to an operator which `fuses`. */
  activation: FusedActivation;
  state: State;
  customOptions(): Uint8Array;
  subgraph(index: number): Graph;
  /** Fails the load, once the rest of the file is checked. `what` completes "OPERATOR with ...". */
  refuse(what: string): void;
}

type Count = number | [least: number, most: number];

/** It has one of `run`, `prepare` and `control`. The option `fused_activation_function` is applied for it. */
export interface Operator<F extends Fields = Fields> extends Pick<GraphNode, 'cut' | 'readsShapesOnly' | 'hasEffects'> {
  /** Those past the least may be left out. */
  inputs: Count;
  /** 1 by default. */
  outputs?: Count;
  options?: F;
  /** What it gets, in place of the file's inputs as they are: each an input's position, or a form of some inputs. */
  operands?: (number | [Form, ...positions: number[]])[];
  /** Its kernel applies `site.activation`. */
  fuses?: boolean;
  /** No result lies outside the range of its inputs' values. */
  keepsRange?: boolean;
  /** Its results lie within the range of their quantised type. */
  clampsItself?: boolean;
  /** It works on the integers of quantised tensors, and not on the real numbers. */
  takesIntegers?: boolean;
  /** The first that suits a node serves it. */
  variants?: Variant[];
  /** The position of the weights that `variants` are offered. 1 by default. */
  weightsInput?: number;
  run?(inputs: Tensor[], options: Options<F>): Tensor | Tensor[];
  /** The message of an error counts as a refusal. */
  prepare?(site: Site<F>): Run;
  /** For one that has subgraphs, or values that are not tensors. */
  control?(site: Site<F>): Pick<GraphNode, 'run' | 'hasEffects'>;
}

/** Another way to run a node whose weights equal the stored constant `weights`, or undefined if it does not suit. */
export type Variant = (node: FileNode, weights: FileTensor) => Pick<Operator, 'operands' | 'prepare'> | undefined;

export type Operators = Record<string, Operator>;

export const ANY_NUMBER: Count = [0, Infinity];
export const ONE_OR_MORE: Count = [1, Infinity];

/** Gives the options their types. */
export const define = <F extends Fields>(operator: Operator<F>): Operator => operator as unknown as Operator;
