import assert from 'node:assert/strict';
import { inFreshProcess } from '../support/application.mjs';

describe('threads', () => {
  it('give the same bits for every count, which is obeyed exactly', () => {
    const run = async (require, threads) => {
      const tf = require('@tensorflow/tfjs-core');
      const cwasm = require('./dist/tf-backend-wasm.node.js');
      cwasm.setThreadsCount(threads);
      await tf.setBackend('wasm');
      tf.exp(tf.ones([500, 500])).dispose(); // starts the workers
      await new Promise((resolve) => setTimeout(resolve, 300));
      const random = (...shape) => tf.randomUniform(shape, -1, 1, 'float32', shape.length + shape[0]);
      const x = random(2, 61, 67, 40);
      const outputs = [
        ...[1, 3, 5].flatMap((size) => [1, 2].map((s) => tf.conv2d(x, random(size, size, 40, 36), s, 'same'))),
        tf.depthwiseConv2d(x, random(3, 3, 40, 1), 1, 'same'),
        tf.matMul(random(130, 700), random(700, 300)),
        tf.matMul(random(1, 700), random(700, 3000)),
        tf.avgPool(x, 3, 2, 'same'),
        ...[undefined, 3, [0, 1]].map((axis) => tf.sum(x, axis)),
        tf.cumsum(tf.reshape(x, [-1])),
        tf.softmax(x),
        tf.tanh(x),
        tf.transpose(x),
      ];
      const hash = (t) => require('node:crypto').createHash('sha1').update(t.dataSync()).digest('hex');
      return { threads: cwasm.getThreadsCount(), hashes: outputs.map(hash) };
    };
    const { hashes } = inFreshProcess(run, 1).result;
    for (const threads of [2, 3, 7]) assert.deepEqual(inFreshProcess(run, threads).result, { threads, hashes });
  });

  it('all end with the backend, over 50 starts', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js').setThreadsCount(3);
      const exits = [];
      process.on('worker', (worker) => exits.push(new Promise((resolve) => worker.once('exit', resolve))));
      const factory = tf.findBackendFactory('wasm');
      const keepAlive = setInterval(() => {}, 1000);
      for (let i = 0; i < 50; i++) {
        await tf.setBackend('wasm');
        tf.exp(tf.ones([500, 500])).dispose(); // starts the workers
        await new Promise((resolve) => setTimeout(resolve, i % 5 ? 0 : 150));
        tf.tidy(() => void tf.exp(tf.ones([500, 500])));
        tf.removeBackend('wasm');
        tf.registerBackend('wasm', factory);
      }
      await Promise.all(exits);
      clearInterval(keepAlive);
      return exits.length;
    });
    assert.equal(result, 100);
  });

  for (const [interruption, left] of Object.entries({ 'a second start': 2, 'a removal': 0, 'a reset': 0 })) {
    it(`of a start that ${interruption} overtakes all end`, () => {
      const run = async (require, [interruption, left]) => {
        const tf = require('@tensorflow/tfjs-core');
        const cwasm = require('./dist/tf-backend-wasm.node.js');
        cwasm.setThreadsCount(3);
        let alive = 0;
        process.on('worker', (worker) => (alive++, worker.once('exit', () => alive--)));
        const interrupt = {
          'a second start': () => tf.setBackend('wasm'),
          'a removal': () => tf.removeBackend('wasm'),
          'a reset': () => tf.engine().reset(),
        }[interruption];
        await Promise.all([tf.setBackend('wasm'), interrupt()]);
        cwasm.getBackendInfo(); // starts the workers
        for (let i = 0; i === 0 || (i < 200 && alive > left); i++) await new Promise((done) => setTimeout(done, 50));
        if (left > 0) tf.ones([1000]);
        const { threads, heapBytesInUse } = cwasm.getBackendInfo();
        return [alive, threads, heapBytesInUse === (left > 0 ? tf.memory().heapBytesInUse : 0)];
      };
      assert.deepEqual(inFreshProcess(run, [interruption, left]).result, [left, left && 3, true]);
    });
  }

  it('run when the application calls the factory itself', () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      const cwasm = require('./dist/tf-backend-wasm.node.js');
      cwasm.setThreadsCount(2);
      const backend = await tf.findBackendFactory('wasm')();
      tf.removeBackend('wasm');
      tf.registerBackend('wasm', () => backend);
      await tf.setBackend('wasm');
      return [cwasm.getThreadsCount(), tf.sum(tf.ones([1000, 1000])).arraySync()];
    });
    assert.deepEqual(result, [2, 1e6]);
  });

  it('leave by themselves when another of them cannot start, as a browser is slow to terminate them', () => {
    const { result } = inFreshProcess(async (require) => {
      const threads = require('node:worker_threads');
      let exited;
      threads.Worker = class extends threads.Worker {
        constructor(...args) {
          if (exited) throw new Error('one is enough');
          super(...args);
          exited = new Promise((resolve) => this.once('exit', () => resolve(true)));
        }
        terminate() {}
      };
      const cwasm = require('./dist/tf-backend-wasm.node.js');
      cwasm.setThreadsCount(3);
      await require('@tensorflow/tfjs-core').setBackend('wasm');
      cwasm.getThreadsCount(); // starts the workers
      let timer;
      const left = await Promise.race([exited, new Promise((resolve) => (timer = setTimeout(resolve, 20e3, false)))]);
      clearTimeout(timer);
      return left;
    });
    assert.equal(result, true);
  });

  it('run inside a worker thread, and let it end', () => {
    const { result } = inFreshProcess(async (require) => {
      const work = async () => {
        const [tf, cwasm] = [require('@tensorflow/tfjs-core'), require('./dist/tf-backend-wasm.node.js')];
        cwasm.setThreadsCount(3);
        await tf.setBackend('wasm');
        tf.exp(tf.ones([500, 500])).dispose(); // starts the workers
        await new Promise((resolve) => setTimeout(resolve, 300));
        const sum = tf.sum(tf.ones([1000, 1000])).arraySync();
        require('node:worker_threads').parentPort.postMessage([cwasm.getThreadsCount(), sum]);
      };
      const worker = new (require('node:worker_threads').Worker)(`(${work})()`, { eval: true });
      return Promise.all(['message', 'exit'].map((event) => require('node:events').once(worker, event)));
    });
    assert.deepEqual(result, [[[3, 1e6]], [0]]);
  });

  it("turn a worker's trap into an error, and work on", () => {
    const { result } = inFreshProcess(async (require) => {
      // With its stack outside the memory, the worker traps in its first task, and the calling thread never does.
      const threads = require('node:worker_threads');
      threads.Worker = class extends threads.Worker {
        constructor(source, options) {
          super(source, { ...options, workerData: { ...options.workerData, stackTop: 2 ** 31 } });
        }
      };
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js').setThreadsCount(2);
      await tf.setBackend('wasm');
      const kept = tf.tensor(new Float32Array(2 ** 22).fill(1));
      const { heapBytesInUse } = tf.memory();
      const messages = [];
      for (const end = Date.now() + 60e3; messages.length < 3 && Date.now() < end;) {
        try {
          tf.exp(kept).dispose();
        } catch (error) {
          messages.push(`${error.name}: ${error.message}`);
        }
      }
      const leaked = tf.memory().heapBytesInUse - heapBytesInUse;
      return { messages, leaked, sum: tf.sum(tf.slice(kept, 2 ** 21, 100)).arraySync() };
    });
    const messages = Array(3).fill('Error: Exp: internal error: a worker thread trapped');
    assert.deepEqual(result, { messages, leaked: 0, sum: 100 });
  });

  it("turn the calling thread's trap into an error, and work on", () => {
    const { result } = inFreshProcess(async (require) => {
      const tf = require('@tensorflow/tfjs-core');
      require('./dist/tf-backend-wasm.node.js').setThreadsCount(2);
      await tf.setBackend('wasm');
      const shape = [2 ** 22];
      const kept = tf.ones(shape);
      tf.exp(kept).dispose();
      const { heapBytesInUse } = tf.memory();
      // A forged tensor that lies past the end of the memory.
      const x = { dataId: tf.backend().adopt(2 ** 31, undefined, 'float32', shape[0]), shape, dtype: 'float32' };
      try {
        tf.engine().runKernel('Exp', { x });
      } catch ({ message }) {
        return { message, leaked: tf.memory().heapBytesInUse - heapBytesInUse, sum: tf.sum(kept).arraySync() };
      }
    });
    assert.match(result.message, /^Exp: internal error: /);
    assert.deepEqual([result.leaked, result.sum], [0, 2 ** 22]);
  });

  for (const refused of [false, true]) {
    it(`start with the first large op under Node${refused ? ', which runs even if they are refused' : ''}`, () => {
      const run = async (require, refused) => {
        const threads = require('node:worker_threads');
        let launched = 0;
        threads.Worker = class extends threads.Worker {
          constructor(...args) {
            launched++;
            if (refused) throw new Error('not here');
            super(...args);
          }
        };
        const tf = require('@tensorflow/tfjs-core');
        require('./dist/tf-backend-wasm.node.js').setThreadsCount(2);
        await tf.setBackend('wasm');
        tf.exp(tf.ones([4]));
        const afterSmallOp = launched;
        const product = tf.matMul(tf.ones([100, 100]), tf.ones([100, 100])).dataSync();
        return [afterSmallOp, launched, product.every((value) => value === 100)];
      };
      assert.deepEqual(inFreshProcess(run, refused).result, [0, 1, true]);
    });
  }

  it('fall back to one when a worker cannot start, and keep no stacks', () => {
    const { result } = inFreshProcess(async (require) => {
      require('node:worker_threads').Worker = function () {
        throw new Error('not here');
      };
      const tf = require('@tensorflow/tfjs-core');
      const cwasm = require('./dist/tf-backend-wasm.node.js');
      cwasm.setThreadsCount(4);
      await tf.setBackend('wasm');
      return { ...cwasm.getBackendInfo(), sum: tf.sum(tf.ones([1000, 1000])).arraySync() };
    });
    assert.deepEqual([result.threads, result.sum, result.heapBytesInUse], [1, 1e6, 0]);
    assert.match(result.reasons.join(), /worker could not start: not here/);
  });
});
