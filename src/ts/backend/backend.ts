// The tfjs backend: maps each dataId to a block of the heap, and moves values in and out.
import { engine, KernelBackend, util } from '@tensorflow/tfjs-core';
import type { backend_util, BackendTimingInfo, DataType, TensorInfo } from '@tensorflow/tfjs-core';
import type { HeapUsage, Runtime } from './runtime';

type BackendValues = backend_util.BackendValues;
type HeapArray = Float32Array | Int32Array | Uint8Array;

/** The values behind a dataId. Tensors of several shapes, and even dtypes, may share one. */
export interface Storage {
  /** The number of its backend. A reference would lead whoever prints or compares a tensor through the whole heap. */
  readonly owner: number;
  readonly dtype: DataType;
  readonly size: number;
  /** 0 for strings, which stay in JavaScript. */
  address: number;
  /** Its place in its backend's list of blocks, or -1. */
  slot: number;
  readonly strings: Uint8Array[] | undefined;
  refCount: number;
  /** The application has a way to write to the block. */
  exposed: boolean;
  /** The block is freed when this falls to 0. Its dataId counts once, and so does each constant or replay that needs it. */
  holders: number;
}

/** Told when the application gets at values other than through a kernel. */
export interface Watcher {
  onRead(): void;
  onExpose(): void;
}

// A property on the dataId costs a tenth of a WeakMap entry, which shows on small ops.
const STORAGE = Symbol('storage');
type DataId = object & { [STORAGE]?: Storage };

/** The part of Emscripten's module object that custom kernels use. */
export interface WasmModule {
  readonly HEAPU8: Uint8Array;
  readonly HEAP32: Int32Array;
  readonly HEAPF32: Float32Array;
  _malloc(bytes: number): number;
  _free(address: number): void;
}

const WIDTHS = { bool: 1, complex64: 8, float32: 4, int32: 4, string: 4 };

export class BackendWasm extends KernelBackend {
  /** @internal */
  watcher: Watcher | undefined;
  /** @internal */
  isDisposed = false;
  // Two copies of this package may run, so a counter would not do.
  private readonly number = Math.random();
  /** @internal How often the tensors have moved to another heap. An address from an earlier one is void. */
  generation = 0;
  private dataIds = 0;
  /** All that lies in the heap, with gaps. A Set would cost as much as a small op. */
  private readonly blocks: (Storage | undefined)[] = [];
  private readonly freeSlots: number[] = [];
  /** What the application has taken with `_malloc`. */
  private readonly looseBlocks = new Set<number>();

  /** @internal */
  constructor(
    /** @internal */ public runtime: Runtime,
    private readonly onDispose: () => void = () => {},
  ) {
    super();
  }

  /** @internal Fetches the values from another backend if need be, which may grow the heap. */
  storageOf(dataId: DataId): Storage {
    const storage = this.find(dataId);
    if (storage) return storage;
    const { tensorInfo } = engine().state;
    const info = tensorInfo.get(dataId);
    if (!info) throw new Error('the tensor is disposed, or is not a tensor');
    // The engine's own moveData frees the source first, so it would lose the tensor when our heap is full.
    const source = info.backend;
    const values = source.readSync(dataId);
    const moved = this.store(values, info.shape, info.dtype, source.refCount(dataId));
    source.disposeData(dataId, true);
    info.backend = this;
    const moves = engine().state.numDataMovesStack;
    if (moves.length > 0) moves[moves.length - 1]++;
    return this.attach(dataId, moved);
  }

  /** @internal Takes over a block of the heap, or strings, under a new dataId. */
  adopt(address: number, strings: Uint8Array[] | undefined, dtype: DataType, size: number): object {
    this.dataIds++;
    return { [STORAGE]: this.newStorage(address, strings, dtype, size, 1) };
  }

  /** @internal Undefined if the dataId is disposed, or lies on another backend. */
  find(dataId: DataId): Storage | undefined {
    const storage = dataId[STORAGE];
    return storage?.owner === this.number ? storage : undefined;
  }

