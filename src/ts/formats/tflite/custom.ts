// Custom operators: the two that published files need, and an application's own.
import type { Tensor } from '@tensorflow/tfjs-core';
import { customOptionsOf, type CustomOptions } from './custom_options';
import { ANY_NUMBER, ONE_OR_MORE, type Operator } from './operator';
import { Convolution2DTransposeBias } from './operators/products';
import { TFLite_Detection_PostProcess } from './operators/suppression';

/**
 * Called at load for each use of the operator. It throws to refuse the options, or gives the function that computes the
 * outputs with tfjs ops. That function runs in a tidy, and is compiled with the rest of the model.
 */
export type CustomOperator = (options: CustomOptions) => (inputs: Tensor[]) => Tensor | Tensor[];

/** @internal */
export const CUSTOM_OPERATORS = new Map(Object.entries({ Convolution2DTransposeBias, TFLite_Detection_PostProcess }));

/** Models that are loaded from now on can use the operator. It replaces any other custom one of that name. */
export function registerTFLiteOperator(name: string, prepare: CustomOperator): void {
  if (typeof name !== 'string' || typeof prepare !== 'function') {
    throw new Error('registerTFLiteOperator: expected a name and a function');
  }
  const operator: Operator = {
    inputs: ANY_NUMBER,
    outputs: ONE_OR_MORE,
    prepare({ customOptions }) {
      const run = prepare(customOptionsOf(customOptions()));
      if (typeof run !== 'function') throw new Error('a registered function that gave no function to run');
      return run;
    },
  };
  CUSTOM_OPERATORS.set(name, operator);
}
