// Branches, loops and variables.
import { clone, type Tensor, type Variable } from '@tensorflow/tfjs-core';
import type { Graph, Value } from '../../../graph/nodes';
import { ANY_NUMBER, define, ONE_OR_MORE, type Operators, type Site } from '../operator';
import { int, moot, text } from '../options';
import type { Resource } from '../state';
import { spoiled } from '../table';
import { numberOf } from '../tensors';

const anyHasEffects = (...graphs: Graph[]): boolean =>
  graphs.some(({ nodes }) => nodes.some((node) => node.hasEffects));

function calleeOf({ subgraph }: Pick<Site, 'subgraph'>, index: number, inputs: number, outputs: number): Graph {
  const graph = subgraph(index);
  if (graph.inputs.length === inputs && graph.outputs.length === outputs) return graph;
  throw spoiled(`subgraph ${index} does not have ${inputs} inputs and ${outputs} outputs`);
}

function isTrue(op: string, condition: Value): boolean {
  const { size, shape } = condition as Tensor;
  if (size !== 1) throw new Error(`${op}: the condition must be one value, but has shape [${shape}]`);
  return numberOf(condition as Tensor) !== 0;
}

function variableOf(op: string, handle: Value): Variable {
  const { variable, name } = handle as Resource;
  if (variable) return variable;
  throw new Error(`${op}: the variable '${name}' has no first value`);
}

export const CONTROL: Operators = {
  ASSIGN_VARIABLE: {
    inputs: 2,
    outputs: 0,
    hasEffects: true,
    control({ state, inputs }) {
      state.declare(inputs[0], inputs[1]);
      return {
        run([handle, value]) {
          const [variable, { shape }] = [variableOf('ASSIGN_VARIABLE', handle), value as Tensor];
          if (`${shape}` !== `${variable.shape}`) {
            const { name } = handle as Resource;
            throw new Error(
              `ASSIGN_VARIABLE: '${name}' cannot change its shape from [${variable.shape}] to [${shape}]`,
            );
          }
          variable.assign(value as Tensor);
          return [];
        },
      };
    },
  },
  CALL_ONCE: define({
    inputs: 0,
    outputs: 0,
    options: { init_subgraph_index: int },
    cut: 'it runs only once',
    hasEffects: true,
    control(site) {
      const initializer = calleeOf(site, site.options.init_subgraph_index, 0, 0);
      const { initialized } = site.state;
      return {
        *run(_, context) {
          if (!initialized.has(initializer)) yield* context.call(initializer, []);
          initialized.add(initializer);
          return [];
        },
      };
    },
  }),
  IF: define({
    inputs: ONE_OR_MORE,
    outputs: ANY_NUMBER,
    options: { then_subgraph_index: int, else_subgraph_index: int },
    control(site) {
      const [then, otherwise] = [site.options.then_subgraph_index, site.options.else_subgraph_index].map((index) =>
        calleeOf(site, index, site.inputs.length - 1, site.outputs.length),
      );
      return {
        hasEffects: anyHasEffects(then, otherwise),
        run: ([condition, ...inputs], context) => context.call(isTrue('IF', condition) ? then : otherwise, inputs),
      };
    },
  }),
  READ_VARIABLE: {
    inputs: 1,
    // It must keep its place among the assignments.
    hasEffects: true,
    control({ state, inputs, outputs }) {
      state.declare(inputs[0], outputs[0]);
      return { run: ([handle]) => [clone(variableOf('READ_VARIABLE', handle))] };
    },
  },
  // A named group of operators. Its subgraph defines it, and the other options are hints for accelerators.
  STABLEHLO_COMPOSITE: define({
    inputs: ANY_NUMBER,
    outputs: ANY_NUMBER,
    options: {
      name: moot,
      decomposition_subgraph_index: int,
      composite_attributes: moot,
      composite_attributes_format: moot,
      version: moot,
    },
    control(site) {
      const body = calleeOf(site, site.options.decomposition_subgraph_index, site.inputs.length, site.outputs.length);
      return { hasEffects: anyHasEffects(body), run: (inputs, context) => context.call(body, inputs) };
    },
  }),
  VAR_HANDLE: define({
    inputs: 0,
    options: { container: text, shared_name: text },
    control({ state, options, outputs }) {
      const resource = state.open(outputs[0], options.container, options.shared_name);
      return { run: () => [resource] };
    },
  }),
  WHILE: define({
    inputs: ANY_NUMBER,
    outputs: ANY_NUMBER,
    options: { cond_subgraph_index: int, body_subgraph_index: int },
    cut: 'it is a loop',
    control(site) {
      const count = site.inputs.length;
      if (site.outputs.length !== count) throw spoiled(`WHILE has ${count} inputs, but ${site.outputs.length} outputs`);
      const condition = calleeOf(site, site.options.cond_subgraph_index, count, 1);
      const body = calleeOf(site, site.options.body_subgraph_index, count, count);
      return {
        hasEffects: anyHasEffects(condition, body),
        *run(values, context) {
          for (;;) {
            const verdict = yield* context.call(condition, values);
            if (!isTrue('WHILE', verdict[0])) return values;
            const next = yield* context.call(body, values);
            context.drop(verdict);
            context.drop(values);
            values = next;
          }
        },
      };
    },
  }),
};
