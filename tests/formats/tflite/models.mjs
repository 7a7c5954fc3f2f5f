// Small files with several nodes, for tests of whatever is not one operator.
import { as, bool, constant, f32, holding, i32, int, named, oneNode, real, writeModel } from './write.mjs';

export const node = (op, inputs, outputs, ...options) => ({ op, inputs, outputs, options: options.length ? options : undefined }); // prettier-ignore

/** Gives a + b and a - b, for rows of two numbers. */
export function sumAndDifference([a, b, sum, difference] = ['a', 'b', 'sum', 'difference']) {
  const inputs = [named(a, f32(-1, 2)), named(b, f32(2))];
  const outputs = [named(sum, f32(-1, 2)), named(difference, f32(-1, 2))];
  return { inputs, outputs, nodes: [node('ADD', inputs, [outputs[0]]), node('SUB', inputs, [outputs[1]])] };
}

/** Gives x times 2, from a weight of `size` elements. */
export const doubler = (size = 2) =>
  writeModel(oneNode('MUL', [named('x', f32(size)), holding(f32(size), Array(size).fill(2))], named('y', f32(size))));

/** Appends x to itself `count` times, and so doubles its length each time. */
export function loop() {
  const carried = () => [i32(), f32(-1)];
  const [given, results, tested, fed, next, verdict] = [carried(), carried(), carried(), carried(), carried(), bool()];
  return [
    { inputs: given, outputs: [results[1]], nodes: [node('WHILE', given, results, 93, int(1), int(2))] },
    { inputs: tested, outputs: [verdict], nodes: [node('GREATER', [tested[0], constant(0)], [verdict])] },
    {
      inputs: fed,
      outputs: next,
      nodes: [node('SUB', [fed[0], constant(1)], [next[0]]), node('CONCATENATION', [fed[1], fed[1]], [next[1]])],
    },
  ];
}

/** Gives -x if the condition holds, and else x. */
export function branch() {
  const x = f32(2);
  return [
    oneNode('IF', [bool(), f32(2)], f32(2), { options: [92, int(1), int(2)] }),
    oneNode('NEG', [f32(2)], f32(2)),
    { inputs: [x], outputs: [x], nodes: [] },
  ];
}

/** Gives a total before and after x is added to it. The total starts at 10, and a branch adds to it if told to. */
export function accumulator() {
  const resource = () => as('resource', f32());
  const open = (handle) => node('VAR_HANDLE', [], [handle], 111, '', 'total');
  const [handle, first, passed] = [resource(), resource(), resource()];
  const [adds, x, before, after, term, old, sum] = [bool(), f32(), f32(), f32(), f32(), f32(), f32()];
  const nodes = [
    node('CALL_ONCE', [], [], 103, int(1)),
    open(handle),
    node('READ_VARIABLE', [handle], [before]),
    node('IF', [adds, handle, x], [], 92, int(2), int(3)),
    node('READ_VARIABLE', [handle], [after]),
  ];
  const adding = [
    node('READ_VARIABLE', [passed], [old]),
    node('ADD', [old, term], [sum]),
    node('ASSIGN_VARIABLE', [passed, sum], []),
  ];
  return [
    { inputs: [adds, x], outputs: [before, after], nodes },
    { inputs: [], outputs: [], nodes: [open(first), node('ASSIGN_VARIABLE', [first, real(10)], [])] },
    { inputs: [passed, term], outputs: [], nodes: adding },
    { inputs: [resource(), f32()], outputs: [], nodes: [] },
  ];
}

/** `depth` graphs, each of which calls the next. The last negates. */
export const nested = (depth) =>
  Array.from({ length: depth }, (_, i) =>
    i === depth - 1
      ? oneNode('NEG', [f32(2)], f32(2))
      : oneNode('STABLEHLO_COMPOSITE', [f32(2)], f32(2), { laterOptions: [21, 'inner', int(i + 1)] }),
  );
