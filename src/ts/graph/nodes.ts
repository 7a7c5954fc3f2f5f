// A graph as the runner takes it, from any format: a list of nodes over numbered values.
import type { Task } from '../compile/tasks';

export type { Task };

/**
 * A tensor, a plain value, or arrays and plain objects of those. It must never change. An instance of any other class is
 * opaque: it is known by its identity, and the runner neither sees nor disposes of the tensors in it.
 *
 * All but the contents of tensors selects a stretch's program. So a plain value should follow from shapes alone.
 */
export type Value = unknown;

/** What a node that has subgraphs uses. Whatever it is given here lives until it ends, or calls `drop`. */
export interface Context {
  /** Use it with `yield*`. */
  call(graph: Graph, inputs: Value[]): Task<Value[]>;
  /** Runs ops in a tidy, between calls. */
  make<T extends Value[]>(work: () => T): T;
  /** Takes a list as `call` or `make` gave it, and ignores any other. */
  drop(values: Value[]): void;
  /** What the runner's caller passed for this call. */
  readonly state: unknown;
}

export interface GraphNode {
  /** For `explain`. */
  readonly op: string;
  /** The numbers of values. -1 is an input that is absent, or an output that is not wanted. */
  readonly inputs: number[];
  readonly outputs: number[];
  /**
   * It leaves no tensor behind but its outputs, which may be its inputs. It may read an input's values: where those
   * depend on data, the runner finds that out, and makes the node a cut.
   */
  run(inputs: Value[], context: Context): Value[] | Promise<Value[]> | Task<Value[]>;
  /** Why it must run on every call, as a loop does, or a node with state that is not a tfjs variable. */
  readonly cut?: string;
  /** Its outputs follow from its inputs' shapes. */
  readonly readsShapesOnly?: boolean;
  /** It runs even if nothing uses it, and keeps its place among the others of its kind, as an assignment must. */
  readonly hasEffects?: boolean;
}

/** A subgraph gets all that it needs as its own inputs and constants. Numbers start at 0 in each graph. */
export interface Graph {
  readonly inputs: number[];
  readonly outputs: number[];
  /** In any order. */
  readonly nodes: GraphNode[];
  /** Whoever made the graph disposes of them. */
  readonly constants: ReadonlyMap<number, Value>;
}
