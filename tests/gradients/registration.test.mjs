// What registerGradients() does to the engine, and when.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { cwasm, tf } from '../support/backend.mjs';
import { expectRefusal } from '../support/plain.mjs';
import { useGradients } from './registration.mjs';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));

function node(...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });
  assert.equal(status, 0, stderr.slice(-4000));
  return { stdout, stderr };
}

/** Runs `steps` in a new process, and gives what it prints. tfjs-core's gradient of mirrorPad gives 1,1,1. */
function printedAfter(steps) {
  const { stdout, stderr } = node(
    '--input-type=module',
    '--eval',
    `import { cwasm, require, startBackend, tf } from '${new URL('../support/backend.mjs', import.meta.url)}';
     await startBackend();
     const loadCore = () => require('@tensorflow/tfjs-layers');
     const own = () => tf.registerGradient({ kernelName: 'MirrorPad', gradFunc: () => ({ x: () => tf.fill([3], 7) }) });
     ${steps};
     process.stdout.write(\`\${tf.grad((x) => tf.mirrorPad(tf.relu(x), [[1, 1]], 'reflect'))(tf.ones([3])).dataSync()}\`);`,
  );
  return stdout + stderr;
}

describe('registerGradients()', () => {
  it('is not implied by the import', () => assert.equal(printedAfter('loadCore()'), '1,1,1'));

  it("needs none of tfjs-core's gradients", () => assert.equal(printedAfter('cwasm.registerGradients()'), '1,3,1'));

  it("outlasts tfjs-core's gradients that load later", () => {
    assert.equal(printedAfter('cwasm.registerGradients(); loadCore()'), '1,3,1');
  });

  it("is silent, and a second call keeps the application's gradient", () => {
    const steps = `loadCore();
      tf.env().setFlags({ ...tf.env().getFlags(), DEBUG: true });
      cwasm.registerGradients();
      tf.env().setFlags({ ...tf.env().getFlags(), DEBUG: false });
      own();
      cwasm.registerGradients()`;
    assert.equal(printedAfter(steps), '7,7,7');
  });

  it("changes the outcome of only those of tfjs-core's specs that pin a wrong or a refused gradient", () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'cwasm-gradient-specs-'));
    const file = path.join(folder, 'results.json');
    node(here('run-specs.mjs'), file);
    const results = JSON.parse(fs.readFileSync(file, 'utf8'));
    fs.rmSync(folder, { recursive: true });
    assert.ok(results.filter(({ status }) => status === 'passed').length > 400);
    assert.deepEqual(
      results.filter(({ status }) => status === 'failed').map(({ name }) => name.replace(' wasm {}', ':')),
      [
        'gradients: errors if relevant ops are missing grads', // logicalAnd has the gradient zero
        'avgPool: gradient x=[3,3,1] f=[3,3] s=1 p=explicit', // it counts the padding, which avgPool does not
        'depthwiseConv2d gradients: throws error on dilations > 1',
        'mirrorPad: grad', // these two drop what the mirrored elements add
        'mirrorPad: gradient with clones',
      ],
    );
  });
});

describe('the backward pass', () => {
  useGradients();

  it('frees what it saved when a function or a gradient throws', () => {
    const fail = () => cwasm.igamma(null, 1);
    const x = tf.ones([3]);
    expectRefusal(() => tf.grad((at) => tf.exp(tf.square(at)) && fail())(x), /Igamma/);
    const failing = tf.customGrad((at) => ({ value: tf.clone(at), gradFunc: fail }));
    expectRefusal(() => tf.grad((at) => tf.exp(failing(tf.square(at))))(x), /Igamma/);
  });

  it("leaves the caller's dy alone, and a dy that a gradient keeps", () => {
    let kept;
    const hook = tf.customGrad((x) => ({ value: tf.clone(x), gradFunc: (dy) => (kept = tf.keep(dy)) }));
    const dy = tf.tensor([2]);
    const dx = tf.grad((x) => tf.add(hook(x), x))(tf.ones([1]), dy);
    assert.deepEqual(
      [dx, dy, kept].map((tensor) => tensor.arraySync()),
      [[4], [2], [2]],
    );
    kept.dispose();
  });

  it('takes a partial derivative under another tape too', () => {
    const f = (x) => {
      const twice = tf.mul(x, 2);
      return tf.grad((at) => tf.mul(at, twice))(x);
    };
    const { value, grad } = tf.valueAndGrad(f)(tf.scalar(3));
    assert.deepEqual([value.arraySync(), grad.arraySync()], [6, 2]);
  });

  it('uploads nothing large, and reads nothing', () => {
    const x = tf.ones([64, 64]);
    const f = (at) => tf.mean(tf.sum(tf.abs(tf.spectral.rfft(tf.unstack(tf.stack([at, at]))[0])), 0));
    const backend = tf.backend();
    const sizes = [];
    backend.write = (values, ...rest) =>
      sizes.push(values.length) && Object.getPrototypeOf(backend).write.call(backend, values, ...rest);
    backend.readSync = () => assert.fail('it read a tensor');
    try {
      tf.grad(f)(x);
    } finally {
      delete backend.write;
      delete backend.readSync;
    }
    assert.equal(Math.max(...sizes), 1);
  });
});
