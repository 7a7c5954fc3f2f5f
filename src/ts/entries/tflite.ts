// The entry point tfjs-backend-cwasm/tflite, for bundlers, modules and script tags.
import type { FileModel } from '../formats/model';
import type { ModelSource } from '../formats/source';
import { loadTFLite, type TFLiteLoadOptions } from '../formats/tflite/load';

export * from '../formats/tflite';
export type { FileModel, ModelInputs, TensorDescription } from '../formats/model';
export type { ModelSource, TFLiteLoadOptions };

/** Loads a .tflite file onto the running backend. */
export function loadTFLiteModel(source: ModelSource, options: TFLiteLoadOptions = {}): Promise<FileModel> {
  return loadTFLite(source, options, undefined);
}
