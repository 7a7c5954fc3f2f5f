// The entry point tfjs-backend-cwasm/onnx, for bundlers, modules and script tags.
import type { FileModel } from '../formats/model';
import type { ModelSource } from '../formats/source';
import { loadONNX, type ONNXLoadOptions } from '../formats/onnx/load';

export type { FileModel, ModelInputs, TensorDescription } from '../formats/model';
export type { ModelSource, ONNXLoadOptions };

/** Loads a .onnx file onto the running backend. */
export function loadONNXModel(source: ModelSource, options: ONNXLoadOptions = {}): Promise<FileModel> {
  return loadONNX(source, options, undefined);
}
