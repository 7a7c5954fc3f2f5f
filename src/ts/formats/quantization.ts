// Between the integers of a quantised tensor and the real numbers that they stand for.
import { add, cast, clipByValue, div, mul, round, sub, type Tensor } from '@tensorflow/tfjs-core';
import { BITS, type StoredType } from './weights';

export type Range = readonly [low: number, high: number];

/** An integer of `type` stands for (integer - zeroPoint) * scale. */
export interface Quantization {
  type: StoredType;
  scale: number;
  zeroPoint: number;
}

export function integerRange(type: StoredType): Range {
  const count = 2 ** BITS[type];
  return type.startsWith('u') ? [0, count - 1] : [-count / 2, count / 2 - 1];
}

export function realRange({ type, scale, zeroPoint }: Quantization): Range {
  const [low, high] = integerRange(type);
  return [Math.fround((low - zeroPoint) * scale), Math.fround((high - zeroPoint) * scale)];
}

/** `scale` and `zeroPoint` broadcast. */
export function dequantize(integers: Tensor, scale: Tensor | number, zeroPoint: Tensor | number): Tensor {
  return mul(zeroPoint === 0 ? integers : sub(integers, zeroPoint), scale);
}

/** The nearest whole number of scales, with ties to even, that the type can hold. */
function countScales(reals: Tensor, { type, scale, zeroPoint }: Quantization): Tensor {
  const [low, high] = integerRange(type);
  return clipByValue(round(div(reals, scale)), low - zeroPoint, high - zeroPoint);
}

export const quantize = (reals: Tensor, quantization: Quantization): Tensor =>
  cast(add(countScales(reals, quantization), quantization.zeroPoint), 'int32');

/** The nearest real numbers that integers stand for. */
export const roundToQuantized = (reals: Tensor, quantization: Quantization): Tensor =>
  mul(countScales(reals, quantization), quantization.scale);
