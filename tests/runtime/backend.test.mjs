import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { cwasm, onCpu, tf } from '../support/backend.mjs';
import { expectRefusal, expectTensor, footprint } from '../support/plain.mjs';

const floats = (values, shape = [values.length]) => ({ dtype: 'float32', shape, values });

describe('the backend', () => {
  it('reads a copy of exactly the size of the tensor, or of a range of it', () => {
    const x = tf.tensor([1, 2, 3, 4, 5]);
    const values = x.dataSync();
    assert.equal(values.buffer.byteLength, 20);
    assert.ok(values.buffer instanceof ArrayBuffer);
    values[0] = 9;
    assert.deepEqual([...tf.backend().readSync(x.dataId, 0, 2)], [1, 2]);
  });

  it('takes any byte that is not zero as true', () => {
    const bools = tf.tensor(Uint8Array.of(0, 1, 2, 255), [4], 'bool');
    expectTensor(tf.cast(bools, 'int32'), { dtype: 'int32', shape: [4], values: [0, 1, 1, 1] });
    tf.backend().typedArrayFromHeap(bools)[0] = 7;
    expectTensor(tf.sum(bools), { dtype: 'int32', shape: [], values: [4] });
  });

  it('converts a buffer that a cast on the cpu backend left with two dtypes', () => {
    const whole = onCpu(() => tf.tensor([1, 2, 3], [3], 'int32'));
    const real = onCpu(() => tf.cast(whole, 'float32'));
    expectTensor(tf.add(real, 0.5), floats([1.5, 2.5, 3.5]));
    expectTensor(tf.neg(whole), { dtype: 'int32', shape: [3], values: [-1, -2, -3] });
  });

  it('takes a complex tensor over from the cpu backend', () => {
    const z = onCpu(() => tf.complex([1, 2], [3, 4]));
    expectTensor(tf.imag(z), floats([3, 4]));
  });

  it('leaves a tensor on its backend when there is no room to move it', () => {
    const x = onCpu(() => tf.fill([1000], 3));
    cwasm.setHeapLimit(footprint().bytes + 100);
    expectRefusal(() => tf.neg(x), /^Neg: .*out of memory/);
    cwasm.setHeapLimit(Infinity);
    expectTensor(tf.sum(x), floats([3000], []));
  });

  it('serves a custom kernel, which wins over ours', () => {
    const ours = tf.getKernel('Neg', 'wasm');
    tf.unregisterKernel('Neg', 'wasm');
    tf.registerKernel({
      kernelName: 'Neg',
      backendName: 'wasm',
      kernelFunc({ inputs: { x }, backend }) {
        const out = backend.makeOutput(x.shape, x.dtype);
        const address = backend.getMemoryOffset(x.dataId);
        backend.typedArrayFromHeap(out).set(backend.wasm.HEAPF32.subarray(address / 4, address / 4 + 2));
        return out;
      },
    });
    try {
      expectTensor(tf.neg([1, 2]), floats([1, 2]));
    } finally {
      tf.unregisterKernel('Neg', 'wasm');
      tf.registerKernel(ours);
    }
  });

  it('refuses a rank above 16, a missing input, and a shape that its buffer does not have', () => {
    const x = tf.ones([4]);
    const run = (inputs) => () => tf.engine().runKernel('Neg', inputs);
    expectRefusal(run({ x: tf.tensor([1], new Array(17).fill(1)) }), /^Neg: .*rank 17, above the limit of 16/);
    expectRefusal(run({}), /^Neg: x is missing/);
    expectRefusal(run({ x: { dataId: x.dataId, dtype: 'float32', shape: [400] } }), /^Neg: .*holds 4 elements/);
    expectRefusal(run({ x: 5 }), /^Neg: an input is not a tensor/);
  });

  it("adds the heap's size and use to tf.memory()", () => {
    const before = tf.memory();
    tf.zeros([1000]);
    const after = tf.memory();
    assert.equal(after.heapBytesInUse - before.heapBytesInUse, 4000);
    assert.ok(after.heapBytes >= after.heapBytesInUse + after.heapBytesInCaches);
  });

  it('keeps the result of the op before when reading a flag throws', () => {
    const kept = tf.add([1, 2], [3, 4]);
    Object.defineProperty(tf.env().getFlags(), 'WASM_USE_WINOGRAD', {
      configurable: true,
      get: () => assert.fail('no flag'),
    });
    try {
      expectRefusal(() => tf.neg(kept), /^Neg: no flag/);
    } finally {
      delete tf.env().getFlags().WASM_USE_WINOGRAD;
    }
    tf.fill([2], 9);
    assert.deepEqual(kept.arraySync(), [4, 6]);
  });

  it('lets a tensor be printed and compared in depth without reaching the heap', () => {
    assert.ok(
      inspect(tf.tensor([1, 2]), { depth: Infinity, maxArrayLength: 1000, customInspect: false }).length < 1000,
    );
  });
});
