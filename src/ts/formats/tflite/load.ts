// Loads one signature of a .tflite file as a model.
import { loadModel, type Definition, type FileModel, type TensorDescription } from '../model';
import { dequantize, quantize } from '../quantization';
import type { LoadOptions, LocalFiles, ModelSource } from '../source';
import type { Weights } from '../weights';
import { TFLiteFile, type Alias, type FileTensor, type Signature } from './file';
import { GraphBuilder } from './graphs';
import { Reader } from './table';
import { stepNode } from './values';

export interface TFLiteLoadOptions extends LoadOptions {
  /** The key of the signature to load. Without it, the model is the file's first subgraph. */
  signature?: string;
}

function findSignature({ signatures }: TFLiteFile, key: string | undefined): Signature | undefined {
  const found = signatures.find((signature) => (key == null ? signature.subgraph === 0 : signature.key === key));
  if (found || key == null) return found;
  const keys = signatures.map((signature) => `'${signature.key}'`).join(', ');
  throw new Error(`the file has no signature '${key}', ${keys ? `but only ${keys}` : 'nor any other'}`);
}

/** A tensor that is listed twice takes its aliases in turn. A name that is empty or taken gets the position added. */
function describe(tensors: FileTensor[], aliases: Alias[] = []): TensorDescription[] {
  const namesByTensor = new Map<number, string[]>(aliases.map(({ tensor }) => [tensor, []]));
  for (const { tensor, name } of aliases) namesByTensor.get(tensor)!.push(name);
  const taken = new Set(['']);
  return tensors.map((tensor, position) => {
    let name = namesByTensor.get(tensor.index)?.shift() ?? tensor.name;
    while (taken.has(name)) name += `#${position}`;
    taken.add(name);
    const { openShape: shape, dtype, quantization } = tensor;
    if (!quantization) return { name, shape, dtype: dtype! };
    return { name, shape, dtype: 'int32', scale: quantization.scale, zeroPoint: quantization.zeroPoint };
  });
}

function define(file: TFLiteFile, weights: Weights, key: string | undefined): Definition {
  const signature = findSignature(file, key);
  const source = file.readGraph(signature?.subgraph ?? 0);
  const builder = new GraphBuilder(file, weights);
  const { graph, values } = builder.build(source);
  const { refusals, state } = builder;
  for (const { type, hasChannelScales } of [...source.inputs, ...source.outputs]) {
    if (type === 'resource') refusals.add('an input or output of type resource');
    if (hasChannelScales) refusals.add('an input or output that has a scale for each channel');
  }
  if (refusals.size > 0) throw new Error(`the file needs what is not supported: ${[...refusals].join('; ')}`);

  // The application gives and gets the integers of a quantised tensor.
  const inputs = source.inputs.map(({ index, quantization: from }) => {
    if (!from) return index;
    const integers = values.newNumber();
    graph.nodes.push(stepNode('DEQUANTIZE', [integers], index, (x) => dequantize(x, from.scale, from.zeroPoint)));
    return integers;
  });
  const outputs = source.outputs.map(({ quantization: to }, i) => {
    if (!to) return graph.outputs[i];
    const integers = values.newNumber();
    graph.nodes.push(stepNode('QUANTIZE', [graph.outputs[i]], integers, (x) => quantize(x, to)));
    return integers;
  });
  return {
    inputs: describe(source.inputs, signature?.inputs),
    outputs: describe(source.outputs, signature?.outputs),
    graph: { ...graph, inputs, outputs },
    resetStates: () => state.reset(),
  };
}

/** @internal */
export function loadTFLite(
  source: ModelSource,
  { onProgress, signature }: TFLiteLoadOptions,
  files: LocalFiles | undefined,
): Promise<FileModel> {
  return loadModel('loadTFLiteModel', source, files, onProgress, ({ bytes }, weights) => {
    const reader = new Reader(bytes);
    try {
      return define(new TFLiteFile(reader), weights, signature);
    } finally {
      reader.close();
    }
  });
}
