// What a compiled function takes, gives and follows, and when it runs plainly.
import assert from 'node:assert/strict';
import { cwasm, onCpu, require, tf } from '../support/backend.mjs';
import { expectRefusal, footprint } from '../support/plain.mjs';
import { agree, compile, disposeCompiled, expectReplayed, expectSame, random } from './support.mjs';

require('@tensorflow/tfjs-layers'); // for the gradients

const vector = (i) => [random([5], i)];
const repeat = (count, f) => Array.from({ length: count }, (_, i) => f(i));

describe('a compiled function', () => {
  const variables = [];
  const variable = (value) => variables[variables.push(tf.variable(value)) - 1];
  afterEach(() => (disposeCompiled(), tf.dispose(variables.splice(0))));

  it('takes and gives tensors and plain values in any nesting', () => {
    const captured = random([2]);
    const f = compile(({ pair: [x, y], scale }) => ({
      sum: [tf.mul(tf.add(x, y), scale)],
      x,
      captured,
      scale,
      none: null,
    }));
    for (let i = 0; i < 10; i++) {
      const [x, y, scale] = [random([3], i), random([3], 20 + i), i % 2 ? 0 : -0];
      const { sum, ...rest } = f({ pair: [x, y], scale });
      expectSame(sum, tf.mul(tf.add(x, y), scale));
      assert.deepEqual(rest, { x, captured, scale, none: null });
      assert.ok(rest.x === x && rest.captured === captured);
    }
    assert.equal(f.runs, 6);
  });

  it('gives results of their own for an alias, a constant and a value that is returned twice', () => {
    const f = (x, y = tf.neg(x)) => [tf.reshape(x, [5, 1]), tf.tensor([1, 2]), tf.ones([2000]), y, tf.clone(y)];
    const before = footprint();
    const compiled = agree((x) => f(x), vector);
    expectReplayed(compiled);
    compiled.dispose();
    assert.deepEqual(footprint(), before);
  });

  it('tells an argument from the same tensor in its closure', () => {
    const w = random([5]);
    expectReplayed(
      agree(
        (x) => tf.sub(tf.mul(x, 2), w),
        (i) => (i < 3 ? [w] : vector(i)),
      ),
    );
  });

  it('tells variables apart that shared their data when it was traced', () => {
    const online = variable(random([5]));
    const target = variable(online);
    const argsOf = (i) => (i === 4 && online.assign(random([5], 9)), vector(i));
    expectReplayed(agree((x) => tf.add(tf.mul(x, online), target), argsOf));
  });

  it('repeats an assignment that changed nothing when it was traced', () => {
    const [from, to] = [variable(random([5])), variable(random([5], 1))];
    const copy = compile(() => to.assign(from));
    repeat(4, () => copy());
    from.assign(random([5], 2));
    copy();
    expectReplayed(copy);
    expectSame(to, from);
  });

  it('sees what the application writes through a view', () => {
    const w = random([5]);
    const argsOf = (i) => (i >= 4 && tf.backend().typedArrayFromHeap(w).fill(i), vector(i));
    assert.ok(agree((x) => tf.add(x, tf.neg(w)), argsOf, 9).explain().compiled);
  });

  it('follows a flag that changes the bits of its constants', () => {
    const [image, filter] = [random([1, 20, 20, 32]), random([3, 3, 32, 32])];
    try {
      const argsOf = (i) => (tf.env().set('WASM_USE_WINOGRAD', i < 4), [random([32], i)]);
      agree((x) => tf.add(x, tf.conv2d(image, filter, 1, 'same')), argsOf);
    } finally {
      tf.env().set('WASM_USE_WINOGRAD', true);
    }
  });

  it('is one program with the compiled functions that it calls', () => {
    const inner = compile((x) => tf.tanh(x));
    repeat(4, (i) => inner(...vector(i)));
    assert.equal(expectReplayed(agree((x) => inner(tf.neg(inner(x))), vector)).passes, 1);
  });

  const OPTIMIZERS = {
    adadelta: [],
    adagrad: [0.1],
    adam: [],
    adamax: [],
    momentum: [0.1, 0.9],
    rmsprop: [0.1],
    sgd: [0.1],
  };
  for (const [name, settings] of Object.entries(OPTIMIZERS)) {
    it(`trains with ${name}, and follows a new learning rate with no new trace`, () => {
      const [plain, twin] = [(f) => f, compile].map((wrap) => {
        const [w, optimizer] = [variable(random([5])), tf.train[name](...settings)];
        return {
          w,
          optimizer,
          step: wrap((x) => optimizer.minimize(() => tf.sum(tf.square(tf.sub(w, x))), true, [w])),
        };
      });
      for (let i = 0; i < 12; i++) {
        for (const { optimizer } of i === 6 ? [plain, twin] : []) {
          if (optimizer.setLearningRate) optimizer.setLearningRate(0.03);
          else optimizer.learningRate = 0.03;
        }
        expectSame([twin.step(...vector(i)), twin.w], [plain.step(...vector(i)), plain.w]);
      }
      assert.deepEqual([twin.step.runs, twin.optimizer.iterations], [3, 12]);
      for (const { optimizer } of [plain, twin]) optimizer.dispose();
    });
  }

  it("throws a kernel's own message from a replay, and changes no variable", () => {
    const [table, count] = [random([3]), variable(tf.scalar(0))];
    const f = compile((ids) => (count.assign(tf.add(count, 1)), tf.gather(tf.mul(table, count), ids)));
    repeat(4, () => f(tf.tensor([1], [1], 'int32')));
    expectRefusal(() => f(tf.tensor([3], [1], 'int32')), /^GatherV2: the index value 3 is not in/);
    assert.deepEqual([count.arraySync(), f.runs], [4, 3]);
  });

  it('peaks no higher than the plain function, which frees each tensor as soon as it can', () => {
    const x = random([2 ** 16]);
    const step = (t) => tf.reverse(tf.mul(tf.neg(t), tf.ones(t.shape)));
    const { peakBytes, constantBytes } = expectReplayed(
      agree(
        (t) => step(step(step(t))),
        () => [x],
      ),
    );
    assert.ok(peakBytes + constantBytes <= 2 * 4 * x.size);
  });

  it('refuses what is no function, and a function that is asynchronous', () => {
    assert.throws(() => cwasm.compile({}), /^Error: compile: expected a function/);
    assert.throws(() => compile(async () => {})(), /^Error: compile: the function returned a promise/);
  });

  describe('runs plainly, and says why,', () => {
    let calls, last;
    const REASONS = {
      'reads values that depend': (x) => tf.mul(x, x.dataSync()[0]),
      'a tensor made from JavaScript values differs': (x) => tf.mul(x, calls++ >> 1),
      'a call of ClipByValue differs': (x) => tf.clipByValue(x, -1, (calls++ >> 1) / 9),
      'random numbers': (x) => (Math.random() < 2 ? tf.neg(x) : x),
      'keeps a tensor': (x) => ((last = tf.keep(tf.neg(x))), variables.push(last), tf.abs(x)),
      'makes a variable': (x) => tf.add(x, variable(x)),
      'catches an error': (x) => (assert.throws(() => tf.gather(x, [7])), tf.neg(x)),
      'runs in JavaScript': (x) => tf.add(x, tf.string.stringToHashBucketFast(['a'], 9)),
      'view of the heap': (x) => tf.mul(x, tf.backend().typedArrayFromHeap(x)[0]),
      'computes on strings': (x) =>
        tf.engine().runKernel('Select', { condition: tf.greater(x, 0), t: tf.scalar('a'), e: tf.scalar('b') }),
      'a shape depends': (x) => tf.unique(x).values,
    };
    for (const [reason, f] of Object.entries(REASONS)) {
      it(`when ${reason}`, () => {
        calls = 0;
        const ramp = (i) => [tf.tensor([0, 0.25, 0.25, 0, i < 5 ? 0.25 : 0.75])];
        assert.match(agree(f, ramp).explain().reason, new RegExp(reason));
      });
    }

    it('when it reads a variable', () => {
      const v = variable(tf.scalar(1));
      const argsOf = (i) => (i === 5 && v.assign(tf.scalar(2)), vector(i));
      assert.match(agree((x) => tf.mul(x, v.arraySync()), argsOf).explain().reason, /reads values/);
    });

    it('when it disposes of an argument', () => {
      const f = compile((x) => [tf.neg(x), x.dispose()][0]);
      for (const x of repeat(5, (i) => random([2], i))) assert.ok(f(x) && x.isDisposed);
    });

    it('when an argument is a typed array', () => {
      assert.match(
        agree(
          (values) => tf.neg(values),
          (i) => [Float32Array.of(i >> 2)],
        ).explain().reason,
        /Float32Array/,
      );
    });

    it('under a gradient, under a profile and on another backend', async () => {
      const f = agree((x) => tf.mul(x, x), vector);
      const [x] = vector(7);
      expectSame(tf.grad(f)(x), tf.mul(x, 2));
      assert.match(f.explain().reason, /gradient/);
      assert.deepEqual((await tf.profile(() => f(x))).kernelNames, ['Multiply']);
      expectSame(
        onCpu(() => f(x)),
        tf.mul(x, x),
      );
      assert.match(f.explain().reason, /another backend/);
    });
  });
});
