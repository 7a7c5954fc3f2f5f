// TFLite files as they come: signatures, quantised edges, control flow, state and custom operators.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { encode } from 'flatbuffers/js/flexbuffers.js';
import { temporaryFolder } from '../support/application.mjs';
import { tf } from '../support/backend.mjs';
import { expectRefusal } from '../support/plain.mjs';
import { accumulator, branch, loop, nested, node, sumAndDifference } from './tflite/models.mjs';
import { CALLS, expectRefusedFile, registerTFLiteOperator, withModel } from './tflite/run.mjs';
import { as, byte, constant, f32, holding, i32, int, named, oneNode, weights, writeModel } from './tflite/write.mjs';

const namesOf = (model) => [model.inputs, model.outputs].map((list) => list.map(({ name }) => name).join());
const repeat = (f) => Array.from({ length: CALLS }, (_, call) => f(call));

describe('the signatures of a TFLite file', () => {
  const bytes = writeModel(
    [sumAndDifference(), oneNode('NEG', [f32(1)], f32(1))],
    [
      { key: 'negate', graph: 1, inputs: ['x'], outputs: ['y'] },
      { key: 'combine', graph: 0, inputs: ['right', 'left'], outputs: ['plus', 'minus'] },
    ],
  );

  it("name the first subgraph's inputs and outputs, which keep the file's order", () =>
    withModel(bytes, (model) => assert.deepEqual(namesOf(model), ['right,left', 'plus,minus'])));

  it('choose a subgraph', () =>
    withModel(bytes, (model) => assert.deepEqual(model.predict({ x: tf.tensor([3]) }).arraySync(), [-3]), {
      signature: 'negate',
    }));

  it('are listed when another is asked for', () =>
    expectRefusedFile(bytes, /no signature 'nope', but only 'negate', 'combine'/, { signature: 'nope' }));

  it("give way to the tensors' names, which are made unique", () =>
    withModel(writeModel(sumAndDifference(['', 'b', 'y', 'y'])), (model) =>
      assert.deepEqual(namesOf(model), ['#0,b', 'y,y#1']),
    ));

  it('spare a subgraph that they do not reach from any check', () =>
    withModel(writeModel([sumAndDifference(), oneNode('SVDF', [f32(1)], f32(1))]), (model) =>
      assert.equal(model.inputs.length, 2),
    ));
});

describe('a quantised TFLite file', () => {
  const x = named('x', as('uint8', f32(4), { scale: 0.5, zeroPoint: 128 }));
  const y = named('y', as('int8', f32(4), { scale: 0.25, zeroPoint: -8 }));

  it('describes, takes and gives integers, which saturate', () =>
    withModel(writeModel(oneNode('NEG', [x], y)), (model) => {
      assert.deepEqual(model.inputs, [{ name: 'x', shape: [4], dtype: 'int32', scale: 0.5, zeroPoint: 128 }]);
      assert.deepEqual(model.outputs, [{ name: 'y', shape: [4], dtype: 'int32', scale: 0.25, zeroPoint: -8 }]);
      const integers = tf.tensor([0, 127, 131, 255], [4], 'int32');
      repeat(() => assert.deepEqual(model.predict(integers).arraySync(), [127, -6, -14, -128]));
    }));
});

describe('control flow in a TFLite file', () => {
  it('loops as often as an input says, with a shape that grows', () =>
    withModel(writeModel(loop()), async (model) => {
      for (const count of [3, 0, 3, 1, 3, 3, 2]) {
        const inputs = [tf.scalar(count, 'int32'), tf.tensor([1, 2])];
        const [expected, later] = [tf.tile([1, 2], [2 ** count]).arraySync(), await model.executeAsync(inputs)];
        assert.deepEqual([model.execute(inputs).arraySync(), later.arraySync()], [expected, expected]);
        later.dispose();
      }
    }));

  it('takes the other branch after many calls of one', () =>
    withModel(writeModel(branch()), (model) => {
      const run = (condition) => model.predict([tf.scalar(condition), tf.tensor([1, 2])]).arraySync();
      repeat(() => assert.deepEqual(run(true), [-1, -2]));
      repeat(() => assert.deepEqual(run(false), [1, 2]));
    }));

  it('nests 32 deep, and no deeper', async () => {
    await withModel(writeModel(nested(32)), (model) => assert.deepEqual(model.predict(tf.tensor([1, 2])).arraySync(), [-1, -2])); // prettier-ignore
    await expectRefusedFile(writeModel(nested(33)), /nested more than 32 deep/);
  });

  it('may not call itself', () =>
    expectRefusedFile(writeModel(nested(2).with(1, nested(2)[0])), /nested more than 32/));
});

