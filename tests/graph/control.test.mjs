// Calls of a graph's functions, Assert, and the nodes of the application.
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { cwasm, tf } from '../support/backend.mjs';
import { expectRefusal, footprint } from '../support/plain.mjs';
import { converter, graphFunction, ints, loadGraph, node, registerGraphOps, runNode, useGraphOps } from './nodes.mjs';

const call = (name, f, inputs) => node(name, 'StatefulPartitionedCall', inputs, { f: { func: { name: f } } });
const valuesOf = (results) => [results].flat().map((y) => y.arraySync());

describe('PartitionedCall', () => {
  useGraphOps();

  it('runs nested functions under execute, and hands back an argument and two outputs of one node', () => {
    const inner = graphFunction('inner', ['a'], [node('n', 'Neg', ['a'])], ['n:y:0', 'a']);
    const outer = graphFunction('outer', ['a'], [call('c', 'inner', ['a'])], ['c:output:1', 'c:output:0']);
    const nodes = [node('y', 'Square', ['x']), call('c', 'outer', ['y', '^x']), node('out', 'Sub', ['c', 'c:1'])];
    const model = loadGraph(['x'], nodes, [inner, outer]);
    const x = ints([3]);
    const before = footprint();
    tf.tidy(() => assert.deepEqual(valuesOf(model.execute(x)), [[18]]));
    assert.deepEqual(footprint(), before);
  });

  it('reaches the named outputs of a node', () => {
    const norm = node('norm', 'FusedBatchNormV3', ['a', 's', 's', 's', 's']);
    const f = graphFunction(
      'f',
      ['a', 's'],
      [norm, node('n', 'Neg', ['norm:batch_mean:0'])],
      ['n:y:0', 'norm:batch_variance:0'],
    );
    const model = loadGraph(['x', 's'], [call('c', 'f', ['x', 's'])], [f]);
    assert.deepEqual(valuesOf(model.execute([tf.tensor([[[[1], [5]]]]), tf.ones([1])], ['c', 'c:1'])), [[-3], [8]]);
  });

  it('shares lists with its function under executeAsync, which execute asks for', async () => {
    const f = graphFunction(
      'f',
      ['list', 'a'],
      [node('p', 'TensorListPushBack', ['list', 'a'])],
      ['p:output_handle:0'],
    );
    const nodes = [
      node('list', 'TensorListFromTensor', ['x', 'shape']),
      call('c', 'f', ['list', 'item']),
      node('out', 'TensorListStack', ['c', 'shape']),
    ];
    const inputs = [tf.tensor([1]), ints(-1), tf.scalar(2)];
    const before = footprint();
    const y = await loadGraph(['x', 'shape', 'item'], nodes, [f]).executeAsync(inputs);
    assert.deepEqual(y.arraySync(), [1, 2]);
    y.dispose();

    const where = graphFunction('f', ['a'], [node('w', 'Where', ['a'])], ['w:index:0']);
    assert.throws(() => loadGraph(['x'], [call('c', 'f', ['x'])], [where]).execute(inputs[0]), /executeAsync/);
    await setImmediate();
    assert.deepEqual(footprint(), before);
  });

  it("leaves the call to a context's callFunction, without the control inputs", () => {
    const executors = {};
    cwasm.registerGraphOps({ registerOp: (op, execute) => (executors[op] = execute) });
    const context = { functionMap: { f: { inputs: [{ name: 'a' }] } }, callFunction: (...args) => args };
    const rawAttrs = { f: { func: { name: 'f' } } };
    assert.deepEqual(executors.PartitionedCall({ inputs: [1, 2], node: { rawAttrs }, context }), ['f', [1]]);
  });

  it('names a function that is missing', () => {
    const model = loadGraph(['x'], [call('c', 'gone', ['x'])]);
    expectRefusal(() => model.execute(tf.ones([1])), /^StatefulPartitionedCall: the graph has no function 'gone'/);
  });
});

describe('Assert', () => {
  useGraphOps();

  it('lets the nodes behind it run, or shows its data', () => {
    const nodes = [node('check', 'Assert', ['ok', 'text', 'x'], { summarize: 2 }), node('out', 'Neg', ['x', '^check'])];
    const model = loadGraph(['ok', 'text', 'x'], nodes);
    const run = (ok) => model.execute([tf.scalar(ok), tf.scalar('too large'), tf.tensor([1, 2, 3])]);
    assert.deepEqual(run(true).arraySync(), [-1, -2, -3]);
    expectRefusal(() => run(false), /^Assert: the condition is false: \[too large\] \[1 2\.\.\.\]$/);
  });
});

describe('registerGraphOps', () => {
  it('leaves the application a node that it registered first', () => {
    converter.registerOp('Softsign', ({ inputs }) => tf.neg(inputs[0]));
    const undo = registerGraphOps();
    try {
      assert.deepEqual(valuesOf([runNode('Softsign', [2]), runNode('Inv', [2])]), [-2, 0.5]);
    } finally {
      undo();
      converter.deregisterOp('Softsign');
    }
  });
});
