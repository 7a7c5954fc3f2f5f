// Gets the bytes of a model file, and of the files that lie beside it.

/** A URL, the file's bytes, or under Node a path. */
export type ModelSource = string | URL | ArrayBufferLike | ArrayBufferView | Blob;

export interface LoadOptions {
  /** Gets the part of the download that is done, from 0 to 1. */
  onProgress?: (fraction: number) => void;
}

/** What the entry point for Node adds. */
export interface LocalFiles {
  urlOf(path: string): URL;
  read(url: URL): Promise<Uint8Array>;
}

export interface ModelFile {
  bytes: Uint8Array;
  /** Undefined if the application gave the bytes. */
  url?: URL;
}

async function download(url: URL, onProgress?: LoadOptions['onProgress']): Promise<Uint8Array> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const total = Number(response.headers.get('content-length'));
  if (!onProgress || !total || !response.body) return new Uint8Array(await response.arrayBuffer());
  let loaded = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, next): void {
      loaded += chunk.length;
      // A compressed response is longer than its header says.
      if (loaded < total) onProgress(loaded / total);
      next.enqueue(chunk);
    },
  });
  return new Uint8Array(await new Response(response.body.pipeThrough(counter)).arrayBuffer());
}

function urlOf(source: string | URL, files: LocalFiles | undefined): URL {
  if (files && typeof source === 'string' && !/^(blob|data|file|https?):/i.test(source)) return files.urlOf(source);
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  try {
    return new URL(source, base);
  } catch {
    throw new Error(`${JSON.stringify(source)} is not a URL`);
  }
}

/** The same memory, but never as a Node Buffer, whose `slice` would make no copy. */
const plainBytes = (view: ArrayBufferView): Uint8Array => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

export async function readSource(
  source: ModelSource,
  files: LocalFiles | undefined,
  onProgress?: LoadOptions['onProgress'],
): Promise<ModelFile> {
  if (ArrayBuffer.isView(source)) return { bytes: plainBytes(source) };
  // Not by `instanceof`, since these may come from another realm, as under Jest.
  const members = Object(source) as object;
  if ('byteLength' in members) return { bytes: new Uint8Array(source as ArrayBuffer) };
  if ('arrayBuffer' in members) return { bytes: new Uint8Array(await (source as Blob).arrayBuffer()) };
  if (typeof source !== 'string' && !('href' in members)) {
    throw new Error(`expected a URL, a path, an ArrayBuffer, a view of one or a Blob, but got ${source}`);
  }
  const url = urlOf(source as string | URL, files);
  try {
    return {
      url,
      bytes: plainBytes(await (files && url.protocol === 'file:' ? files.read(url) : download(url, onProgress))),
    };
  } catch (error) {
    throw new Error(`could not read ${url.href.slice(0, 300)}: ${(error as Error).message}`);
  }
}

/** The URL of a file that a model names, which must lie in the model's folder or below it. */
export function urlBeside(model: URL, path: string): URL {
  const names = path.split(/[/\\]/);
  if (names[0] === '' || names[0].includes(':') || names.includes('..')) {
    throw new Error(`the path ${JSON.stringify(path)} leads out of the model's folder`);
  }
  return new URL(names.map(encodeURIComponent).join('/'), model);
}

const OTHER_FILES: [start: RegExp, kind: string][] = [
  [/^$/, 'empty'],
  [/^.{4}TFL3/s, 'a TFLite model, for loadTFLiteModel'],
  // The version of its format, and then its producer, domain, version, notes or graph.
  [/^\cH[\cA-\cZ][\cR\cZ"(2:]/, 'an ONNX model, for loadONNXModel'],
  [/^(\xef\xbb\xbf)?\s*<[!?a-z]/i, "an HTML or XML page, such as a server's error page"],
  [/^(\xef\xbb\xbf)?\s*[[{]\s*"/, 'JSON, such as the model.json that tf.loadGraphModel takes'],
  [/^version https:\/\/git-lfs/, 'a Git LFS pointer to the real file'],
  [/^.{0,2}PK\cC\cD/s, 'a zip archive, such as a MediaPipe task or a PyTorch checkpoint. Unpack it first'],
  [/^.\x8b\cH/s, 'compressed with gzip. Unpack it first'],
];

/** What a file looks like, by its first bytes. It completes the sentence "it is ...". */
export function kindOfFile(bytes: Uint8Array): string | undefined {
  const start = String.fromCharCode(...bytes.subarray(0, 64));
  return OTHER_FILES.find(([pattern]) => pattern.test(start))?.[1];
}
