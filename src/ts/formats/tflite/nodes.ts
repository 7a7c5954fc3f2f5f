// Makes the runner's node for one operator of a file.
import { tidy, type Tensor } from '@tensorflow/tfjs-core';
import type { GraphNode } from '../../graph/nodes';
import { dequantize, quantize } from '../quantization';
import { applySteps, endingOf, holdsRangeOf, type Step } from './endings';
import type { FileNode, FileTensor } from './file';
import type { Operator, Run, Site } from './operator';
import { readOptions, type Activation } from './options';
import { spoiled } from './table';
import type { Values } from './values';

export type Surroundings = Pick<Site, 'state' | 'subgraph' | 'refuse'>;

function checkCounts({ name, inputs, outputs }: FileNode, operator: Operator): void {
  const [least, most = least] = [operator.inputs].flat();
  if (inputs.length < least || inputs.length > most) throw spoiled(`${name} has ${inputs.length} inputs`);
  if (inputs.slice(0, least).includes(undefined)) throw spoiled(`${name} lacks an input`);
  const [fewestOutputs, mostOutputs = fewestOutputs] = [operator.outputs ?? 1].flat();
  if (outputs.length < fewestOutputs || outputs.length > mostOutputs) {
    throw spoiled(`${name} has ${outputs.length} outputs`);
  }
}

function checkTensors({ inputs, outputs }: FileNode, operator: Operator, refuse: Site['refuse']): void {
  for (const tensor of [...inputs, ...outputs]) {
    if (tensor?.obstacle) refuse(tensor.obstacle);
    if (tensor?.isState && !operator.hasEffects) refuse('a variable tensor');
    if (tensor?.type === 'resource' && !operator.control) refuse('tensors of type resource');
  }
  if (outputs.some((output) => output.hasChannelScales)) refuse('a result that has a scale for each channel');
  const [input, output] = [inputs[0], outputs[0]];
  if (operator.keepsRange && input?.type === output.type && input.type !== 'int32' && input.dtype !== output.dtype) {
    refuse(`${input.type} tensors of which only some are quantised`);
  }
}

/** Lets `run` see and give integers where the graph holds real numbers. */
function onIntegers(run: Run, { quantization: from }: FileTensor, { quantization: to }: FileTensor): Run {
  return ([x]) => {
    const y = run([from ? quantize(x, from) : x]) as Tensor;
    return to ? dequantize(y, to.scale, to.zeroPoint) : y;
  };
}

/** Adds the steps of each output, and checks that the results are what the file declares. */
function completeRun(name: string, run: Run, outputs: FileTensor[], steps: Step[][]): GraphNode['run'] {
  const complete = (inputs: Tensor[]): Tensor[] => {
    const results = [run(inputs)].flat();
    if (results.length !== outputs.length) {
      throw new Error(`it gave ${results.length} results, but the file has ${outputs.length}`);
    }
    return results.map((result, i) => {
      if (result?.dtype === outputs[i].dtype) return applySteps(steps[i], result);
      throw new Error(`it gave a result of dtype ${result?.dtype}, but the file has ${outputs[i].dtype}`);
    });
  };
  return (inputs) => {
    try {
      return tidy(() => complete(inputs as Tensor[]));
    } catch (error) {
      throw new Error(`${name}: ${(error as Error).message}`, { cause: error });
    }
  };
}

export function chooseVariant(node: FileNode, operator: Operator, values: Values): Operator {
  const input = node.inputs[operator.weightsInput ?? 1];
  const weights = input && values.constantBehind(input);
  const variant = weights && operator.variants?.map((offer) => offer(node, weights)).find(Boolean);
  return { ...operator, ...variant };
}

/** Checks a node, and gives all of it but its values. `follower` is an activation that takes its only result. */
export function prepareNode(
  node: FileNode,
  operator: Operator,
  follower: FileNode | undefined,
  surroundings: Surroundings,
): Omit<GraphNode, 'inputs'> {
  checkCounts(node, operator);
  checkTensors(node, operator, surroundings.refuse);
  const options = node.isCustom ? {} : readOptions(operator.options ?? {}, node.options, surroundings.refuse);
  const inputs = node.inputs as FileTensor[];
  let { outputs } = node;
  let activation = (options.fused_activation_function ?? 'NONE') as Activation;
  if (follower && operator.fuses && activation === 'NONE') {
    [activation, outputs] = [follower.name as Activation, follower.outputs];
  }
  const endings = outputs.map((output) =>
    endingOf(
      activation,
      output,
      operator.fuses,
      operator.clampsItself || (operator.keepsRange && holdsRangeOf(inputs, output)),
    ),
  );
  const { customOptions } = node;
  const site = { ...surroundings, options, inputs, outputs, activation: endings[0]?.fused, customOptions };
  const { cut, hasEffects, readsShapesOnly } = operator;
  const common = { op: node.name, outputs: outputs.map(({ index }) => index), cut, hasEffects, readsShapesOnly };
  if (operator.control) return { ...common, ...operator.control(site) };
  let run: Run = (tensors) => operator.run!(tensors, options);
  try {
    run = operator.prepare?.(site) ?? run;
  } catch (error) {
    surroundings.refuse(String((error as Error)?.message ?? error));
  }
  if (operator.takesIntegers) run = onIntegers(run, inputs[0], outputs[0]);
  const steps = endings.map((ending) => ending.steps);
  return { ...common, run: completeRun(node.name, run, outputs, steps) };
}

/** The numbers of a node's inputs. Its constants are made here. */
export function operandsOf({ inputs }: FileNode, { operands }: Operator, values: Values): number[] {
  return (operands ?? [...inputs.keys()]).map((operand) => {
    if (typeof operand === 'number') return inputs[operand] ? values.numberOf(inputs[operand]) : -1;
    const [form, ...positions] = operand;
    const tensors = positions.flatMap((position) => inputs[position] ?? []);
    return tensors.length > 0 ? values.numberOfForm(form, tensors) : -1;
  });
}