  /** @internal Ends one of the holds on a block. */
  letGo(storage: Storage): void {
    if (--storage.holders > 0 || storage.slot < 0) return;
    this.runtime.exports.block_release(storage.address);
    this.blocks[storage.slot] = undefined;
    this.freeSlots.push(storage.slot);
  }

  /** @internal Goes on in another instance, with a copy of every block. If that fails, nothing has changed. */
  moveTo(runtime: Runtime): void {
    if (this.looseBlocks.size > 0) throw new Error('a block from wasm._malloc is in use, and cannot move');
    const blocks = this.blocks.filter((storage) => storage !== undefined);
    const sizes = blocks.map(({ size, dtype }) => size * WIDTHS[dtype]);
    // One growth of the right size, where many would overshoot.
    const total = sizes.reduce((sum, bytes) => sum + bytes + ABI.MAX_BLOCK_OVERHEAD, 0);
    runtime.exports.block_release(runtime.exports.block_allocate(total));
    const addresses = sizes.map((bytes) => runtime.allocate(bytes, 'the new heap'));

    const old = this.runtime;
    blocks.forEach((storage, i) => {
      runtime.bytes.set(old.bytes.subarray(storage.address, storage.address + sizes[i]), addresses[i]);
      if (storage.exposed) runtime.exports.block_expose(addresses[i]);
      storage.address = addresses[i];
    });
    runtime.freeRemakable = old.freeRemakable;
    this.runtime = runtime;
    this.generation++;
  }

  /** @internal The address of values that C is about to read. */
  readableAddress({ address, exposed, dtype, size }: Storage): number {
    if (exposed && dtype === 'bool') this.runtime.exports.normalize_bools(address, size);
    return address;
  }

  /** @internal A new dataId for a copy of numbers. */
  copy({ address, dtype, size }: Storage): object {
    return this.write(this.view(address, dtype, size), [size], dtype);
  }

  /** @internal A new dataId for elements that are given as their bytes. Those that are missing are 0. */
  writeBytes(bytes: Uint8Array, shape: number[], dtype: DataType): object {
    const size = util.sizeFromShape(shape);
    const address = this.runtime.allocate(size * WIDTHS[dtype], 'write');
    const block = this.runtime.bytes.subarray(address, address + size * WIDTHS[dtype]);
    block.set(bytes);
    block.fill(0, bytes.length);
    return this.adopt(address, undefined, dtype, size);
  }

  override write(values: BackendValues | null, shape: number[], dtype: DataType): object {
    const dataId = {};
    this.move(dataId, values, shape, dtype, 1);
    return dataId;
  }

  override move(
    dataId: object,
    values: BackendValues | null,
    shape: number[],
    dtype: DataType,
    refCount: number,
  ): void {
    this.attach(dataId, this.store(values, shape, dtype, refCount));
  }

  override async read(dataId: object): Promise<BackendValues> {
    return this.readSync(dataId);
  }

  /** A copy of the elements from `start` up to `end`. */
  override readSync(dataId: object, start?: number, end?: number): BackendValues {
    this.watcher?.onRead();
    const { strings, address, dtype, size } = this.storageOf(dataId);
    if (strings) return strings.slice(start, end);
    const parts = dtype === 'complex64' ? 2 : 1;
    return this.view(address, dtype, size).slice(parts * (start ?? 0), parts * (end ?? size));
  }

  override disposeData(dataId: DataId, force = false): boolean {
    const storage = this.find(dataId);
    if (!storage) return true;
    if (--storage.refCount > 0 && !force) return false;
    this.letGo(storage);
    dataId[STORAGE] = undefined;
    this.dataIds--;
    return true;
  }

  override refCount(dataId: object): number {
    return this.find(dataId)?.refCount ?? 0;
  }

  override incRef(dataId: object): void {
    this.storageOf(dataId).refCount++;
  }

  override numDataIds(): number {
    return this.dataIds;
  }

  override async time(f: () => void): Promise<BackendTimingInfo> {
    const start = util.now();
    f();
    return { kernelMs: util.now() - start };
  }

  override memory(): HeapUsage & { unreliable: boolean } {
    return { unreliable: false, ...this.runtime.usage() };
  }

  override floatPrecision(): 32 {
    return 32;
  }

