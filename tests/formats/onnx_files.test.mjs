// ONNX files as they come, what is refused, and the cases that ONNX Runtime Web cannot judge.
import assert from 'node:assert/strict';
import { tf } from '../support/backend.mjs';
import { expectRefusal, toTensor } from '../support/plain.mjs';
import { CALLS, expectFileIsFreed } from './loading.mjs';
import { expectArrays, expectOutputs, expectRefusedFile, runOnOnnxRuntime, withModel } from './onnx/run.mjs';
import {
  constant,
  doubler,
  f32,
  fed,
  floats,
  graphProto,
  int,
  ints,
  node,
  op,
  scalar,
  subgraph,
  weights,
  writeModel,
} from './onnx/write.mjs';

const vector = (...values) => fed('float32', [values.length], values);
const stored = (length, fields) =>
  op('Identity', [{ ...floats(...Array(length).fill(0)), stored: { rawData: undefined, ...fields } }]);
const halves = (...bits) => new Uint8Array(Uint16Array.from(bits).buffer);

describe('an ONNX file may have', () => {
  it('its nodes in any order', () => {
    const y = op('Sub', [op('Neg', [op('Abs', [vector(1, -2)])]), 1]);
    return expectArrays(y, [-2, -3], 'float32', { edit: ({ graph }) => graph.node.reverse() });
  });

  it('initializers that are also inputs, which are then constants', () => {
    const edit = ({ graph }) => graph.input.unshift({ name: graph.initializer[0].name });
    return expectArrays(op('Add', [vector(1, 2), floats(3, 4)]), [4, 6], 'float32', { edit });
  });

  for (const [what, fields, expected, dtype] of [
    ['float_data', { floatData: [1.5, -2] }, [1.5, -2]],
    ['double_data', { dataType: 11, doubleData: [1.5, -2] }, [1.5, -2]],
    ['float16', { dataType: 10, rawData: halves(0x3e00, 0xc000) }, [1.5, -2]],
    ['float16 in int32_data', { dataType: 10, int32Data: [0x3e00, 0xc000] }, [1.5, -2]],
    ['bfloat16', { dataType: 16, rawData: halves(0x3fc0, 0xc000) }, [1.5, -2]],
    ['int8 in int32_data', { dataType: 3, int32Data: [-128, 5] }, [-128, 5], 'int32'],
    ['int4 in int32_data', { dataType: 22, int32Data: [0x7e] }, [-2, 7], 'int32'],
    ['int64 that saturates', { dataType: 7, int64Data: [-(2 ** 40), -3] }, [-(2 ** 31), -3], 'int32'],
    [
      'raw int64 that saturates',
      { dataType: 7, rawData: new Uint8Array(BigInt64Array.of(2n ** 63n - 1n, -3n).buffer) },
      [2 ** 31 - 1, -3],
      'int32',
    ],
    ['bools', { dataType: 9, int32Data: [1, 0] }, [1, 0], 'bool'],
  ]) {
    it(`weights as ${what}`, () => expectArrays(stored(2, fields), expected, dtype));
  }

  it('open axes, and a cache that starts empty', () => {
    const [past, fresh] = [{ ...f32(1, 0, 2), declared: [1, -1, 2], name: 'past' }, f32(1, 1, 2)];
    return withModel(writeModel(op('Concat', [past, fresh], { axis: 1 })).bytes, (model) => {
      assert.deepEqual(model.inputs[0], { name: 'past', shape: [1, -1, 2], dtype: 'float32' });
      let cache = tf.zeros([1, 0, 2]);
      for (let token = 0; token < 3; token++) cache = model.predict([cache, tf.fill([1, 1, 2], token)]);
      assert.deepEqual([...cache.dataSync()], [0, 0, 1, 1, 2, 2]);
    });
  });

  it('functions that call each other, and pass attributes on', () => {
    const [x, passed] = [vector(), (refAttrName) => ({ type: 1, refAttrName })];
    const define = (name, y) => {
      const { node, input, output } = graphProto({ outputs: [y] });
      return { name, domain: 'local', node, input: [input[0].name], output: [output[0].name] };
    };
    const inner = define('Leak', op('LeakyRelu', [x], { alpha: passed('alpha') }));
    const outer = define('Twice', op('local.Leak', [op('local.Leak', [x], { alpha: passed('beta') })], { alpha: 3 }));
    const y = op('Add', [op('local.Twice', [vector(-1, 2)], { beta: 5 }), op('local.Twice', [vector(-100, 0)])]);
    return expectArrays(y, [-18, 2], 'float32', { edit: (model) => (model.functions = [outer, inner]) });
  });

  it('names such as __proto__', () => {
    const y = op('Neg', [{ ...vector(1), name: '__proto__' }]);
    y.name = 'constructor';
    return withModel(writeModel(y).bytes, (model) =>
      assert.deepEqual(model.execute({ ['__proto__']: tf.tensor([2]) }, 'constructor').arraySync(), [-2]),
    );
  });

  it('a branch that would fail, as long as it does not run', () => {
    const branches = {
      then_branch: subgraph([], () => [op('Squeeze', [floats(1, 2), ints(0)])]),
      else_branch: subgraph([], () => [floats(7)]),
    };
    return withModel(writeModel(op('If', [fed('bool', [])], branches)).bytes, (model) => {
      assert.deepEqual(model.predict(tf.scalar(false)).arraySync(), [7]);
      const yes = tf.scalar(true);
      expectRefusal(() => model.predict(yes), /^If: Squeeze: cannot squeeze the axes \[0\] of the shape \[2\]/);
    });
  });
});

