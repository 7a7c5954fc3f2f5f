// The entry point tfjs-backend-cwasm/onnx, for Node.
import { LOCAL_FILES } from '../formats/local_files';
import type { FileModel } from '../formats/model';
import type { ModelSource } from '../formats/source';
import { loadONNX, type ONNXLoadOptions } from '../formats/onnx/load';

export * from './onnx';

/** Loads a .onnx file onto the running backend. */
export function loadONNXModel(source: ModelSource, options: ONNXLoadOptions = {}): Promise<FileModel> {
  return loadONNX(source, options, LOCAL_FILES);
}
