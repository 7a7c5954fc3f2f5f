// A list of tensors that is a value: a change makes a new list, and the old one stays as it was.
import type { Resource } from './converter';
import { expectIndex, expectItem, hold, type Item, type ItemType } from './items';
import { tf, type Tensor } from './node';

/**
 * The root holds item 0, and its branches the odd and the even ones of the rest. A change copies one path, so it takes
 * logarithmic time however many lists share the tree.
 */
type Tree = { item?: Tensor; odd?: Tree; even?: Tree } | undefined;

const branchOf = (index: number): 'odd' | 'even' => (index % 2 ? 'odd' : 'even');
const indexInBranch = (index: number): number => (index - 1) >> 1;

function find(tree: Tree, index: number): Item {
  return tree && index > 0 ? find(tree[branchOf(index)], indexInBranch(index)) : tree?.item;
}

function replace(tree: Tree, index: number, item: Item): Tree {
  const copy = { item: tree?.item, odd: tree?.odd, even: tree?.even };
  if (index === 0) copy.item = item;
  else copy[branchOf(index)] = replace(copy[branchOf(index)], indexInBranch(index), item);
  return copy;
}

export interface ListType extends ItemType {
  /** The length at which a push is refused. */
  capacity?: number;
}

export class TensorList implements Resource {
  /** Stands for the list in the graph. The converter passes a kept tensor on without cloning it, so its id lasts. */
  readonly handle: Tensor;
  readonly id: number;
  /** The items that this list added. Later lists share them, and all lists of a call are freed together. */
  private readonly held: Tensor[] = [];

  /** Sets the items of `changes` on top of those of `tree`. */
  constructor(
    readonly type: ListType,
    readonly length: number,
    changes: [number, Tensor][] = [],
    private readonly tree?: Tree,
  ) {
    if (!(length >= 0)) throw new Error(`a list cannot have ${length} items`);
    for (const [index, item] of changes) {
      expectIndex(index, length);
      expectItem(type, item);
    }
    for (const [index, item] of changes) {
      const own = hold(item);
      this.held.push(own);
      this.tree = replace(this.tree, index, own);
    }
    this.handle = tf.keep(tf.scalar(0));
    this.id = this.handle.id;
  }

  at(index: number): Item {
    expectIndex(index, this.length);
    return find(this.tree, index);
  }

  items(): Item[] {
    return Array.from({ length: this.length }, (_, index) => find(this.tree, index));
  }

  /** The list that is cut or extended to a length, and then has these items set. */
  changed(length: number, changes?: [number, Tensor][]): TensorList {
    let { tree } = this;
    for (let index = Math.max(length, 0); index < this.length; index++) tree = replace(tree, index, undefined);
    return new TensorList(this.type, length, changes, tree);
  }

  clearAndClose(): void {
    tf.dispose([this.handle, this.held]);
  }
}
