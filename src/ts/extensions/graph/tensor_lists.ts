// The nodes of tensor lists, in which the loops of TensorFlow 2 collect their results.
import type { NodeCall } from './converter';
import { commonShape, concatItems, expectDtype, merge, scatterItems, splitItems, stackItems } from './items';
import { unstackItems, withState, type ItemType } from './items';
import { int, numberOf, numbersOf, tf, zeros, type Attrs, type Family, type PartialShape, type Tensor } from './node';
import { TensorList } from './immutable_list';

/** The scalar -1 stands for an unknown rank. */
function shapeOf(elementShape: Tensor): PartialShape {
  const lengths = numbersOf(elementShape);
  if (elementShape.rank === 1) return lengths;
  if (elementShape.rank === 0 && lengths[0] === -1) return undefined;
  throw new Error(`element_shape must be a vector or -1, but is ${lengths}`);
}

function listOf(handle: Tensor, { attrs, context }: NodeCall): TensorList {
  const list = context.getTensorList(handle.id);
  if (!(list instanceof TensorList)) throw new Error('the input is not a list');
  expectDtype(list.type, (attrs as Attrs).element_dtype);
  return list;
}

function handleOf(list: TensorList, { context }: NodeCall): Tensor {
  context.addTensorList(list);
  return list.handle;
}

/** The list's type, with what a node that reads it knows of the shape. */
const narrowed = ({ type }: TensorList, shape: PartialShape): ItemType => ({
  dtype: type.dtype,
  shape: merge(type.shape, shape),
});

function readItem(list: TensorList, index: number, elementShape: Tensor): Tensor {
  const item = list.at(index);
  if (item) return tf.clone(item);
  const { dtype, shape } = narrowed(list, shapeOf(elementShape));
  // Only an unknown length is worth a pass over the other items.
  const others = shape && !shape.includes(-1) ? [] : list.items().map((other) => other?.shape);
  return zeros(commonShape([shape, ...others]), dtype);
}

/** The type of a list that is made of a tensor's parts. */
function typeFrom(tensor: Tensor, elementShape: Tensor, { element_dtype: dtype }: Attrs): ItemType {
  return { dtype: dtype === undefined ? tensor.dtype : dtype, shape: shapeOf(elementShape) };
}

const filled = (type: ItemType, items: Tensor[]): TensorList =>
  new TensorList(type, items.length, [...items.entries()]);

const lengthToHold = (changes: [number, Tensor][], least: number): number =>
  changes.reduce((length, [index]) => Math.max(length, index + 1), least);

/** A `length` of -1 leaves it to the indices. */
function scattered([tensor, indices, shape]: Tensor[], attrs: Attrs, length: number): TensorList {
  const changes = scatterItems(tensor, indices);
  return new TensorList(typeFrom(tensor, shape, attrs), length === -1 ? lengthToHold(changes, 0) : length, changes);
}

export const tensorListNodes = (): Family =>
  withState({
    EmptyTensorList([shape, most], { element_dtype: dtype }, call) {
      const capacity = numberOf(most, 'max_num_elements');
      return handleOf(new TensorList({ dtype: dtype!, shape: shapeOf(shape), capacity }, 0), call);
    },
    TensorListConcat: {
      attrs: ['element_shape'],
      outputs: ['tensor', 'lengths'],
      execute([handle], attrs, call) {
        const list = listOf(handle, call);
        return concatItems(list.items(), narrowed(list, attrs.element_shape));
      },
    },
    TensorListConcatLists([first, second], _, call) {
      const [a, b] = [listOf(first, call), listOf(second, call)];
      merge(a.type.shape, b.type.shape);
      const changes = b.items().flatMap((item, i): [number, Tensor][] => (item ? [[a.length + i, item]] : []));
      return handleOf(a.changed(a.length + b.length, changes), call);
    },
    TensorListConcatV2: {
      outputs: ['tensor', 'lengths'],
      execute([handle, shape, leadingDims], _, call) {
        const list = listOf(handle, call);
        return concatItems(list.items(), narrowed(list, shapeOf(shape)), numbersOf(leadingDims));
      },
    },
    TensorListElementShape([handle], _, call) {
      const { shape } = listOf(handle, call).type;
      return shape ? tf.tensor1d(shape, 'int32') : int(-1);
    },
    TensorListFromTensor: ([tensor, shape], attrs, call) =>
      handleOf(filled(typeFrom(tensor, shape, attrs), unstackItems(tensor)), call),
    TensorListGather([handle, indices, shape], _, call) {
      const list = listOf(handle, call);
      const items = numbersOf(indices).map((index) => list.at(index));
      return stackItems(items, narrowed(list, shapeOf(shape)));
    },
    TensorListGetItem: ([handle, index, shape], _, call) =>
      readItem(listOf(handle, call), numberOf(index, 'index'), shape),
    TensorListLength: ([handle], _, call) => int(listOf(handle, call).length),
    TensorListPopBack: {
      outputs: ['output_handle', 'tensor'],
      execute([handle, shape], _, call) {
        const list = listOf(handle, call);
        if (list.length === 0) throw new Error('the list is empty');
        const last = readItem(list, list.length - 1, shape);
        return [handleOf(list.changed(list.length - 1), call), last];
      },
    },
    TensorListPushBack([handle, item], _, call) {
      const list = listOf(handle, call);
      const { capacity = -1 } = list.type;
      if (capacity !== -1 && list.length >= capacity) throw new Error(`the list is full with ${capacity} items`);
      return handleOf(list.changed(list.length + 1, [[list.length, item]]), call);
    },
    TensorListReserve: ([shape, length], { element_dtype: dtype }, call) =>
      handleOf(new TensorList({ dtype: dtype!, shape: shapeOf(shape) }, numberOf(length, 'num_elements')), call),
    TensorListResize: ([handle, size], _, call) => handleOf(listOf(handle, call).changed(numberOf(size, 'size')), call),
    TensorListScatter: (inputs, attrs, call) => handleOf(scattered(inputs, attrs, -1), call),
    TensorListScatterIntoExistingList([handle, tensor, indices], _, call) {
      const [list, changes] = [listOf(handle, call), scatterItems(tensor, indices)];
      return handleOf(list.changed(lengthToHold(changes, list.length), changes), call);
    },
    TensorListScatterV2: (inputs, attrs, call) =>
      handleOf(scattered(inputs, attrs, numberOf(inputs[3], 'num_elements')), call),
    TensorListSetItem: {
      attrs: ['resize_if_index_out_of_bounds'],
      execute([handle, index, item], { resize_if_index_out_of_bounds: grows }, call) {
        const list = listOf(handle, call);
        const changes: [number, Tensor][] = [[numberOf(index, 'index'), item]];
        return handleOf(list.changed(grows ? lengthToHold(changes, list.length) : list.length, changes), call);
      },
    },
    TensorListSplit: ([tensor, shape, lengths], attrs, call) =>
      handleOf(filled(typeFrom(tensor, shape, attrs), splitItems(tensor, lengths)), call),
    TensorListStack: {
      attrs: ['num_elements'],
      execute([handle, shape], { num_elements: expected = -1 }, call) {
        const list = listOf(handle, call);
        if (expected !== -1 && expected !== list.length) {
          throw new Error(`num_elements is ${expected}, but the list has ${list.length} items`);
        }
        return stackItems(list.items(), narrowed(list, shapeOf(shape)));
      },
    },
  });
