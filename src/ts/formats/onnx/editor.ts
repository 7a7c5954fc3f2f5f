// Rewrites a graph while it is loaded. A constant reaches the heap when it is needed, and leaves when nothing uses it.
import { clone, tidy, type Tensor, type TensorContainer } from '@tensorflow/tfjs-core';
import { decodeTensor, type Weights } from '../weights';
import { isConstant, newEdge, type Body, type Edge, type Node } from './graph';
import { arranged, numberOf, orderOf, permuted, plain, tensorIn } from './layout';
import { readAttributes, type Attributes } from './operator';
import { NEWEST_OPSET, OPERATORS } from './operators';
import type { StoredTensor } from './stored';
import {
  isKnown,
  known,
  listOf,
  MAX_KNOWN,
  sameNumbers,
  saturate,
  shapeOf,
  sizeOf,
  type Known,
  type Value,
} from './values';

const viewOf = ({ bytes }: StoredTensor): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Those that shape arithmetic may use. */
function knownNumbers(stored: StoredTensor): Known | undefined {
  const { bytes, type, shape } = stored;
  const size = sizeOf(shape);
  if (size > MAX_KNOWN) return undefined;
  if (type === 'bool') return known(Array.from(bytes, Math.sign), shape, 'bool');
  if (type !== 'int32' && type !== 'int64') return undefined;
  const view = viewOf(stored);
  const long = (i: number): number => saturate(view.getUint32(8 * i, true) + view.getInt32(8 * i + 4, true) * 2 ** 32);
  return known(listOf(size, type === 'int64' ? long : (i) => view.getInt32(4 * i, true)), shape);
}

/** A computation may give back one of its constants, but each edge discards a tensor of its own. */
const unshared = (tensor: Tensor): Tensor => (tensor.kept ? clone(tensor) : tensor);

export class Editor {
  /** `budget` is how many elements folding may read, since a chain of nodes could double a constant again and again. */
  constructor(
    private readonly weights: Weights,
    private budget: number,
  ) {}

  /** Of a constant. */
  valueOf(edge: Edge): Value {
    const stored = edge.stored!;
    edge.value ||=
      knownNumbers(stored) ?? this.weights.keep(() => decodeTensor(stored.bytes, stored.type, stored.shape));
    return edge.value;
  }

  /** Undefined unless the edge is a constant. */
  shapeOf(edge: Edge | undefined): number[] | undefined {
    return edge?.value ? shapeOf(edge.value) : edge?.stored?.shape;
  }

  /** Undefined unless the edge is a constant of one element. */
  numberOf(edge: Edge | undefined): number | undefined {
    const shape = this.shapeOf(edge);
    if (!shape || sizeOf(shape) !== 1) return undefined;
    // Many of these are fused away, and so need never reach the heap.
    return edge!.stored?.type === 'float32' ? viewOf(edge!.stored).getFloat32(0, true) : numberOf(this.valueOf(edge!));
  }

  /** A new constant of float32, from others. One of those may be absent. */
  derive(sources: (Edge | undefined)[], compute: (...tensors: Tensor[]) => Tensor): Edge {
    const values = sources.map((edge) => edge && this.valueOf(edge));
    const value = this.weights.keep(() => unshared(compute(...values.map((source) => source! && plain(source)))));
    return { ...newEdge(sources.find(Boolean)!.body, 'float32'), value };
  }

  /** A new constant that `make` gives in a tidy. */
  constant(body: Body, make: () => Tensor): Edge {
    return { ...newEdge(body), value: this.weights.keep(make) };
  }

  /** Stores a constant with its axes in another order. */
  arrange(edge: Edge, order: number[]): void {
    const value = this.valueOf(edge);
    if (isKnown(value) || sameNumbers(orderOf(value), order)) return;
    edge.value = permuted(
      this.weights.keep(() => unshared(arranged(value, order))),
      order,
    );
    this.weights.discard(tensorIn(value));
  }

  /** Removes whatever that leaves unused. */
  setInputs(node: Node, inputs: Node['inputs']): void {
    const unused = this.reconnect(node, inputs);
    for (let edge = unused.pop(); edge; edge = unused.pop()) {
      const { producer, value } = edge;
      if (value && !isKnown(value)) this.weights.discard(tensorIn(value));
      if (!producer || producer.isRemoved || producer.outputs.some(({ consumers }) => consumers.size > 0)) continue;
      producer.isRemoved = true;
      for (const input of this.reconnect(producer, [])) unused.push(input);
    }
  }

  remove(node: Node): void {
    node.isRemoved = true;
    this.setInputs(node, []);
  }

  /** Makes a node one of another operator. */
  replace(node: Node, op: string, inputs: Node['inputs'], attributes: object = {}): void {
    const operator = OPERATORS.get(op)!;
    const read = readAttributes(operator.attributes ?? {}, new Map(Object.entries(attributes)), () => {});
    Object.assign(node, { op, operator, version: NEWEST_OPSET, attributes: read });
    this.setInputs(node, inputs);
  }

  /** Removes a node, whose consumers then read `by`. */
  bypass(node: Node, by: Edge): void {
    const [output] = node.outputs;
    for (const consumer of output.consumers) {
      consumer.inputs = consumer.inputs.map((edge) => (edge === output ? by : edge));
      by.consumers.add(consumer);
    }
    this.remove(node);
  }

  /** Runs a node now, if its operator allows that and its inputs are constants. */
  fold(node: Node): void {
    const { folds, run } = node.operator;
    if (!folds || !node.inputs.every((edge) => !edge || isConstant(edge))) return;
    const cost = node.inputs.reduce((sum, edge) => sum + sizeOf(this.shapeOf(edge) ?? []), 0);
    if (cost > this.budget) return;
    const inputs = node.inputs.map((edge) => edge && this.valueOf(edge)) as Value[];
    let results: Value[];
    try {
      if (folds !== true && !folds(inputs)) return;
      const own = (result: Value | undefined): Value => (isKnown(result!) ? result : unshared(plain(result!)));
      results = tidy(
        () => [run!(inputs, node.attributes as Attributes, node)].flat().map(own) as TensorContainer,
      ) as Value[];
    } catch {
      // It may lie in a branch that never runs. If it does run, it fails there.
      return;
    }
    this.budget -= cost;
    results.forEach((result, i) => {
      const edge = node.outputs[i];
      if (edge?.consumers.size) edge.value = isKnown(result) ? result : this.weights.keep(() => result as Tensor);
      else if (!isKnown(result)) (result as Tensor).dispose();
    });
    this.remove(node);
  }

  /** Gives the edges that lost their last consumer. */
  private reconnect(node: Node, inputs: Node['inputs']): Edge[] {
    const former = [...new Set(node.inputs)].filter(Boolean) as Edge[];
    for (const edge of former) edge.consumers.delete(node);
    for (const edge of inputs) edge?.consumers.add(node);
    node.inputs = inputs;
    return former.filter(({ consumers }) => consumers.size === 0);
  }
}
