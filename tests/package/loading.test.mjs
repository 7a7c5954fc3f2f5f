import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from '../../scripts/build/shell.mjs';
import { createApplication, inFreshProcess, temporaryFolder } from '../support/application.mjs';

const SIMD = 'tfjs-backend-wasm-simd.wasm';
const OURS = path.join(ROOT, 'dist');

/** Runs `setUp`, which is source text, then starts the backend twice. */
function start(setUp, cwd = ROOT) {
  const run = async (require, [setUp, entry]) => {
    const [tf, cwasm, fs] = [require('@tensorflow/tfjs-core'), require(entry), require('node:fs')];
    cwasm.setThreadsCount(1);
    await new Function('tf', 'cwasm', 'fs', `return (async () => { ${setUp} })()`)(tf, cwasm, fs);
    const warnings = [];
    console.warn = (text) => warnings.push(text);
    const started = await tf.setBackend('wasm');
    const info = cwasm.getBackendInfo();
    const value = started && tf.neg(2).arraySync();
    tf.engine().reset();
    await tf.setBackend('wasm');
    return { started, value, warnings, ...info };
  };
  return inFreshProcess(run, [setUp, cwd === ROOT ? OURS + '/tf-backend-wasm.node.js' : 'tfjs-backend-cwasm'], { cwd })
    .result;
}

function folderWith(bytes) {
  const folder = temporaryFolder();
  fs.writeFileSync(path.join(folder, SIMD), bytes);
  return `${folder}/`;
}

