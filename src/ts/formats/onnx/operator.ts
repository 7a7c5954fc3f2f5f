// What the row of an operator declares, and the checking of a node against it.
import type { Context, Task } from '../../graph/nodes';
import type { StoredType } from '../weights';
import type { Body, Edge, Node } from './graph';
import type { Value } from './values';

/** An attribute without a default. */
export interface Slot<T> {
  kind: 'number' | 'list' | 'text' | 'texts' | 'graph' | 'type';
  isRequired: boolean;
  /** Only for its type. */
  value?: [T];
}

const optional = <T>(kind: Slot<T>['kind']): Slot<T | undefined> => ({ kind, isRequired: false });
export const required = <T>(slot: Slot<T | undefined>): Slot<T> => ({ kind: slot.kind, isRequired: true });

export const NUMBER = optional<number>('number');
export const LIST = optional<number[]>('list');
export const TEXT = optional<string>('text');
export const TEXTS = optional<string[]>('texts');
/** A TypeProto, which is not read. */
export const TYPE = optional<null>('type');
export const GRAPH = required(optional<Body>('graph'));

/** A number is a default. A list has all values that are supported, with the default first. */
type AttributeSpec = number | readonly string[] | readonly number[] | Slot<unknown>;
export type AttributeSpecs = Record<string, AttributeSpec>;

export type Attributes<S = AttributeSpecs> = {
  [Name in keyof S]: S[Name] extends Slot<infer T> ? T : S[Name] extends readonly (infer Choice)[] ? Choice : number;
};

export const FLAG = [0, 1] as const;

/** Adds a node to the graph, and gives its outputs. A number among the inputs is a constant of float32. */
export type Emit = (
  operator: string | Operator,
  inputs: (Edge | number | undefined)[],
  attributes?: object,
  outputs?: number,
) => Edge[];

/** What an operator with subgraphs uses. */
export interface Flow extends Pick<Context, 'make' | 'drop'> {
  call(body: Body, inputs: Value[]): Task<Value[]>;
}

/** It has one of `run`, `expand` and `steer`. An optional input that is absent is undefined. */
export interface Operator<S = AttributeSpecs> {
  /** The first opset that it runs in, unless that is the first of its domain. */
  since?: number;
  /** How many it needs, and how many it takes. One by default. */
  inputs?: number | [least: number, most: number];
  /** The most that it has. One by default. */
  outputs?: number;
  attributes?: S;
  /** The attributes of older opsets that are inputs in newer ones, with their places. */
  formerAttributes?: Record<string, number>;
  /** Of the outputs. By default each has the type of the first input. */
  types?(node: Node, attributes: Attributes<S>): (StoredType | undefined)[];
  /** Tells what is not supported about a node, as the end of "Conv with ...". */
  refuses?(node: Node, attributes: Attributes<S>): string | false | undefined;
  /** It runs at load if its inputs are constants. So its results must not be much larger than they are. */
  folds?: boolean | ((inputs: Value[]) => boolean);
  /** For inputs that are weights: the order of axes in which it wants them. */
  layouts?: Record<number, (rank: number) => number[]>;
  /** As a GraphNode has them. */
  cut?: string;
  readsShapesOnly?: boolean;

  /** It runs in a tidy. */
  run?(inputs: Value[], attributes: Attributes<S>, node: Node): Value | (Value | undefined)[];
  /** Builds it from other operators, and gives its outputs. */
  expand?(inputs: Edge[], attributes: Attributes<S>, emit: Emit): (Edge | undefined)[];
  steer?(inputs: Value[], attributes: Attributes<S>, flow: Flow, node: Node): Task<Value[]>;
}

export type Operators = Record<string, Operator>;

/** Infers the types of a row's attributes from their specs. */
export const operator = <const S extends AttributeSpecs>(row: Operator<S>): Operator => row as unknown as Operator;

export const typed =
  (...types: StoredType[]) =>
  (): StoredType[] =>
    types;

export const typeOfInput =
  (index: number) =>
  (node: Node): (StoredType | undefined)[] => [node.inputs[index]?.type];

/** Whether anything uses an output. */
export const wants = (node: Node, output: number): boolean => Boolean(node.outputs[output]?.consumers.size);

/** Stands for a result that cannot be computed. The model is refused if anything uses it. */
export const unsupported = (what: string): Operator => ({ inputs: 0, refuses: (node) => wants(node, 0) && what });

function fits(value: unknown, kind: Slot<unknown>['kind']): boolean {
  if (Array.isArray(value)) {
    return (
      (kind === 'list' || kind === 'texts') && value.every((item) => fits(item, kind === 'list' ? 'number' : 'text'))
    );
  }
  if (value === null) return kind === 'type';
  if (typeof value === 'object') return kind === 'graph' && 'nodes' in value;
  return typeof value === (kind === 'text' ? 'string' : kind);
}

/** Fills in the defaults. `refuse` gets the end of "Conv with ..." for each attribute that is not supported. */
export function readAttributes(
  specs: AttributeSpecs,
  given: Map<string, unknown>,
  refuse: (what: string) => void,
): Record<string, unknown> {
  const names = Object.keys(specs);
  for (const name of given.keys()) if (!names.includes(name)) refuse(`the attribute ${name}`);
  const attributes: Record<string, unknown> = {};
  for (const name of names) {
    const spec = specs[name];
    const value = given.get(name);
    if (typeof spec === 'object' && 'length' in spec) {
      attributes[name] = value ?? spec[0];
      if (!(spec as unknown[]).includes(attributes[name])) refuse(`${name}=${value}`);
      continue;
    }
    const { kind, isRequired } = typeof spec === 'number' ? NUMBER : spec;
    attributes[name] = value ?? (typeof spec === 'number' ? spec : undefined);
    if (value === undefined ? isRequired : !fits(value, kind)) refuse(`no ${kind} for the attribute ${name}`);
  }
  return attributes;
}
