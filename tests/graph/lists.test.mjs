// Tensor lists and tensor arrays.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { expectRefusal, footprint } from '../support/plain.mjs';
import { graphFunction, ints, loadGraph, node, useGraphOps } from './nodes.mjs';

const FLOATS = { element_dtype: { type: 'DT_FLOAT' } };

/**
 * `describeGraph` gets a function that adds a node, and returns the names of the results. An input of a node is a name,
 * a tensor, or whole numbers. Gives the results as arrays, after checking that nothing is left behind.
 */
function evaluate(describeGraph) {
  const [feeds, nodes] = [{}, []];
  const before = footprint();
  const results = tf.tidy(() => {
    const feed = (value) => {
      const name = `in${Object.keys(feeds).length}`;
      feeds[name] = value.dataId ? value : ints(value);
      return name;
    };
    const add = (op, inputs, attrs) => {
      const names = inputs.map((input) => (typeof input === 'string' ? input : feed(input)));
      nodes.push(node(`n${nodes.length}`, op, names, { ...FLOATS, ...attrs }));
      return nodes.at(-1).name;
    };
    const outputs = describeGraph(add);
    return [loadGraph(Object.keys(feeds), nodes).execute(feeds, outputs)].flat().map((y) => y.arraySync());
  });
  assert.deepEqual(footprint(), before);
  return results;
}

const t = (values) => tf.tensor(values);
const stack = (add, list) => add('TensorListStack', [list, -1]);
const listOf = (add, values) => add('TensorListFromTensor', [t(values), -1]);

describe('a tensor list', () => {
  useGraphOps();

  it('stays as it was when a node changes it', () => {
    const results = evaluate((add) => {
      const list = listOf(add, [1, 2]);
      const popped = add('TensorListPopBack', [list, -1]);
      const lists = [
        add('TensorListSetItem', [list, 0, t(5)]),
        add('TensorListSetItem', [list, 3, t(6)], { resize_if_index_out_of_bounds: true }),
        add('TensorListPushBack', [list, t(7)]),
        add('TensorListResize', [popped, 3]),
        add('TensorListScatterIntoExistingList', [list, t([8, 9]), [2, 0]]),
        add('TensorListConcatLists', [list, popped]),
        list,
      ];
      return [`${popped}:1`, ...lists.map((each) => stack(add, each))];
    });
    assert.deepEqual(results, [2, [5, 2], [1, 2, 0, 6], [1, 2, 7], [1, 0, 0], [9, 2, 8], [1, 2, 1], [1, 2]]);
  });

  it('gives zeros for unset items, in the shape that it, the node or another item tells', () => {
    const results = evaluate((add) => {
      const [known, unknown] = [[1], -1].map((shape) => add('TensorListReserve', [shape, 2]));
      const partly = add('TensorListSetItem', [unknown, 1, t([3])]);
      return [
        stack(add, known),
        add('TensorListStack', [unknown, [1]]),
        add('TensorListGetItem', [partly, 0, -1]),
        add('TensorListGather', [partly, [1, 0, 1], -1]),
        stack(add, add('TensorListScatter', [t([4]), [1], -1])),
        stack(add, add('TensorListScatterV2', [t([4]), [1], -1, 3])),
      ];
    });
    assert.deepEqual(results, [[[0], [0]], [[0], [0]], [0], [[3], [0], [3]], [0, 4], [0, 4, 0]]);
  });

  it('tells its length and element shape', () => {
    const results = evaluate((add) =>
      [add('TensorListReserve', [[-1, 2], 3]), add('EmptyTensorList', [-1, 5])].flatMap((list) => [
        add('TensorListLength', [list]),
        add('TensorListElementShape', [list]),
      ]),
    );
    assert.deepEqual(results, [3, [-1, 2], 0, -1]);
  });

  it('is split and concatenated in unequal lengths', () => {
    const results = evaluate((add) => {
      const list = add('TensorListSplit', [t([1, 2, 3]), [-1], [1, 0, 2]]);
      const longer = add('TensorListResize', [list, 4]);
      const joined = [add('TensorListConcat', [list]), add('TensorListConcatV2', [longer, -1, [1, 0, 2, 2]])];
      return joined.flatMap((name) => [name, `${name}:1`]);
    });
    assert.deepEqual(results, [
      [1, 2, 3],
      [1, 0, 2],
      [1, 2, 3, 0, 0],
      [1, 0, 2, 2],
    ]);
  });

  it('holds strings', () => {
    const strings = { element_dtype: { type: 'DT_STRING' } };
    const results = evaluate((add) => {
      const list = add('TensorListSetItem', [add('TensorListReserve', [-1, 2], strings), 1, t(['a'])], strings);
      return [add('TensorListStack', [list, -1], strings)];
    });
    assert.deepEqual(results, [[[''], ['a']]]);
  });

  it('goes through a loop whose body names its outputs, and leaves nothing behind', async () => {
    const parameters = ['from', 'to', 'shape', 'zero'];
    const move = [
      node('pop', 'TensorListPopBack', ['from', 'shape']),
      node('push', 'TensorListPushBack', ['to', 'pop:tensor:0']),
    ];
    const isLeft = [node('n', 'TensorListLength', ['from']), node('more', 'Greater', ['n:length:0', 'zero'])];
    const functions = { body: { func: { name: 'body' } }, cond: { func: { name: 'cond' } } };
    const model = loadGraph(
      ['x', 'shape', 'zero'],
      [
        node('full', 'TensorListFromTensor', ['x', 'shape']),
        node('empty', 'TensorListReserve', ['shape', 'zero'], FLOATS),
        node('loop', 'StatelessWhile', ['full', 'empty', 'shape', 'zero'], functions),
        node('out', 'TensorListStack', ['loop:1', 'shape']),
      ],
      [
        graphFunction('body', parameters, move, ['pop:output_handle:0', 'push:output_handle:0', 'shape', 'zero']),
        graphFunction('cond', parameters, isLeft, ['more:z:0']),
      ],
    );
    const inputs = { x: tf.range(0, 100), shape: ints(-1), zero: ints(0) };
    const before = footprint();
    const y = await model.executeAsync(inputs);
    assert.deepEqual(y.arraySync(), inputs.x.arraySync().reverse());
    y.dispose();
    assert.deepEqual(footprint(), before);
  });

  it('names the node and the cause when it refuses, and leaves nothing behind', () => {
    for (const [op, makeInputs, cause, attrs] of [
      ['TensorListConcat', () => [], 'scalars'],
      ['TensorListGetItem', () => [2, -1], 'index 2 is out of range for 2 items'],
      ['TensorListGetItem', () => [0, -1], 'dtype float32, not int32', { element_dtype: { type: 'DT_INT32' } }],
      ['TensorListResize', () => [-1], '-1 items'],
      ['TensorListSetItem', () => [2, t(1)], 'index 2 is out of range'],
      ['TensorListSetItem', () => [0, 1], 'dtype float32, not int32'],
      ['TensorListStack', () => [[3]], 'element shapes'],
      ['TensorListStack', () => [-1], 'num_elements is 3', { num_elements: 3 }],
    ]) {
      const attempt = () => evaluate((add) => [add(op, [listOf(add, [1, 2]), ...makeInputs()], attrs)]);
      expectRefusal(attempt, RegExp(`^${op}: .*${cause}`));
    }
    const empty = (add) => add('EmptyTensorList', [-1, 0]);
    expectRefusal(() => evaluate((add) => [stack(add, empty(add))]), /^TensorListStack: .*element shape/);
    expectRefusal(() => evaluate((add) => [add('TensorListPopBack', [empty(add), -1])]), /PopBack: the list is empty/);
    expectRefusal(() => evaluate((add) => [add('TensorListPushBack', [empty(add), t(1)])]), /PushBack: .* full/);
  });
});

