// What follows an operator's own work: its activation, and the limits of its result's type.
import type { Tensor } from '@tensorflow/tfjs-core';
import { integerRange, realRange, type Range } from '../quantization';
import { BITS, type StoredType } from '../weights';
import type { FileTensor } from './file';
import type { Activation } from './options';
import { integer, kernel } from './tensors';

export type FusedActivation = 'linear' | 'relu' | 'relu6';
export type Step = (x: Tensor) => Tensor;

const UNBOUNDED: Range = [-Infinity, Infinity];
const RANGES: Partial<Record<Activation, Range>> = { RELU: [0, Infinity], RELU6: [0, 6], RELU_N1_TO_1: [-1, 1] };

/** A quantised range that stands for ReLU6 ends this near to 6, since its scale is rounded. */
const RELU6_SLACK = 1e-5;

const rangeOf = ({ quantization }: FileTensor): Range => (quantization ? realRange(quantization) : UNBOUNDED);

/** Whether `output` can hold every real number that `inputs` can. */
export function holdsRangeOf(inputs: (FileTensor | undefined)[], output: FileTensor): boolean {
  const [low, high] = rangeOf(output);
  return inputs.every((input) => input?.dtype !== 'float32' || (rangeOf(input)[0] >= low && rangeOf(input)[1] <= high));
}

export const clampTo =
  ([clipValueMin, clipValueMax]: Range): Step =>
  (x) =>
    kernel('ClipByValue', { x }, { clipValueMin, clipValueMax });

/** Integers of fewer than 32 bits wrap around. */
function wrapTo(type: StoredType): Step {
  const [low, high] = integerRange(type);
  if (low === 0) return (a) => kernel('BitwiseAnd', { a, b: integer(high) });
  return (a) => {
    const b = integer(32 - BITS[type]);
    return kernel('RightShift', { a: kernel('LeftShift', { a, b }), b });
  };
}

export interface Ending {
  fused: FusedActivation;
  /** What is left to do after that. */
  steps: Step[];
}

/**
 * `fuses` says that the operator's kernel takes an activation, and `fits` that its results need no limit. A quantised
 * result is clamped but not rounded: its range often stands for an activation that the converter has dropped.
 */
export function endingOf(activation: Activation, output: FileTensor | undefined, fuses = false, fits = false): Ending {
  const steps: Step[] = activation === 'TANH' ? [(x): Tensor => kernel('Tanh', { x })] : [];
  const limits = [RANGES[activation] ?? UNBOUNDED, fits || !output ? UNBOUNDED : rangeOf(output)];
  const low = Math.max(limits[0][0], limits[1][0]);
  const high = Math.min(limits[0][1], limits[1][1]);
  let fused: FusedActivation = 'linear';
  if (low === 0 && high === Infinity) fused = 'relu';
  else if (low === 0 && Math.abs(high - 6) < RELU6_SLACK) fused = 'relu6';
  else if (low > -Infinity) steps.push(clampTo([low, high]));
  if (fused !== 'linear' && (!fuses || activation === 'TANH')) {
    const name = fused === 'relu' ? 'Relu' : 'Relu6';
    steps.push((x) => kernel(name, { x }));
    fused = 'linear';
  }
  const type = output?.type as StoredType;
  if (!fits && output?.dtype === 'int32' && BITS[type] < 32) steps.push(wrapTo(type));
  return { fused, steps };
}

export const applySteps = (steps: Step[], x: Tensor): Tensor => steps.reduce((y, step) => step(y), x);
