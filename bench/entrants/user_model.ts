// Loads a model that the user has brought into tfjs: a graph model, a layers model or a model file.
import type { GraphModel } from '@tensorflow/tfjs-converter';
import type { DataType, Tensor } from '@tensorflow/tfjs-core';
import type { LayersModel } from '@tensorflow/tfjs-layers';
import type { FileModel } from '../../src/ts/formats/model';
import { valuesOf } from '../model_inputs';
import type { ModelInput, ModelSource, UserModel } from '../protocol';
import type { Host, OurPackage, Task } from './host';

function load(host: Host, source: ModelSource): Promise<FileModel | GraphModel | LayersModel> {
  const { tf, converter, layers } = host.tfjs();
  if (source.format === 'tflite') return host.loaders().loadTFLiteModel(source.bytes);
  if (source.format === 'onnx') return host.loaders().loadONNXModel(source.bytes, { externalData: source.besides });
  const { artifacts } = source as Extract<ModelSource, { format: 'tfjs' }>;
  const isGraph = 'node' in (artifacts.modelTopology as object);
  return (isGraph ? converter.loadGraphModel : layers.loadLayersModel)(tf.io.fromMemory(artifacts));
}

export async function inputsOf(host: Host, source: ModelSource): Promise<ModelInput[]> {
  const model = await load(host, source);
  const inputs = model.inputs.map(({ name, shape, dtype }) => ({
    name,
    shape: shape?.map((length) => (length != null && length >= 0 ? length : null)) ?? null,
    dtype: dtype ?? 'float32',
  }));
  model.dispose();
  return inputs;
}

/** Every shape of `inputs` must be complete. `ours` is given for a compiled entrant. */
export async function loadUserModel(host: Host, user: UserModel, ours: OurPackage | undefined): Promise<Task> {
  const { tf, converter, layers } = host.tfjs();
  ours?.compileModels(converter, layers);
  const model = await load(host, user.source);
  const common = {
    dispose: () => void model.dispose(),
    explain: ours && (() => ours.explainModel(model)),
    shapes: user.inputs.map(({ shape }) => shape as number[]),
  };
  if (user.source.format !== 'tfjs') {
    const file = model as FileModel;
    const values = user.inputs.map((input, seed) => {
      const floats = valuesOf(input, seed);
      return input.dtype === 'float32'
        ? floats
        : input.dtype === 'bool'
          ? Uint8Array.from(floats)
          : Int32Array.from(floats);
    });
    // The other runtimes copy their inputs in on every run too.
    const feed = (): Tensor[] =>
      values.map((each, i) => tf.tensor(each, common.shapes[i], user.inputs[i].dtype as DataType));
    const outputNames = file.outputs.map(({ name }) => name);
    return { ...common, outputNames, run: () => tf.tidy(() => file.execute(feed(), outputNames)) };
  }

  const feed = user.inputs.map((input, i) =>
    input.dtype === 'string'
      ? tf.fill(common.shapes[i], 'text')
      : tf.cast(tf.tensor(valuesOf(input, i), common.shapes[i]), input.dtype as DataType),
  );
  let hasControlFlow = false;
  return {
    ...common,
    async run() {
      if (!('executeAsync' in model)) return model.predict(feed, { batchSize: feed[0].shape[0] });
      const graph = model as GraphModel;
      try {
        if (!hasControlFlow) return graph.execute(feed);
      } catch (error) {
        if (!String(error).includes('executeAsync')) throw error;
        hasControlFlow = true;
      }
      return graph.executeAsync(feed);
    },
  };
}