describe('an ONNX model', () => {
  it('compiles as one stretch, through an If on a shape', () => {
    const x = { ...f32(2, 3), declared: [-1, 3] };
    const [then_branch, else_branch] = ['Abs', 'Neg'].map((name) => subgraph([], () => [op(name, [x])]));
    const y = op('Relu', [op('If', [op('Greater', [op('Size', [x]), int(3)])], { then_branch, else_branch })]);
    return withModel(writeModel(y).bytes, (model) => {
      for (const [rows, expected] of [
        [1, 0],
        [2, 1],
      ]) {
        for (let call = 0; call < CALLS; call++)
          assert.equal(model.predict(tf.ones([rows, 3])).dataSync()[0], expected);
        const { compiled, stretches, cuts } = model.explain();
        assert.deepEqual({ compiled, stretches, cuts }, { compiled: true, stretches: 1, cuts: {} });
      }
    });
  });

  it('follows a shape that comes as data', () =>
    withModel(writeModel(op('Reshape', [f32(6), fed('int64', [2])])).bytes, (model) => {
      for (const rows of [2, 2, 2, 2, 2, 3]) {
        assert.deepEqual(model.predict([tf.ones([6]), tf.tensor1d([rows, -1], 'int32')]).shape, [rows, 6 / rows]);
      }
    }));

  it('names the operator that gets a bad index, and works on', () =>
    withModel(writeModel(op('Gather', [floats(7, 8), fed('int64', [1])])).bytes, (model) => {
      const [good, bad] = [-1, -3].map((index) => tf.tensor1d([index], 'int32'));
      expectRefusal(() => model.predict(bad), /^Gather: .*is not in \[0, 1\]/);
      assert.deepEqual(model.predict(good).arraySync(), [8]);
    }));

  it('holds each weight once, and no reference to the file', async () => {
    const y = op('Mul', [op('Conv', [f32(1, 4, 3, 3), weights(4, 4, 3, 3), weights(4)]), 2]);
    const before = tf.memory().numBytes;
    await withModel(writeModel(y).bytes, () => assert.equal(tf.memory().numBytes - before, 4 * (144 + 4)));
    expectFileIsFreed('onnx', 'loadONNXModel', doubler());
  });

  it('runs a loop of no turns', () => {
    const body = subgraph([fed('int64', []), fed('bool', []), f32(2)], (_, goesOn, sum) => [goesOn, sum, sum]);
    const file = writeModel(node('Loop', [int(0), null, vector(1, 2)], { body }, 2));
    return withModel(file.bytes, (model) =>
      assert.deepEqual(
        model.execute(file.feeds.map(toTensor)).map((y) => y.arraySync()),
        [[1, 2], []],
      ),
    );
  });

  it('sums an LRN window of even size further up than down', () =>
    expectArrays(op('LRN', [fed('float32', [1, 3], [1, 2, 3])], { size: 2, alpha: 2, beta: 1, bias: 0 }), [
      [1 / 5, 2 / 13, 3 / 9],
    ]));

  it('gives a batch-first LSTM the results of the time-first one', async () => {
    const [x, parameters] = [f32(4, 3, 2), [weights(2, 20, 2), weights(2, 20, 5)]];
    const swapped = (value, perm = [1, 0, 2]) => op('Transpose', [value], { perm });
    const lstm = (input, layout) =>
      node('LSTM', [input, ...parameters], { hidden_size: 5, direction: 'bidirectional', layout }, 2);
    const [sequence, last] = lstm(swapped(x), 1);
    await expectOutputs(
      writeModel([swapped(sequence, [1, 2, 0, 3]), swapped(last)]),
      await runOnOnnxRuntime(writeModel(lstm(x, 0))),
      1e-5,
    );
  });
});

