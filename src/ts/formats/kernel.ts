// Calls a kernel without tfjs's op, whose checks cost time and limit the rank. The kernels make their own.
import { engine, type NamedAttrMap, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs-core';

/** An optional input may be undefined. */
type Inputs = Record<string, Tensor | undefined> | Tensor[];

export function kernel<T extends Tensor | Tensor[] = Tensor>(
  name: string,
  inputs: Inputs,
  attrs: object = {},
): NoInfer<T> {
  const given: NamedTensorMap = {};
  for (const [key, input] of Object.entries(inputs)) if (input) given[key] = input;
  return engine().runKernel<T>(name, given, attrs as NamedAttrMap);
}
