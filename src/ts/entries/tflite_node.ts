// The entry point tfjs-backend-cwasm/tflite, for Node.
import { LOCAL_FILES } from '../formats/local_files';
import type { FileModel } from '../formats/model';
import type { ModelSource } from '../formats/source';
import { loadTFLite, type TFLiteLoadOptions } from '../formats/tflite/load';

export * from './tflite';

/** Loads a .tflite file onto the running backend. A string without a scheme is a path. */
export function loadTFLiteModel(source: ModelSource, options: TFLiteLoadOptions = {}): Promise<FileModel> {
  return loadTFLite(source, options, LOCAL_FILES);
}
