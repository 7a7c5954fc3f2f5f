// Reads the kernel table out of a linked binary. The structs are those of src/cc/kernel_table.h.

/** @typedef {import('../../src/ts/kernel_spec.js').KernelSpec} KernelSpec */

const MAX_INPUTS = 5;
const MAX_ATTRS = 8;

/**
 * @param {Uint8Array<ArrayBuffer>} binary a binary that was linked without threads
 * @returns {KernelSpec[]} in the order of the table, which is how the shim addresses a kernel
 */
export function readKernelTable(binary) {
  const memory = new WebAssembly.Memory({ initial: 32, maximum: 64 });
  const imports = { env: { memory, on_heap_growth() {} } };
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(binary), imports);
  const wasm = /** @type {Record<string, (index?: number) => number>} */ (exports);
  wasm._initialize();

  const [bytes, words] = [Buffer.from(memory.buffer), new Uint32Array(memory.buffer)];
  const text = (/** @type {number} */ address) => bytes.toString('utf8', address, bytes.indexOf(0, address));
  return Array.from({ length: wasm.kernel_count() }, (_, index) => {
    const [name, returnsList, ...fields] = words
      .subarray(wasm.kernel_at(index) / 4)
      .slice(0, 2 + 2 * MAX_INPUTS + MAX_ATTRS);
    const inputs = Array.from({ length: MAX_INPUTS }, (_, i) => fields.slice(2 * i, 2 * i + 2));
    return {
      name: text(name),
      inputs: inputs.filter(([address]) => address).map(([address, accepts]) => ({ name: text(address), accepts })),
      attrs: fields
        .slice(2 * MAX_INPUTS)
        .filter(Boolean)
        .map(text),
      returnsList: returnsList !== 0,
    };
  });
}
