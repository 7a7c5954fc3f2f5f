// Finds and compiles a binary: the application's if it is one of this build, and else our own.
import { util } from '@tensorflow/tfjs-core';
import { STAMP, VERSION } from '../backend/build_info';
import { settings, type WasmBinary } from '../backend/settings';
import type { Platform, Variant } from './platform';

export interface Binary {
  module: WebAssembly.Module;
  variant: Variant;
  /** Where it came from, for messages. */
  origin: string;
}

export const messageOf = (error: unknown): string => (error as Error | undefined)?.message ?? String(error);
export const fileNameOf = (variant: Variant): string => `tfjs-backend-wasm-${variant}.wasm`;

// Kept across restarts of the backend, which must be cheap.
const compiled = new Map<WasmBinary, Binary>();
const MAX_COMPILED = 8;
const warnedAbout = new Set<unknown>();

// Not by `instanceof`: a test runner's context has classes of its own.
const isA = (value: unknown, type: string): boolean => Object.prototype.toString.call(value) === `[object ${type}]`;
const isLocation = (source: unknown): source is string | URL => typeof source === 'string' || isA(source, 'URL');

function isWasmBinary(value: unknown): boolean {
  const types = ['ArrayBuffer', 'SharedArrayBuffer', 'WebAssembly.Module'];
  return isLocation(value) || ArrayBuffer.isView(value) || types.some((type) => isA(value, type));
}

export async function fetchBytes(url: string, fetcher: typeof util.fetch = fetch): Promise<ArrayBuffer> {
  const response = await fetcher(url, { credentials: 'same-origin' });
  if (!response.ok) throw new Error(`HTTP status ${response.status}`);
  return response.arrayBuffer();
}

async function compile(platform: Platform, source: WasmBinary, usePlatformFetch: boolean): Promise<WebAssembly.Module> {
  if (!isWasmBinary(source)) throw new Error('it is not a URL, bytes or a WebAssembly.Module');
  let content = source;
  if (isLocation(source)) {
    content = await (usePlatformFetch ? fetchBytes(String(source), util.fetch) : platform.read(String(source)));
  }
  if (!ArrayBuffer.isView(content) && !('byteLength' in (content as object))) return content;
  const { buffer = content as ArrayBuffer, byteOffset = 0, byteLength } = content as Partial<ArrayBufferView>;
  const head = String.fromCharCode(...new Uint8Array(buffer, byteOffset, Math.min(byteLength ?? 0, 64)));
  if (!head.startsWith('\0asm')) throw new Error(/^\s*</.test(head) ? 'it is an HTML page' : 'it is not WebAssembly');
  return WebAssembly.compile(content as BufferSource);
}

/** Fails with a message that starts with where it looked. */
async function open(platform: Platform, source: WasmBinary, usePlatformFetch = false): Promise<Binary> {
  const key = isLocation(source) ? String(source) : source;
  const origin = typeof key === 'string' && !key.startsWith('data:') ? key : 'a binary in memory';
  try {
    let binary = compiled.get(key);
    if (!binary) {
      const module = await compile(platform, source, usePlatformFetch);
      const [section] = WebAssembly.Module.customSections(module, 'tfjs-backend-cwasm');
      const [stamp, variant] = section ? String.fromCharCode(...new Uint8Array(section)).split(' ') : [];
      if (stamp !== STAMP) throw new Error(`it comes from another ${section ? 'build' : 'package'}`);
      binary = { module, variant: variant as Variant, origin };
      if (compiled.size >= MAX_COMPILED) compiled.clear();
      compiled.set(key, binary);
    }
    return binary;
  } catch (error) {
    throw new Error(`${origin}: ${messageOf(error)}`);
  }
}

/** Finds binaries for one start of the backend, and keeps what went wrong on the way. */
export class BinaryFinder {
  readonly problems: string[] = [];
  /** Why the first of the package's own files that was tried did not load. The others mostly fail alike. */
  ownProblem: string | undefined;

  /** `plainName` asks the application's place for the file that it holds for engines without SIMD. */
  constructor(
    private readonly platform: Platform,
    private readonly plainName: boolean,
  ) {}

  /** The one binary that the application supplied, if it is usable. */
  async supplied(): Promise<Binary | undefined> {
    const { binary, usePlatformFetch } = settings;
    if (binary === undefined) return undefined;
    return open(this.platform, binary, usePlatformFetch).catch((error) => this.warn(binary, error));
  }

  /** The best that can be had of `plain` and, if given, its relaxed twin. */
  async best(plain: Variant, relaxed: Variant | undefined): Promise<Binary | undefined> {
    // Most applications copy or map only the plain binaries, so a missing relaxed one deserves no warning.
    const givenRelaxed = relaxed && (await this.given(relaxed).catch(() => undefined));
    if (givenRelaxed) return givenRelaxed;
    const [givenPlain, ownRelaxed] = await Promise.all([
      this.given(plain).catch((error) => this.warn(settings.paths, error)),
      relaxed && this.own(relaxed),
    ]);
    return ownRelaxed ?? givenPlain ?? this.own(plain);
  }

  async embedded(variant: Variant): Promise<Binary | undefined> {
    try {
      const module = await this.platform.embedded?.();
      return module && (await open(this.platform, module.embeddedBinary(variant)));
    } catch (error) {
      return void this.problems.push(`Could not load the embedded binaries: ${messageOf(error)}`);
    }
  }

  private async given(variant: Variant): Promise<Binary | undefined> {
    const { paths, usePlatformFetch } = settings;
    const name = this.plainName ? 'tfjs-backend-wasm.wasm' : fileNameOf(variant);
    const location = typeof paths === 'string' ? paths + name : paths?.[name];
    if (location === undefined) return undefined;
    const binary = await open(this.platform, location, usePlatformFetch);
    if (binary.variant.startsWith('threaded') && !variant.startsWith('threaded')) {
      throw new Error(`${location}: it is ${fileNameOf(binary.variant)} under another name`);
    }
    return binary;
  }

  private async own(variant: Variant): Promise<Binary | undefined> {
    const problems = [];
    for (const source of this.platform.ownBinaries(variant)) {
      try {
        return await open(this.platform, source);
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    this.ownProblem ||= `Could not load ${problems[0] ?? fileNameOf(variant)}`;
    return undefined;
  }

  private warn(setting: unknown, error: unknown): undefined {
    const problem = `Could not load ${messageOf(error)}`;
    this.problems.push(problem);
    if (warnedAbout.has(setting)) return;
    warnedAbout.add(setting);
    console.warn(
      `tfjs-backend-cwasm: ${problem}. Loading the package's own binary instead. Serve the .wasm files of ` +
        `tfjs-backend-cwasm@${VERSION}/dist there, or remove the call that sets the path.`,
    );
  }
}
