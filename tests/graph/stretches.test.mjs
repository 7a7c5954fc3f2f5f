// After compileModels, a graph gives what the converter's own executor gives.
import assert from 'node:assert/strict';
import { compileAlone, expectSame, random, startedInTidy } from '../compile/support.mjs';
import { cwasm, tf } from '../support/backend.mjs';
import { converter, graphFunction, ints, loadGraph, node, useGraphOps } from './nodes.mjs';

const FLOATS = { element_dtype: { type: 'DT_FLOAT' } };
const calling = (roles) => Object.fromEntries(Object.entries(roles).map(([role, name]) => [role, { func: { name } }]));
const compiledGraph = (...parts) => compileAlone(loadGraph(...parts), cwasm.compileModels, 'GraphModel');
const tensorCount = () => tf.memory().numTensors;

/** Also checks that no call leaves anything but its result. Gives the explanation. */
async function expectAlike(nodes, feedsOf, functions = []) {
  const parts = [Object.keys(feedsOf(0)), nodes, functions];
  const [plain, compiled] = [loadGraph(...parts), compiledGraph(...parts)];
  for (let i = 0; i < 10; i++) {
    const feeds = feedsOf(i);
    const before = tensorCount();
    const result = await compiled.executeAsync(feeds, 'out');
    assert.equal(tensorCount(), before + 1);
    expectSame(result, await plain.executeAsync(feeds, 'out'));
  }
  const explanation = cwasm.explainModel(compiled);
  compiled.dispose();
  assert.equal(explanation.reason, null);
  return explanation;
}

const STATE = ['i', 'n', 'one', 'h'];
const WHILE = [node('loop', 'While', STATE, calling({ cond: 'test', body: 'turn' })), node('out', 'Neg', ['loop:3'])];
const TURN = [node('next', 'AddV2', ['i', 'one']), node('p', 'MatMul', ['h', 'h']), node('t', 'Tanh', ['p:product:0'])];
const LOOP_FUNCTIONS = [
  graphFunction('test', STATE, [node('less', 'Less', ['i', 'n'])], ['less:z:0']),
  graphFunction('turn', STATE, TURN, ['next:z:0', 'n', 'one', 't:y:0']),
];
const loopFeeds = (turns, side = 3) => ({ i: ints(0), n: ints(turns), one: ints(1), h: random([side, side], turns) });
const branchFeeds = (i) => ({ x: random([3], i), p: tf.scalar(i % 2 === 0, 'bool') });

