// The steps from the bytes of an ONNX file to a model.
import { loadModel, type Definition, type FileModel, type TensorDescription } from '../model';
import type { LocalFiles, ModelFile, ModelSource } from '../source';
import { checkLength, dtypeOf, type Weights } from '../weights';
import { Editor } from './editor';
import { readExternalData, type ONNXLoadOptions } from './external';
import { simplify } from './fusions';
import type { Edge } from './graph';
import { declaredShape, inputsOf, Linker } from './link';
import { lower } from './lower';
import { readModel, type ValueInfoProto } from './messages';
import { NO_BYTES, typeOfCode } from './stored';

export type { ONNXLoadOptions };

/** A byte holds two weights at most, and each passes through a few nodes. */
const FOLDED_ELEMENTS_PER_BYTE = 16;

function describe(info: ValueInfoProto, edge: Edge): TensorDescription {
  const type = typeOfCode(info.type?.tensorType?.elemType) ?? edge.type ?? 'float32';
  return { name: info.name ?? '', shape: declaredShape(info), dtype: dtypeOf(type) };
}

async function define(
  file: ModelFile,
  weights: Weights,
  options: ONNXLoadOptions,
  files: LocalFiles | undefined,
): Promise<Definition> {
  const model = readModel(file.bytes);
  const linker = new Linker();
  const body = linker.link(model);
  if (body.outputs.length === 0) throw new Error('the model has no output');
  const externalBytes = await readExternalData(linker.tensors, file.url, files, options);
  for (const { bytes, type, shape } of linker.tensors) checkLength(bytes, type, shape);

  const editor = new Editor(weights, FOLDED_ELEMENTS_PER_BYTE * (file.bytes.length + externalBytes));
  simplify(body, editor);
  const graph = lower(body, editor);
  for (const tensor of linker.tensors) tensor.bytes = NO_BYTES;
  return {
    inputs: inputsOf(model.graph).map((info, i) => describe(info, body.inputs[i])),
    outputs: model.graph.outputs!.map((info, i) => describe(info, body.outputs[i])),
    graph,
  };
}

export function loadONNX(
  source: ModelSource,
  options: ONNXLoadOptions,
  files: LocalFiles | undefined,
): Promise<FileModel> {
  // The model and then its external data each count from 0, but progress must not go back.
  let reached = 0;
  const onProgress =
    options.onProgress && ((fraction: number) => options.onProgress!((reached = Math.max(reached, fraction))));
  return loadModel('loadONNXModel', source, files, onProgress, (file, weights) =>
    define(file, weights, { ...options, onProgress }, files),
  );
}