describe('the state of a TFLite model', () => {
  const add = (model, x, adds = true) => model.execute([tf.scalar(adds), tf.scalar(x)]).map((y) => y.arraySync());

  it('is in variables, which start from an initialiser and which resetStates takes back there', () =>
    withModel(writeModel(accumulator()), (model) => {
      for (let round = 0; round < 2; round++) {
        repeat((call) => assert.deepEqual(add(model, 2), [10 + 2 * call, 12 + 2 * call]));
        assert.deepEqual(add(model, 2, false), [20, 20]);
        model.resetStates();
      }
    }));

  it("is each model's own", () =>
    withModel(writeModel(accumulator()), (first) =>
      withModel(writeModel(accumulator()), (second) =>
        assert.deepEqual([add(first, 1), add(second, 5)].flat(), [10, 11, 10, 15]),
      ),
    ));

  it('is in an LSTM, which resetStates clears', () => {
    const gates = (...shape) => [0, 1, 2, 3].map(() => weights(...shape));
    const states = [0, 1].map(() => ({ ...f32(1, 2), isVariable: true }));
    const inputs = [f32(1, 3, 2), ...gates(2, 2), ...gates(2, 2), ...Array(3), ...gates(2), ...Array(2), ...states];
    const graph = oneNode('UNIDIRECTIONAL_SEQUENCE_LSTM', inputs, f32(1, 3, 2), { options: [71, byte(4)] });
    return withModel(writeModel(graph), (model) => {
      const run = () => repeat(() => model.predict(tf.ones([1, 3, 2])).arraySync());
      const first = run();
      assert.notDeepEqual(first[0], first[1]);
      assert.equal(model.explain().compiled, true);
      model.resetStates();
      assert.deepEqual(run(), first);
    });
  });
});

describe('a custom TFLite operator', () => {
  const fileWith = (name, custom) => writeModel(oneNode(name, [f32(2), holding(f32(2), [10, 20])], f32(2), { custom }));

  it('gets its options at load, and its inputs in each call', () => {
    let seen;
    registerTFLiteOperator('ScaledSum', (options) => {
      seen = options.read();
      return ([a, b]) => tf.mul(tf.add(a, b), seen.get('factor'));
    });
    // 0.1 makes every value 64 bits wide.
    const options = { factor: 0.1, count: 3, name: 'text', on: true, sizes: [1, 0.1] };
    return withModel(fileWith('ScaledSum', encode(options)), (model) => {
      assert.deepEqual(Object.fromEntries(seen), options);
      repeat((call) =>
        assert.deepEqual(
          model
            .predict(tf.tensor([10 * call, 0]))
            .arraySync()
            .map(Math.round),
          [1 + call, 2],
        ),
      );
    });
  });

  it('gets the same options from a path as from a Buffer', async () => {
    const [file, bytes] = [path.join(temporaryFolder(), 'model.tflite'), fileWith('Scaled', encode({ factor: 3 }))];
    fs.writeFileSync(file, bytes);
    registerTFLiteOperator('Scaled', (options) => {
      const factor = options.read().get('factor');
      return ([a]) => tf.mul(a, factor);
    });
    for (const source of [file, Buffer.from(bytes)]) {
      await withModel(source, (model) => assert.deepEqual(model.predict(tf.tensor([1, 2])).arraySync(), [3, 6]));
    }
  });

  it('refuses a file by throwing', async () => {
    registerTFLiteOperator('Picky', ({ bytes }) => {
      throw new Error(`mode ${bytes[0]}`);
    });
    await expectRefusedFile(fileWith('Picky', Uint8Array.of(7)), /not supported: Picky with mode 7$/);
    registerTFLiteOperator('Reader', (options) => options.read());
    for (const bytes of [Uint8Array.of(1, 2, 3, 4), encode({ inner: { a: 1 } })]) {
      await expectRefusedFile(fileWith('Reader', bytes), /Reader with options that are not a flat FlexBuffers map/);
    }
  });

  it('must give what the file declares', async () => {
    for (const [run, message] of [
      [([a]) => [a, a], /Wrong: it gave 2 results, but the file has 1/],
      [([a]) => tf.cast(a, 'int32'), /Wrong: it gave a result of dtype int32, but the file has float32/],
    ]) {
      registerTFLiteOperator('Wrong', () => run);
      await withModel(fileWith('Wrong'), (model) => expectRefusal(() => model.predict(tf.zeros([2])), message));
    }
  });

  it('needs a name and a function', () => assert.throws(() => registerTFLiteOperator('Name'), /a name and a function/));
});

