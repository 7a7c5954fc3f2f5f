// The converter suppresses boxes in JavaScript, which can take longer than the detector does. Our kernels do it instead,
// wherever they are sure to give the same bits.
import { all, engine, getKernel, isFinite, tidy, type Tensor } from '@tensorflow/tfjs-core';
import { BackendWasm } from '../backend/backend';
import { kernelIndexes } from '../backend/call';
import type { ConverterNode } from './converter';

/** For each node, its kernel, and how many numbers follow its boxes and scores. */
const NODES: Record<string, [kernel: string, numbers: number] | undefined> = {
  NonMaxSuppressionV2: ['NonMaxSuppressionV3', 2],
  NonMaxSuppressionV3: ['NonMaxSuppressionV3', 3],
  NonMaxSuppressionV4: ['NonMaxSuppressionV4', 3],
  NonMaxSuppressionV5: ['NonMaxSuppressionV5', 4],
};

/** Undefined if the node is of another kind, or must be left to the converter. */
export function suppressInKernel(node: ConverterNode, [boxes, scores, ...rest]: Tensor[]): Tensor[] | undefined {
  const [kernel, count] = (node.category === 'dynamic' && NODES[node.op]) || [];
  if (!kernel || !(engine().backend instanceof BackendWasm)) return undefined;
  const [maxOutputSize, iouThreshold, scoreThreshold, softNmsSigma] = rest.slice(0, count).map((x) => x.dataSync()[0]);
  // Soft suppression rests on the engine's Math.exp, and the converter has ways of its own with the other cases.
  const isUsual =
    kernelIndexes.has(getKernel(kernel, 'wasm').kernelFunc) &&
    !softNmsSigma &&
    iouThreshold > 0 &&
    maxOutputSize >= 0 &&
    [boxes, scores].every(({ dtype }) => dtype === 'float32') &&
    tidy(() => all(isFinite(boxes)).dataSync()[0]);
  if (!isUsual) return undefined;
  const padToMaxOutputSize = Boolean(node.attrParams.padToMaxOutputSize?.value);
  const attrs = { maxOutputSize, iouThreshold, scoreThreshold, padToMaxOutputSize, dropsTies: true };
  return [engine().runKernel<Tensor | Tensor[]>(kernel, { boxes, scores }, attrs)].flat();
}
