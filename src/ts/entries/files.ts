// The entry point tfjs-backend-cwasm/node: graph and layers models on the file system.
import { io } from '@tensorflow/tfjs-core';
import { loadModel } from '../extensions/files/load';
import { pathOf, SCHEME } from '../extensions/files/paths';
import { saveModel } from '../extensions/files/save';

function rethrow(error: Error): never {
  throw new Error(`fileSystem: ${error.message}`, { cause: error });
}

/** Loads from a model.json or from its folder, and saves into a folder. `location` is a path or a file:// URL. */
export function fileSystem(location: string | URL, options?: Pick<io.LoadOptions, 'onProgress'>): io.IOHandler {
  if (typeof location !== 'string' && (location as URL | null)?.protocol !== 'file:') {
    throw new Error(`fileSystem: expected a path or a file:// URL, but got ${location}`);
  }
  const path = pathOf(location);
  return {
    load: () => loadModel(path, options?.onProgress).catch(rethrow),
    save: (artifacts) => saveModel(path, artifacts).catch(rethrow),
  };
}

/** Makes `file://` work in `loadGraphModel`, `loadLayersModel` and `model.save`. */
export function registerFileSystem(): void {
  const route = (url: string | string[], options?: io.LoadOptions): io.IOHandler =>
    typeof url === 'string' && url.startsWith(SCHEME) ? fileSystem(url, options) : (null as never);
  // tfjs refuses a URL that two routers take, as after a second call, or beside tfjs-node.
  if (io.getLoadHandlers(`${SCHEME}model.json`).length === 0) io.registerLoadRouter(route);
  if (io.getSaveHandlers(`${SCHEME}model`).length === 0) io.registerSaveRouter(route);
}