describe('a TFLite file is refused by name', () => {
  it('with all that it needs in one error', () => {
    const x = f32(1, 2);
    const nodes = [
      node('SVDF', [x], [f32(1)]),
      node('SVDF', [x], [f32(1)]),
      node('__proto__', [x], [f32(1)]),
      node(9999, [x], [f32(1)]),
      node('FULLY_CONNECTED', [x, weights(2, 2)], [f32(1, 2)], 8, byte(5), byte(1)),
      node('GELU', [x], [f32(1, 2)], 116, byte(0), undefined, int(1)),
      node('MIRROR_PAD', [x, constant([[0, 0]])], [f32(1, 2)], 77, byte(2)),
      node('RESHAPE', [as('string', f32(1))], [as('string', f32(1))]),
    ];
    const needs = [
      'SVDF',
      'the custom operator __proto__',
      'builtin number 9999',
      'FULLY_CONNECTED with fused_activation_function SIGN_BIT',
      'FULLY_CONNECTED with weights_format SHUFFLED4x16INT8',
      'GELU with an unknown option in slot 2',
      'MIRROR_PAD with mode 2',
      'RESHAPE with tensors of type string',
    ];
    const message = new RegExp(`^loadTFLiteModel: the file needs what is not supported: ${needs.join('; ')}$`);
    return expectRefusedFile(writeModel({ inputs: [x], outputs: [x], nodes }), message);
  });

  const bytesOf = (type, more) => holding(as(type, f32(2, 2), more), [1, 2, 3, 4]);
  const dense = (matrix, bias) => oneNode('FULLY_CONNECTED', [f32(1, 2), matrix, bias], f32(1, 2));
  const quantized = (scale) => as('int8', f32(2), { scale });
  const detection = (options) =>
    oneNode('TFLite_Detection_PostProcess', [f32(1), f32(1), f32(1)], [f32(), f32(), f32(), f32()], { custom: encode(options) }); // prettier-ignore
  for (const [graph, need] of [
    [dense(bytesOf('int8', { scale: 1, details: 2 })), 'FULLY_CONNECTED with blockwise'],
    [dense(bytesOf('uint8', { scale: 1 })), 'FULLY_CONNECTED with uint8 weights and a float result'],
    [dense(weights(2, 2), constant([1, 2])), 'FULLY_CONNECTED with integers that have no scale'],
    [oneNode('DEQUANTIZE', [bytesOf('int8', { scale: 1, details: 2 })], f32(2, 2)), 'DEQUANTIZE with blockwise'],
    [oneNode('QUANTIZE', [f32(2)], quantized([1, 2])), 'QUANTIZE with a result that has a scale for each channel'],
    [oneNode('RESHAPE', [quantized(1)], quantized()), 'RESHAPE with int8 tensors of which only some are quantised'],
    [oneNode('BITCAST', [i32(1)], as('uint8', i32(1, 4))), 'BITCAST with int32 to uint8'],
    [oneNode('NEG', [{ ...f32(1), isVariable: true }], f32(1)), 'NEG with a variable tensor'],
    [detection({ soft: true }), 'with the option soft; .* with no number for the option h_scale'],
  ]) {
    it(`for ${need}`, () => expectRefusedFile(writeModel(graph), new RegExp(`not supported: .*${need}`)));
  }
});