describe('loading the binary', () => {
  const file = JSON.stringify(path.join(OURS, SIMD));
  const supplies = {
    'a path': file,
    'a URL': `new URL('file://' + ${file})`,
    bytes: `fs.readFileSync(${file})`,
    'an ArrayBuffer': `new Uint8Array(fs.readFileSync(${file})).buffer`,
    'a module': `await WebAssembly.compile(fs.readFileSync(${file}))`,
  };
  for (const [kind, source] of Object.entries(supplies)) {
    it(`takes ${kind}`, () => {
      const { binary, value, warnings, reasons } = start(`cwasm.setWasmBinary(${source})`);
      assert.deepEqual([binary, value, warnings], [SIMD, -2, []]);
      assert.match(reasons.join(), /application supplied/);
    });
  }

  const ownBytes = () => fs.readFileSync(path.join(OURS, SIMD));
  const faults = {
    'is missing': [() => `${temporaryFolder()}/`, /ENOENT/],
    'is an HTML page': [() => folderWith('\n<!doctype html><title>404</title>'), /HTML page/],
    'is cut short': [() => folderWith(ownBytes().subarray(0, 5000)), /compile/],
    "is tfjs-backend-wasm's": [() => `${ROOT}node_modules/@tensorflow/tfjs-backend-wasm/dist/`, /another package/],
    'is from another build': [
      () => folderWith(ownBytes().fill('z', ownBytes().length - 9, ownBytes().length - 6)),
      /another build/,
    ],
  };
  for (const [fault, [makeFolder, cause]] of Object.entries(faults)) {
    it(`warns once and loads its own when the given one ${fault}`, () => {
      const folder = makeFolder();
      const { value, origin, warnings } = start(`cwasm.setWasmPaths(${JSON.stringify(folder)})`);
      assert.deepEqual([value, path.dirname(origin), warnings.length], [-2, OURS, 1]);
      assert.ok(warnings[0].includes(folder + SIMD) && warnings[0].includes('Serve the .wasm files'), warnings[0]);
      assert.match(warnings[0], cause);
    });
  }

  it('does not warn when the application has copied only the three usual files', () => {
    const { value, warnings } = start(`cwasm.setWasmPaths(${JSON.stringify(folderWith(ownBytes()))})`);
    assert.deepEqual([value, warnings], [-2, []]);
  });

  it('fetches through the platform when asked to', () => {
    const { value, origin } = start(`
      tf.env().platform.fetch = async (url) => new Response(fs.readFileSync(${JSON.stringify(OURS)} + url.slice(4)));
      cwasm.setWasmPaths('app:/', true)`);
    assert.equal(value, -2);
    assert.match(origin, /^app:\//);
  });

  it('names what is wrong with a binary of the wrong type, and loads its own', () => {
    const { value, warnings } = start(`cwasm.setWasmBinary(Promise.resolve())`);
    assert.equal(value, -2);
    assert.match(warnings.join(), /it is not a URL, bytes or a WebAssembly.Module/);
  });

  it('forgets the path after setWasmPath(null)', () => {
    const { value, warnings } = start(`cwasm.setWasmPath('missing.wasm'); cwasm.setWasmPath(null)`);
    assert.deepEqual([value, warnings], [-2, []]);
  });

  it('tells why there is one thread when the given binary has no more', () => {
    const { threads, reasons } = start(`cwasm.setThreadsCount(2); cwasm.setWasmBinary(${file})`);
    assert.equal(threads, 1);
    assert.match(reasons.join(), /No threads in .*simd\.wasm/);
  });

  it('starts when the working folder is gone', () => {
    const folder = JSON.stringify(temporaryFolder());
    assert.equal(start(`process.chdir(${folder}); fs.rmdirSync(${folder})`).value, -2);
  });

  it("works with a test runner's globals: another URL class and no TextDecoder", () => {
    const run = async (require, file) => {
      const [tf, cwasm] = [require('@tensorflow/tfjs-core'), require('./dist/tf-backend-wasm.node.js')];
      cwasm.setWasmBinary(require('node:url').pathToFileURL(file));
      Object.assign(globalThis, { URL: class {}, TextDecoder: undefined });
      await tf.setBackend('wasm');
      require('node:assert').throws(() => tf.engine().runKernel('Add', { a: tf.ones([2]), b: tf.ones([3]) }), /Add: /);
      return cwasm.getBackendInfo().origin;
    };
    assert.match(inFreshProcess(run, path.join(OURS, SIMD)).result, /^file:/);
  });

  it('obeys the flags', () => {
    const flag = (name) => `cwasm.setThreadsCount(2); tf.env().set('WASM_HAS_${name}_SUPPORT', false)`;
    assert.equal(start(flag('SIMD')).binary, SIMD);
    assert.equal(start(flag('RELAXED_SIMD')).binary, 'tfjs-backend-wasm-threaded-simd.wasm');
    const { threads, reasons } = start(flag('MULTITHREAD'));
    assert.equal(threads, 1);
    assert.match(reasons.join(), /WASM_HAS_MULTITHREAD_SUPPORT is false/);
  });

  it('makes do with less where a large memory is refused', () => {
    const { value } = start(`
      WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
        construct(Memory, [limits]) {
          if (limits.maximum > 8192) throw new RangeError('too much');
          return new Memory(limits);
        },
      })`);
    assert.equal(value, -2);
  });

  it('takes the embedded binaries when the files are gone, and tells once why it cannot start without them', () => {
    const app = createApplication();
    const dist = path.join(app, 'node_modules/tfjs-backend-cwasm/dist');
    const remove = (names) =>
      fs.readdirSync(dist).forEach((name) => names.test(name) && fs.rmSync(path.join(dist, name)));
    remove(/\.wasm$/);
    const { value, threads, warnings } = start('cwasm.setThreadsCount(2)', app);
    assert.deepEqual([value, threads, warnings], [-2, 2, []]);

    remove(/^embedded/);
    const { started, binary, error } = start('cwasm.setThreadsCount(2)', app);
    assert.deepEqual([started, binary, error.match(/ENOENT/g).length], [false, null, 1]);
    assert.match(error, /simd\.wasm.*embedded.*setWasmPaths/s);
  });

  describe('on a host that forbids compiling', () => {
    const forbid = `
      const refuse = () => { throw new WebAssembly.CompileError('not allowed here'); };
      WebAssembly.Module = new Proxy(WebAssembly.Module, { construct: refuse });
      WebAssembly.compile = async () => refuse();`;

    it('says so', () => {
      const { error } = start(forbid);
      assert.match(error, /^This host forbids compiling WebAssembly: not allowed here/);
      assert.doesNotMatch(error, /Serve the/);
    });

    it('runs a compiled module, of the fastest kind that the engine has', () => {
      const { binary } = start('');
      const module = `await WebAssembly.compile(fs.readFileSync(${JSON.stringify(path.join(OURS, binary))}))`;
      const result = start(`cwasm.setWasmBinary(${module}); ${forbid}`);
      assert.deepEqual([result.binary, result.value], [binary, -2]);
    });
  });
});
