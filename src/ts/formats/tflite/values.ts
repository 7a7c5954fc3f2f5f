// Numbers the values of one subgraph: the file's tensors keep their indices, and other forms of them follow.
import { tidy, type Tensor } from '@tensorflow/tfjs-core';
import type { GraphNode, Value } from '../../graph/nodes';
import { AS_STORED, type Constants, type Form } from './constants';
import type { FileGraph, FileNode, FileTensor } from './file';
import { spoiled } from './table';

export class Values {
  readonly constants = new Map<number, Value>();
  readonly nodes: GraphNode[] = [];
  /** The node that makes each tensor. An input of the subgraph has an entry without one. */
  private readonly makers = new Map<FileTensor, FileNode | undefined>();
  private readonly numbers = new Map<Form, Map<string, number>>();
  private nextNumber: number;

  constructor(
    { tensors, inputs, nodes }: FileGraph,
    private readonly maker: Constants,
  ) {
    this.nextNumber = tensors.length;
    const add = (tensor: FileTensor, node?: FileNode): void => {
      if (this.makers.has(tensor)) throw spoiled(`tensor ${tensor.index} has two sources`);
      this.makers.set(tensor, node);
    };
    for (const input of inputs) add(input);
    for (const node of nodes) for (const output of node.outputs) add(output, node);
  }

  newNumber(): number {
    return this.nextNumber++;
  }

  /** The stored constant that a tensor equals, if any. Decoding one does the work of DEQUANTIZE and DENSIFY. */
  constantBehind(tensor: FileTensor): FileTensor | undefined {
    for (const name of ['DEQUANTIZE', 'DENSIFY']) {
      const node = this.makers.get(tensor);
      if (node?.name === name && !node.isCustom && node.inputs[0]?.dtype === tensor.dtype) tensor = node.inputs[0]!;
    }
    return this.makers.has(tensor) || tensor.isState ? undefined : tensor;
  }

  numberOf(tensor: FileTensor): number {
    return this.constantBehind(tensor) ? this.numberOfForm(AS_STORED, [tensor]) : tensor.index;
  }

  numberOfForm(form: Form, tensors: FileTensor[]): number {
    const sources = tensors.map((tensor) => this.constantBehind(tensor));
    const key = tensors.map((tensor, i) => (sources[i] ?? tensor).index).join();
    const known = this.numbers.get(form) ?? new Map<string, number>();
    this.numbers.set(form, known);
    if (known.has(key)) return known.get(key)!;
    const number = this.newNumber();
    known.set(key, number);
    if (sources.every((source) => source !== undefined)) {
      this.constants.set(number, this.maker.make(form, sources));
    } else {
      const inputs = tensors.map((tensor) => this.numberOf(tensor));
      this.nodes.push(stepNode('a change of layout', inputs, number, form));
    }
    return number;
  }
}

/** A node that is no operator of the file. */
export function stepNode(op: string, inputs: number[], output: number, step: Form): GraphNode {
  return { op, inputs, outputs: [output], run: (values) => [tidy(() => step(...(values as Tensor[])))] };
}