describe('a tensor array', () => {
  useGraphOps();
  const arrayOf = (add, size, attrs) => add('TensorArrayV3', [size], { dtype: { type: 'DT_FLOAT' }, ...attrs });

  it('has its size from the start, and zeros for unwritten items', () => {
    const results = evaluate((add) => {
      const array = arrayOf(add, 3, { identical_element_shapes: true });
      const flow = add('TensorArrayScatterV3', [array, [1], t([[5]]), `${array}:1`]);
      return [add('TensorArraySizeV3', [array, flow]), add('TensorArrayGatherV3', [array, [0, 1, 2], flow])];
    });
    assert.deepEqual(results, [3, [[0], [5], [0]]]);
  });

  it('grows, and is split and concatenated in unequal lengths', () => {
    const results = evaluate((add) => {
      const array = arrayOf(add, 0, { dynamic_size: true });
      const split = add('TensorArraySplitV3', [array, t([1, 2, 3]), [2, 1], `${array}:1`]);
      const joined = add('TensorArrayConcatV3', [array, add('TensorArrayWriteV3', [array, 2, t([4]), split])]);
      return [joined, `${joined}:1`];
    });
    assert.deepEqual(results, [
      [1, 2, 3, 4],
      [2, 1, 1],
    ]);
  });

  it('refuses a second write, a second read unless it is allowed, and use after it is closed', () => {
    const afterWrite = (next, attrs) =>
      evaluate((add) => {
        const array = arrayOf(add, 1, attrs);
        return [next(add, array, add('TensorArrayWriteV3', [array, 0, t(5), `${array}:1`]))];
      });
    const readTwice = (add, array, flow) => add('TensorArrayGatherV3', [array, [0, 0], flow]);
    const write = (index) => (add, array, flow) => add('TensorArrayWriteV3', [array, index, t(6), flow]);
    const readClosed = (add, array, flow) =>
      add('TensorArrayReadV3', [array, 0, add('TensorArrayCloseV3', [array, `^${flow}`])]);
    assert.deepEqual(afterWrite(readTwice, { clear_after_read: false }), [[5, 5]]);
    expectRefusal(() => afterWrite(readTwice), /^TensorArrayGatherV3: item 0 is read twice/);
    expectRefusal(() => afterWrite(write(0)), /^TensorArrayWriteV3: item 0 has been written/);
    expectRefusal(() => afterWrite(write(1)), /^TensorArrayWriteV3: index 1 is out of range/);
    expectRefusal(() => afterWrite(readClosed), /^TensorArrayReadV3: .* not an open/);
  });
});