  /** Ends the threads and frees the programs. The heap goes when the last tensor in it does. */
  override dispose(): void {
    this.isDisposed = true;
    this.runtime.freeRemakable();
    this.onDispose();
  }

  /** A tensor for a custom kernel to fill. A `memoryOffset` must come from `wasm._malloc`, and is taken over. */
  makeOutput(shape: number[], dtype: DataType, memoryOffset?: number, values?: BackendValues): TensorInfo {
    if (memoryOffset == null) return { dataId: this.write(values ?? null, shape, dtype), shape, dtype };
    this.looseBlocks.delete(memoryOffset >>> 0);
    const dataId = this.adopt(memoryOffset >>> 0, undefined, dtype, util.sizeFromShape(shape));
    this.getMemoryOffset(dataId);
    return { dataId, shape, dtype };
  }

  /** A writable view of a tensor's values. It is valid until the heap next grows, or `releaseMemory` replaces it. */
  typedArrayFromHeap({ dataId }: TensorInfo): HeapArray {
    const { dtype, size } = this.storageOf(dataId);
    if (dtype === 'string') throw new Error('typedArrayFromHeap: a string tensor is not in the heap');
    return this.view(this.getMemoryOffset(dataId), dtype, size);
  }

  /** The address of a tensor's values. */
  getMemoryOffset(dataId: object): number {
    const storage = this.storageOf(dataId);
    if (storage.address !== 0) this.runtime.exports.block_expose(storage.address);
    storage.exposed = true;
    this.watcher?.onExpose();
    return storage.address;
  }

  get wasm(): WasmModule {
    const runtime = (): Runtime => this.runtime;
    return {
      get HEAPU8() {
        return runtime().bytes;
      },
      get HEAP32() {
        return runtime().ints;
      },
      get HEAPF32() {
        return runtime().floats;
      },
      _malloc: (bytes) => {
        const address = runtime().allocate(bytes, '_malloc');
        this.looseBlocks.add(address);
        return address;
      },
      _free: (address) => {
        this.looseBlocks.delete(address >>> 0);
        runtime().exports.block_release(address);
      },
    };
  }

  private newStorage(
    address: number,
    strings: Uint8Array[] | undefined,
    dtype: DataType,
    size: number,
    refCount: number,
  ): Storage {
    const slot = strings ? -1 : (this.freeSlots.pop() ?? this.blocks.length);
    const storage = { owner: this.number, dtype, size, address, slot, strings, refCount, exposed: false, holders: 1 };
    if (slot >= 0) this.blocks[slot] = storage;
    return storage;
  }

  private attach(dataId: DataId, storage: Storage): Storage {
    this.dataIds++;
    return (dataId[STORAGE] = storage);
  }

  private view(address: number, dtype: DataType, size: number): HeapArray {
    const { bytes, ints, floats } = this.runtime;
    if (dtype === 'bool') return bytes.subarray(address, address + size);
    const start = address / 4;
    return (dtype === 'int32' ? ints : floats).subarray(start, start + (size * WIDTHS[dtype]) / 4);
  }

  private store(values: BackendValues | null, shape: number[], dtype: DataType, refCount: number): Storage {
    const size = util.sizeFromShape(shape);
    if (dtype === 'string') {
      // A string that was never set stays a hole, as tf.buffer expects.
      const strings = ((values ?? []) as Uint8Array[]).slice();
      strings.length = size;
      return this.newStorage(0, strings, dtype, size, refCount);
    }
    let numbers = (values ?? new Uint8Array(0)) as HeapArray;
    // The allocation may detach a view of our own heap.
    if (numbers.buffer === this.runtime.bytes.buffer) numbers = numbers.slice();
    const address = this.runtime.allocate(size * WIDTHS[dtype], 'write');
    const block = this.view(address, dtype, size);
    block.set(numbers.length > block.length ? numbers.slice(0, block.length) : numbers);
    if (numbers.length < block.length) block.fill(0, numbers.length);
    if (dtype === 'bool') this.runtime.exports.normalize_bools(address, size);
    return this.newStorage(address, undefined, dtype, size, refCount);
  }
}