describe('an ONNX file is refused', () => {
  const refused = (outputs, message, options) => expectRefusedFile(writeModel(outputs, options).bytes, message);

  it('in one Error that names all that is not supported', () => {
    const x = f32(2, 2);
    const branch = subgraph([], () => [op('Det', [x])]);
    const outputs = [
      op('If', [fed('bool', [])], { then_branch: branch, else_branch: branch }),
      op('ai.onnx.ml.Binarizer', [x]),
      op('Relu', [x], { ['__proto__']: 1 }),
      op('Pad', [x, ints(0, 0, 0, 0)], { mode: 'mirror' }),
      op('Softmax', [x], { axis: 'last' }),
      op('Swish', [x]),
      op('Add', [x]),
      op('Cast', [x], { to: 8 }),
      op('Neg', [{ ...constant(x), stored: { dataType: 17 } }]),
      op('RNN', [x, x, x], { activations: ['Cosine'] }),
      ...node('BatchNormalization', [x, x, x, x, x], { training_mode: 1 }, 3),
    ];
    const expected = [
      'tensors of type float8e4m3fn',
      'the operator Det',
      'the operator ai.onnx.ml.Binarizer',
      'Relu with the attribute __proto__',
      'Pad with mode=mirror',
      'Softmax with no number for the attribute axis',
      'Swish in opset 23',
      'Add with no input 1',
      'BatchNormalization with training_mode=1',
      'BatchNormalization with 3 outputs',
      'Cast with the type string',
      'RNN with activations=Cosine',
    ];
    return refused(
      outputs,
      new RegExp(`^loadONNXModel: the model uses what is not supported: ${expected.join('; ')}$`),
    );
  });

  for (const opset of [6, 27])
    it(`in opset ${opset}`, () => refused(op('Relu', [f32(1)]), new RegExp(`Relu in opset ${opset}$`), { opset }));

  it('for an input that is a sequence', () =>
    refused(op('SequenceAt', [{ ...f32(1), isSequence: true, name: 's' }, int(0)]), /'s', which is not a tensor/));

  it('for an output that an operator does not have', () => {
    const outputs = node(
      'com.microsoft.SkipSimplifiedLayerNormalization',
      [f32(1, 1, 2), f32(1, 1, 2), weights(2)],
      {},
      2,
    );
    return refused(outputs, /SkipSimplifiedLayerNormalization with its output 1$/);
  });

  it('for dropout in training, when it runs', () =>
    withModel(writeModel(op('Dropout', [f32(2), 0.5, scalar(1, 'bool')])).bytes, (model) =>
      expectRefusal(() => model.predict(tf.ones([2])), /^Dropout: training_mode is not supported/),
    ));

  for (const [kind, contents] of [
    ['empty', ''],
    ['a TFLite model', '\x1c\0\0\0TFL3\0\0\0\0'],
    ['an HTML or XML page', '<!DOCTYPE html><title>Sign in</title>'],
    ['JSON', '{\n  "format": "graph-model" }'],
    ['a Git LFS pointer', 'version https://git-lfs'],
    ['a zip archive', 'PK\x03\x04\x14\0\0\0'],
  ]) {
    it(`if it is ${kind}`, () =>
      expectRefusedFile(Buffer.from(contents, 'latin1'), new RegExp(`not an ONNX model: it is ${kind}`)));
  }
});
