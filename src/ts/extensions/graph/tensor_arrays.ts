// The nodes of tensor arrays, in which the loops of TensorFlow 1 collect their results. An array changes in place. Its
// nodes are ordered by a "flow", whose value means nothing, so the handle serves as that too.
import type { NodeCall, Resource } from './converter';
import { commonShape, concatItems, expectDtype, expectIndex, expectItem, hold, merge, scatterItems } from './items';
import { splitItems, stackItems, withState, type Item, type ItemType } from './items';
import { int, numberOf, numbersOf, tf, zeros, type Attrs, type Family, type PartialShape, type Tensor } from './node';

class TensorArray implements Resource {
  readonly handle = tf.keep(tf.scalar(0));
  readonly id = this.handle.id;
  readonly type: ItemType;
  isClosed = false;
  private readonly items = new Map<number, Tensor>();
  private readonly readIndices = new Set<number>();

  constructor(
    public length: number,
    readonly attrs: Attrs,
  ) {
    this.type = { dtype: attrs.dtype!, shape: attrs.element_shape };
  }

  /** Records what a node knows of the items' shape. */
  narrow(shape: PartialShape): void {
    this.type.shape = merge(this.type.shape, shape);
  }

  write(changes: [number, Tensor][]): Tensor {
    for (const [index, item] of changes) {
      if (this.attrs.dynamic_size) this.length = Math.max(this.length, index + 1);
      expectIndex(index, this.length);
      expectItem(this.type, item);
      if (this.readIndices.has(index)) throw new Error(`item ${index} has been read already`);
      if (this.items.has(index)) throw new Error(`item ${index} has been written already`);
      if (this.attrs.identical_element_shapes) this.narrow(item.shape);
      this.items.set(index, hold(item));
    }
    return this.handle;
  }

  /** Gives a clone, or zeros for an item that was never written. */
  read(index: number): Tensor {
    expectIndex(index, this.length);
    const clears = this.attrs.clear_after_read ?? true;
    if (clears && this.readIndices.has(index)) throw new Error(`item ${index} is read twice, despite clear_after_read`);
    const item: Item = this.items.get(index);
    const result = item ? tf.clone(item) : zeros(commonShape([this.type.shape]), this.type.dtype);
    this.readIndices.add(index);
    if (clears) item?.dispose();
    return result;
  }

  close(): void {
    for (const item of this.items.values()) item.dispose();
    this.isClosed = true;
  }

  clearAndClose(): void {
    this.close();
    this.handle.dispose();
  }
}

function arrayOf(handle: Tensor, { attrs, context }: NodeCall): TensorArray {
  const array = context.getTensorArray(handle.id);
  if (!(array instanceof TensorArray) || array.isClosed) throw new Error('the input is not an open tensor array');
  expectDtype(array.type, (attrs as Attrs).dtype);
  return array;
}

export const tensorArrayNodes = (): Family =>
  withState({
    TensorArrayCloseV3([handle], _, call) {
      arrayOf(handle, call).close();
      return handle;
    },
    TensorArrayConcatV3: {
      attrs: ['element_shape_except0'],
      outputs: ['value', 'lengths'],
      execute([handle], { element_shape_except0: rowShape }, call) {
        const array = arrayOf(handle, call);
        const items = Array.from({ length: array.length }, (_, index) => array.read(index));
        return concatItems(items, { dtype: array.type.dtype, shape: rowShape && [-1, ...rowShape] });
      },
    },
    TensorArrayGatherV3: {
      attrs: ['element_shape'],
      execute([handle, indices], attrs, call) {
        const array = arrayOf(handle, call);
        array.narrow(attrs.element_shape);
        const items = numbersOf(indices).map((index) => array.read(index));
        return stackItems(items, array.type);
      },
    },
    TensorArrayReadV3: ([handle, index], _, call) => arrayOf(handle, call).read(numberOf(index, 'index')),
    TensorArrayScatterV3: ([handle, indices, value], _, call) =>
      arrayOf(handle, call).write(scatterItems(value, indices)),
    TensorArraySizeV3: ([handle], _, call) => int(arrayOf(handle, call).length),
    TensorArraySplitV3([handle, value, lengths], _, call) {
      const [array, items] = [arrayOf(handle, call), splitItems(value, lengths)];
      if (items.length < array.length) throw new Error(`there are ${items.length} lengths for ${array.length} items`);
      return array.write([...items.entries()]);
    },
    TensorArrayV3: {
      attrs: ['clear_after_read', 'dynamic_size', 'element_shape', 'identical_element_shapes'],
      outputs: ['handle', 'flow'],
      execute([size], attrs, { context }) {
        const length = numberOf(size, 'size');
        if (length < 0) throw new Error(`an array cannot have ${length} items`);
        const array = new TensorArray(length, attrs);
        context.addTensorArray(array);
        return [array.handle, array.handle];
      },
    },
    TensorArrayWriteV3: ([handle, index, value], _, call) =>
      arrayOf(handle, call).write([[numberOf(index, 'index'), value]]),
  });
