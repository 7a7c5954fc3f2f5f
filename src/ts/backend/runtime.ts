// One instance of a binary: its functions, and views of its heap.

/** The functions that the C code marks with EXPORT. An address above 2 GiB comes back negative. */
export interface WasmExports {
  _initialize(): void;
  _emscripten_stack_restore(pointer: number): void;
  block_allocate(bytes: number): number;
  block_expose(block: number): void;
  block_hash(block: number): number;
  block_release(block: number): void;
  blocks_equal(first: number, second: number): number;
  emscripten_stack_get_current(): number;
  error_message(): number;
  heap_bytes_allocated(): number;
  heap_limit(): number;
  heap_set_limit(bytes: number): void;
  integers_pay(depth: number, columns: number): number;
  normalize_bools(block: number, count: number): void;
  op_abandon(): void;
  op_call(kernel: number, record: number, inputCount: number, options: number): number;
  op_finish(): void;
  op_record(): number;
  program_call(program: number, kernel: number, record: number, inputCount: number, outputCount: number): number;
  program_create(options: number): number;
  program_destroy(program: number): void;
  program_optimize(program: number): number;
  program_value(program: number, dtype: number, size: number, constant: number, isResult: boolean): number;
  replay_continue(replay: number, mayPause: boolean): number;
  replay_create(program: number): number;
  replay_destroy(replay: number): void;
  square_plus(a: number, b: number): number;
  weight_cache_bytes(): number;
  // In the threaded binaries only.
  pool_set_threads(count: number, maySleep: boolean): void;
  pool_stop(): number;
}

export interface HeapUsage {
  /** The size of the wasm memory, which never shrinks. */
  heapBytes: number;
  /** What tensors and thread stacks take. */
  heapBytesInUse: number;
  /** Packed weights, which are dropped when memory runs short. */
  heapBytesInCaches: number;
}

/** What src/cc/base/host.h declares. The runtime does not exist yet when a binary is instantiated with them. */
export const hostFunctions = (runtime: () => Runtime): WebAssembly.ModuleImports => ({
  engine_log: Math.log,
  on_full_heap: (): boolean => runtime().freeRemakable(),
  on_heap_growth: (): void => runtime().refreshViews(),
});

export class Runtime {
  /** Frees what can be made again, and returns whether there was any. It runs inside an allocation, so it must make none. */
  freeRemakable = (): boolean => false;

  // Growth outdates these, so never keep one across a call that can allocate.
  bytes!: Uint8Array;
  ints!: Int32Array;
  floats!: Float32Array;
  doubles!: Float64Array;

  readonly record: number;
  private readonly stackTop: number;

  /** `exports` must be initialised, and have this runtime's `hostFunctions`. */
  constructor(
    readonly exports: WasmExports,
    readonly memory: WebAssembly.Memory,
    private readonly maximumBytes: number,
  ) {
    this.record = exports.op_record() >>> 0;
    this.stackTop = exports.emscripten_stack_get_current();
    this.refreshViews();
  }

  refreshViews(): void {
    const { buffer } = this.memory;
    this.bytes = new Uint8Array(buffer);
    this.ints = new Int32Array(buffer);
    this.floats = new Float32Array(buffer);
    this.doubles = new Float64Array(buffer);
  }

  setLimit(bytes: number): void {
    this.exports.heap_set_limit(Math.min(bytes, this.maximumBytes));
  }

  /** `purpose` starts the message of the error. */
  allocate(bytes: number, purpose: string): number {
    const address = this.exports.block_allocate(bytes) >>> 0;
    if (address === 0) {
      const inUse = this.exports.heap_bytes_allocated();
      throw new Error(`${purpose}: out of memory: could not allocate ${bytes} bytes, with ${inUse} in use`);
    }
    return address;
  }

  /** The message of the C code's last failure. */
  errorMessage(): string {
    return this.textAt(this.exports.error_message() >>> 0);
  }

  textAt(start: number): string {
    // C's texts are ASCII, and some hosts, such as Jest's jsdom, have no TextDecoder.
    return String.fromCharCode(...this.bytes.subarray(start, this.bytes.indexOf(0, start)));
  }

  /** A trap unwinds wasm's frames, but neither its stack pointer nor the op's memory. */
  recoverFromTrap(): void {
    this.exports.op_abandon();
    this.exports._emscripten_stack_restore(this.stackTop);
  }

  usage(): HeapUsage {
    const cached = this.exports.weight_cache_bytes();
    return {
      heapBytes: this.bytes.length,
      heapBytesInUse: this.exports.heap_bytes_allocated() - cached,
      heapBytesInCaches: cached,
    };
  }
}