describe('a graph after compileModels', () => {
  // The converter advises `execute` wherever it finds no control flow.
  const { warn } = console;
  before(() => (console.warn = () => {}));
  after(() => (console.warn = warn));

  it('compiles the body of a While', async () => {
    const { cuts, nodes, compiledNodes } = await expectAlike(WHILE, loopFeeds, LOOP_FUNCTIONS);
    assert.deepEqual([cuts, nodes, compiledNodes], [{ 'While: it is a loop': 1 }, 6, 5]);
  });

  it('gives a live result when a call starts inside a tidy and never has to wait', async () => {
    const model = compiledGraph(['x'], [node('out', 'Neg', ['x'])]);
    for (let i = 1; i < 7; i++)
      expectSame(await startedInTidy(() => model.executeAsync({ x: tf.tensor([i]) }, 'out')), tf.tensor([-i]));
    model.dispose();
  });

  it('compiles a loop of Enter, Merge, Switch and Exit', async () => {
    const enter = (name, is_constant) => node(`${name}In`, 'Enter', [name], { frame_name: 'f', is_constant });
    const variable = (name, op, ...others) => [
      enter(name, false),
      node(`${name}Merge`, 'Merge', [`${name}In`, `${name}Next`]),
      node(`${name}Switch`, 'Switch', [`${name}Merge`, 'cond']),
      node(`${name}Now`, 'Identity', [`${name}Switch:1`]),
      node(`${name}New`, op, [`${name}Now`, ...others]),
      node(`${name}Next`, 'NextIteration', [`${name}New`]),
    ];
    const nodes = [
      ...[enter('n', true), enter('one', true), ...variable('i', 'AddV2', 'oneIn'), ...variable('h', 'Sin')],
      ...[node('less', 'Less', ['iMerge', 'nIn']), node('cond', 'LoopCond', ['less'])],
      ...[node('exit', 'Exit', ['hSwitch']), node('out', 'Neg', ['exit'])],
    ];
    assert.deepEqual((await expectAlike(nodes, loopFeeds)).cuts, { 'LoopCond: it is a loop': 1 });
  });

  it('takes either side of an If', async () => {
    const side = (op) => graphFunction(op, ['a'], [node('y', op, ['a'])], ['y:y:0']);
    const nodes = [node('out', 'If', ['p', 'x'], calling({ then_branch: 'Exp', else_branch: 'Sin' }))];
    await expectAlike(nodes, branchFeeds, [side('Exp'), side('Sin')]);
  });

  it('takes either side of a Switch', async () => {
    const sides = [node('a', 'Exp', ['s']), node('b', 'Sin', ['s:1'])];
    await expectAlike([node('s', 'Switch', ['x', 'p']), ...sides, node('out', 'Merge', ['a', 'b'])], branchFeeds);
  });

  it('compiles on both sides of a shape that depends on data', async () => {
    const nodes = [node('n', 'Neg', ['x']), node('g', 'Greater', ['x', 'n']), node('w', 'Where', ['g'])];
    const feedsOf = (i) => ({ x: tf.tensor([1, i % 2 ? 2 : -2, 3 + i]) });
    const { stretches, cuts } = await expectAlike([...nodes, node('out', 'GatherNd', ['x', 'w'])], feedsOf);
    assert.deepEqual([stretches, cuts], [2, { 'Where: its shape depends on data': 1 }]);
  });

  it('leaves nothing behind of a list', async () => {
    const nodes = [
      node('y', 'Neg', ['x']),
      node('list', 'EmptyTensorList', ['shape', 'most'], FLOATS),
      node('pushed', 'TensorListPushBack', ['list', 'y'], FLOATS),
      node('out', 'TensorListPopBack', ['pushed', 'shape'], FLOATS),
    ];
    await expectAlike(nodes, (i) => ({ x: random([2], i), shape: ints([2]), most: ints(-1) }));
  });

  for (const [kind, period] of Object.entries({ distinct: 99, tied: 3 })) {
    it(`suppresses the same boxes with ${kind} scores`, async () => {
      const limits = () => ({ most: ints(9), overlap: tf.scalar(0.3), least: tf.scalar(0) });
      const feedsOf = (i) => ({
        boxes: random([40, 4], i),
        negated: tf.neg(tf.mod(tf.range(1, 41), period)),
        ...limits(),
      });
      const suppress = node('out', 'NonMaxSuppressionV3', ['boxes', 'scores', 'most', 'overlap', 'least']);
      await expectAlike([node('scores', 'Neg', ['negated']), suppress], feedsOf);
    });
  }

  it("runs the application's own node on every call, and disposes of its intermediates", () => {
    let gain = 0;
    converter.registerOp('Gain', ({ inputs: [x] }) => tf.mul(tf.abs(x), gain));
    const model = compiledGraph(['x'], [node('g', 'Gain', ['x']), node('out', 'Neg', ['g'])]);
    const x = tf.ones([1]);
    const before = tensorCount();
    for (gain = 1; gain < 9; gain++) assert.deepEqual(model.execute(x).arraySync(), [-gain]);
    assert.equal(tensorCount(), before + 8);
    assert.match(Object.keys(cwasm.explainModel(model).cuts).join(), /^Gain: it is the application's own node/);
    converter.deregisterOp('Gain');
  });

  it('follows a replaced weight, which a call under way does not see', async () => {
    const model = compiledGraph(['x'], [node('w', 'Const'), node('out', 'Mul', ['x', 'w'])]);
    const x = tf.ones([1]);
    model.weights.w = [tf.scalar(2)];
    for (let i = 0; i < 4; i++) await model.executeAsync(x);
    const underWay = [model.executeAsync(x), model.executeAsync(x)];
    tf.dispose(model.weights.w);
    model.weights.w = [tf.scalar(5)];
    expectSame(
      await Promise.all([...underWay, model.executeAsync(x)]),
      [2, 2, 5].map((y) => tf.tensor([y])),
    );
  });

  it('passes on an input as the converter does, kept or not', () => {
    const parts = [['x'], [node('out', 'Identity', ['x'])]];
    const [plain, compiled] = [loadGraph(...parts), compiledGraph(...parts)];
    for (let i = 0; i < 8; i++) {
      const x = i < 5 ? tf.ones([1]) : tf.keep(tf.ones([1]));
      assert.equal(compiled.execute(x) === x, plain.execute(x) === x);
      x.dispose();
    }
  });

  it('yields inside a long loop from its first call, while calls overlap and the model is disposed of', async () => {
    const [plain, compiled] = [loadGraph, compiledGraph].map((load) => load(STATE, WHILE, LOOP_FUNCTIONS));
    const feeds = [60, 61].map((turns) => loopFeeds(turns, 200));
    const before = tensorCount();
    let hasTurned = false;
    setImmediate(() => (hasTurned = true));
    const calls = feeds.map((each) => compiled.executeAsync(each));
    compiled.dispose();
    const results = await Promise.all(calls);
    assert.deepEqual([hasTurned, tensorCount()], [true, before + 2]);
    for (const [i, result] of results.entries()) expectSame(result, await plain.executeAsync(feeds[i]));
  });

  describe('and registerGraphOps', () => {
    useGraphOps();

    it('compiles up to an inner node', async () => {
      const model = compiledGraph(['x'], [node('inner', 'Rint', ['x']), node('out', 'Neg', ['inner'])]);
      for (let i = 0; i < 4; i++) expectSame(await model.executeAsync(tf.tensor([i + 0.2]), 'inner'), tf.tensor([i]));
      assert.deepEqual(cwasm.explainModel(model).compiledNodes, 1);
    });
  });
});
