// What a trace, and then its program, holds of a heap. Only this leads from a program to its backend, and it leads to
// none of the application's objects. So a heap can take it back at any time, and so can the garbage collector.
import { engine, util } from '@tensorflow/tfjs-core';
import type { BackendWasm, Storage } from '../backend/backend';

/** Constants may take this much more than the application's own tensors do, and at most this part of the heap. */
const SPARE_CONSTANT_BYTES = 16 * 2 ** 20;
const CONSTANT_SHARE = 1 / 8;

interface Constant {
  storage: Storage;
  hash: number;
  users: number;
}

export const bytesOf = ({ size, dtype }: Pick<Storage, 'size' | 'dtype'>): number => size * util.bytesPerElement(dtype);

/** The holdings in one heap, and the constants that they share. */
class Tenants {
  readonly holdings = new Set<Holding>();
  private readonly constants = new Map<number, Constant[]>();
  private constantBytes = 0;

  constructor(private readonly backend: BackendWasm) {
    backend.runtime.freeRemakable = (): boolean => {
      const idle = [...this.holdings].filter((holding) => !holding.isInUse());
      for (const holding of this.holdings) if (backend.isDisposed || !holding.isInUse()) holding.free();
      return idle.length > 0;
    };
  }

  /** A constant with the contents of `storage`, or undefined if a new one would exceed the budget. */
  share(storage: Storage): Constant | undefined {
    const { exports } = this.backend.runtime;
    const hash = exports.block_hash(storage.address);
    const candidates = this.constants.get(hash) ?? [];
    let constant = candidates.find(
      ({ storage: { dtype, exposed, address } }) =>
        dtype === storage.dtype && !exposed && exports.blocks_equal(address, storage.address),
    );
    if (!constant) {
      const budget = Math.min(engine().state.numBytes + SPARE_CONSTANT_BYTES, CONSTANT_SHARE * exports.heap_limit());
      if (this.constantBytes + bytesOf(storage) > budget) return undefined;
      constant = { storage, hash, users: 0 };
      this.constants.set(hash, [...candidates, constant]);
      this.constantBytes += bytesOf(storage);
      storage.holders++;
    }
    constant.users++;
    return constant;
  }

  unshare(constant: Constant): void {
    if (--constant.users > 0) return;
    const others = this.constants.get(constant.hash)!.filter((other) => other !== constant);
    if (others.length > 0) this.constants.set(constant.hash, others);
    else this.constants.delete(constant.hash);
    this.constantBytes -= bytesOf(constant.storage);
    this.backend.letGo(constant.storage);
  }
}

const tenantsOf = new WeakMap<BackendWasm, Tenants>();

export class Holding {
  /** Undefined once it is freed. */
  backend: BackendWasm | undefined;
  /** Of the program in C, or 0. */
  address = 0;
  private readonly constants: Constant[] = [];
  private users = 0;
  private isWanted = true;
  private readonly generation: number;

  constructor(backend: BackendWasm) {
    this.backend = backend;
    this.generation = backend.generation;
    if (!tenantsOf.has(backend)) tenantsOf.set(backend, new Tenants(backend));
    tenantsOf.get(backend)!.holdings.add(this);
  }

  /** Holds a block with the contents of `storage`, if there is room for it. */
  holdConstant(storage: Storage): Storage | undefined {
    const constant = this.backend && tenantsOf.get(this.backend)!.share(storage);
    if (constant) this.constants.push(constant);
    return constant?.storage;
  }

  /** False once it is freed, or its program is left behind in an earlier heap. */
  isIn(backend: BackendWasm): boolean {
    return this.backend === backend && this.generation === backend.generation;
  }

  isInUse(): boolean {
    return this.users > 0;
  }

  /** It is not freed before the matching `endUse`. */
  beginUse(): void {
    this.users++;
  }

  endUse(): void {
    if (--this.users === 0 && !this.isWanted) this.free();
  }

  free(): void {
    this.isWanted = false;
    const { backend } = this;
    if (!backend || this.isInUse()) return;
    const tenants = tenantsOf.get(backend)!;
    if (this.address && this.isIn(backend)) backend.runtime.exports.program_destroy(this.address);
    for (const constant of this.constants.splice(0)) tenants.unshare(constant);
    tenants.holdings.delete(this);
    this.backend = undefined;
  }
}
