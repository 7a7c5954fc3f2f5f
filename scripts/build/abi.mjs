// Reads what C and JavaScript share out of a linked binary: the facts of src/cc/program/abi.c, and the kernel table.

/** @typedef {import('../../src/ts/backend/kernel_spec.js').KernelSpec} KernelSpec */

/**
 * @typedef {object} Abi
 * @property {Record<string, number>} facts
 * @property {string[]} dtypes in the order of their bits
 * @property {KernelSpec[]} kernels in the order of the table, which is how the shim addresses a kernel
 */

/**
 * @param {Uint8Array<ArrayBuffer>} binary a binary that was linked without threads
 * @returns {Abi}
 */
export function readAbi(binary) {
  const memory = new WebAssembly.Memory({ initial: 32, maximum: 64 });
  const imports = { env: { memory, on_heap_growth() {}, on_full_heap() {}, engine_log: Math.log } };
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(binary), imports);
  const wasm = /** @type {Record<string, (index?: number) => number>} */ (exports);
  wasm._initialize();

  const [bytes, words] = [Buffer.from(memory.buffer), new Int32Array(memory.buffer)];
  const text = (/** @type {number} */ address) => bytes.toString('utf8', address, bytes.indexOf(0, address));
  /** @type {Record<string, number>} */
  const facts = {};
  for (let at = wasm.abi_facts() / 4; text(words[at]); at += 2) facts[text(words[at])] = words[at + 1];

  const dtypes = [];
  for (let bit = 1; bit & facts.ANY_DTYPE; bit *= 2) dtypes.push(text(wasm.dtype_name(bit)));

  const kernels = Array.from({ length: wasm.kernel_count() }, (_, index) => {
    const kernel = words.subarray(wasm.kernel_at(index) / 4);
    const inputs = Array.from({ length: facts.MAX_INPUTS }, (_, i) =>
      kernel.subarray(facts.KERNEL_INPUTS + i * facts.INPUT_WORDS),
    );
    return {
      name: text(kernel[facts.KERNEL_NAME]),
      inputs: inputs
        .filter((input) => input[facts.INPUT_NAME])
        .map((input) => ({ name: text(input[facts.INPUT_NAME]), accepts: input[facts.INPUT_ACCEPTS] })),
      attrs: [...kernel.subarray(facts.KERNEL_ATTRS).slice(0, facts.MAX_ATTRS)].filter(Boolean).map(text),
      returnsList: bytes[wasm.kernel_at(index) + facts.KERNEL_RETURNS_LIST] !== 0,
      isSizedByValues: bytes[wasm.kernel_at(index) + facts.KERNEL_IS_SIZED_BY_VALUES] !== 0,
    };
  });
  return { facts, dtypes, kernels };
}
