// Loads a graph model or a layers model that the user has brought.
import type { GraphModel } from '@tensorflow/tfjs-converter';
import type { DataType, io } from '@tensorflow/tfjs-core';
import type { LayersModel } from '@tensorflow/tfjs-layers';
import type { ModelInput, UserModel } from '../protocol';
import { seededValues, sizeOf, type Tfjs } from '../values';
import type { OurPackage, Task } from './host';

function load({ tf, converter, layers }: Tfjs, artifacts: io.ModelArtifacts): Promise<GraphModel | LayersModel> {
  const isGraph = 'node' in (artifacts.modelTopology as object);
  return (isGraph ? converter.loadGraphModel : layers.loadLayersModel)(tf.io.fromMemory(artifacts));
}

export async function inputsOf(tfjs: Tfjs, artifacts: io.ModelArtifacts): Promise<ModelInput[]> {
  const model = await load(tfjs, artifacts);
  const inputs = model.inputs.map(({ name, shape, dtype }) => ({
    name,
    shape: shape?.map((length) => (length != null && length >= 0 ? length : null)) ?? null,
    dtype: dtype ?? 'float32',
  }));
  model.dispose();
  return inputs;
}

/** Every shape of `inputs` must be complete. `ours` is given for a compiled entrant. */
export async function loadUserModel(
  tfjs: Tfjs,
  { artifacts, inputs }: UserModel,
  ours: OurPackage | undefined,
): Promise<Task> {
  const { tf } = tfjs;
  ours?.compileModels(tfjs.converter, tfjs.layers);
  const model = await load(tfjs, artifacts);
  const feed = inputs.map(({ shape, dtype }, seed) => {
    const lengths = shape as number[];
    if (dtype === 'string') return tf.fill(lengths, 'text');
    // Integers are 0 or 1, which are valid both as pixels and as token ids.
    return tf.cast(
      tf.tensor(seededValues(seed, sizeOf(lengths), 0, dtype === 'float32' ? 1 : 2), lengths),
      dtype as DataType,
    );
  });
  let hasControlFlow = false;
  return {
    async run() {
      if (!('executeAsync' in model)) return model.predict(feed, { batchSize: feed[0].shape[0] });
      try {
        if (!hasControlFlow) return model.execute(feed);
      } catch (error) {
        if (!String(error).includes('executeAsync')) throw error;
        hasControlFlow = true;
      }
      return model.executeAsync(feed);
    },
    dispose: () => void model.dispose(),
    explain:
      ours &&
      (() => (hasControlFlow ? { compiled: false, reason: 'the graph has control flow' } : ours.explainModel(model))),
    shapes: feed.map(({ shape }) => shape),
  };
}
