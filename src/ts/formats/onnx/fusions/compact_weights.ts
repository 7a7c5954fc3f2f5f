// Keeps quantised weights small, by giving their products and tables to the kernels that read them so. These rules run
// before folding, which would widen the weights.
import { scalar, tensor1d, type Tensor } from '@tensorflow/tfjs-core';
import { byteRangeOf, decodeRows, isByteType, isCompactTable, packBytes, uploadTable } from '../../compact';
import { services } from '../../services';
import type { Editor } from '../editor';
import { isConstant, type Edge, type Node } from '../graph';
import { kernel } from '../kernels';
import { arranged, channelsLast, permuted, plain, plainIfAny } from '../layout';
import type { Operator } from '../operator';
import { DEQUANTIZE_BLOCKS, nibblePanels, scalePanels, type BlockAttributes } from '../operators/block_weights';
import { gathered } from '../operators/indexing';
import { CENTER, QUANTIZE_BY_RANGE } from '../operators/integer_products';
import { sameNumbers, shapeOfRank, sizeOf } from '../values';
import { isFloat, madeBy, madeOnlyBy, operandOrders } from './matching';

const producerOf = (edge: Edge | undefined, operator: Operator): Node | undefined =>
  edge?.producer?.operator === operator ? edge.producer : undefined;

function become(node: Node, editor: Editor, op: string, run: Operator['run'], inputs: Node['inputs']): void {
  Object.assign(node, { op, operator: { run } });
  editor.setInputs(node, inputs);
}

const madeFrom = new WeakMap<Edge, { form: string; sources: Node['inputs']; result: Edge }[]>();

/** A constant that is made from others once, however many nodes share them. The first source is not absent. */
function formOf(editor: Editor, form: string, sources: Node['inputs'], make: () => Tensor): Edge {
  const known = madeFrom.get(sources[0]!) ?? [];
  const same = known.find((made) => made.form === form && made.sources.every((edge, i) => edge === sources[i]));
  if (same) return same.result;
  const result = editor.constant(sources[0]!.body, make);
  madeFrom.set(sources[0]!, [...known, { form, sources, result }]);
  return result;
}

/**
 * Packs weights, given with their scale and zero point, whose columns lie along `axis`. Undefined unless they are stored
 * bytes, and each of the other two is one number or a vector along the columns.
 */
function packedBytes(editor: Editor, sources: Node['inputs'], axis: 0 | 1): Edge | undefined {
  const [weights, scale, zeroPoint] = sources;
  const stored = weights?.stored;
  if (!stored || !isByteType(stored.type) || stored.bytes.length === 0) return undefined;
  const fits = (edge: Edge | undefined): boolean =>
    [[], [1], [stored.shape[axis]]].some((shape) => isConstant(edge) && sameNumbers(editor.shapeOf(edge)!, shape));
  if (!fits(scale) || (zeroPoint && !fits(zeroPoint))) return undefined;
  const [scales, zeroPoints] = [scale, zeroPoint].map((edge) => edge && editor.valueOf(edge));
  return formOf(editor, `bytes along ${axis}`, sources, () =>
    packBytes(stored, axis === 0, plain(scales!), plainIfAny(zeroPoints) ?? scalar(0)),
  );
}

function byteProduct(columns: number, depth: number): NonNullable<Operator['run']> {
  return ([a, b, range, bias]) =>
    kernel('ByteMatMul', { a: plain(a), b: plain(b), range: plain(range), bias: plainIfAny(bias) }, { depth, columns });
}

/** Cast(MatMulInteger(DynamicQuantizeLinear(x), weights)) * (the scale of x * that of the weights). */
export function fuseDynamicProduct(node: Node, editor: Editor): void {
  if (node.op !== 'Mul') return;
  for (const [sums, scales] of operandOrders(node)) {
    const [left, right] = madeOnlyBy(madeOnlyBy(sums, 'Cast')?.inputs[0], 'MatMul')?.inputs ?? [];
    const [integers, ownZeroPoint] = producerOf(left, CENTER)?.inputs ?? [];
    const quantizer = producerOf(integers, QUANTIZE_BY_RANGE);
    const scaling = madeBy(scales, 'Mul');
    if (!quantizer || !scaling || integers !== quantizer.outputs[0] || ownZeroPoint !== quantizer.outputs[2]) continue;
    const [, scale] = operandOrders(scaling).find(([own]) => own === quantizer.outputs[1]) ?? [];
    const [weights, zeroPoint] = producerOf(right, CENTER)?.inputs ?? [right];
    const shape = editor.shapeOf(weights);
    const b = shape?.length === 2 && packedBytes(editor, [weights, scale, zeroPoint], 1);
    const [x, range] = quantizer.inputs;
    if (b) return become(node, editor, 'ByteMatMul', byteProduct(shape[1], shape[0]), [x, b, range]);
  }
}

/** If a node is a bare product with a matrix of this shape: the axis along which the columns lie. */
function columnAxisOf({ op, attributes }: Node, shape: number[]): 0 | 1 | undefined {
  const { alpha, beta, transA, transB, group } = attributes as Record<string, number>;
  const { pads = [], strides = [] } = attributes as Record<string, number[] | undefined>;
  if (op === 'Conv') {
    const isPointwise = [group, ...shape.slice(2), ...strides].every((n) => n === 1) && !pads.some(Boolean);
    return isPointwise && shape.length > 2 ? 0 : undefined;
  }
  const isBare = op === 'MatMul' || (op === 'Gemm' && alpha === 1 && beta === 1 && !transA);
  return isBare && shape.length === 2 ? (transB ? 0 : 1) : undefined;
}

/** A product or pointwise Conv of two DequantizeLinear. Its rows are quantised again, which gives the same integers. */
export function fuseStaticProduct(node: Node, editor: Editor): void {
  const [left, right] = node.inputs.map((edge) => madeBy(edge, 'DequantizeLinear'));
  const shape = editor.shapeOf(right?.inputs[0]) ?? [];
  const axis = columnAxisOf(node, shape);
  if (!left || axis === undefined) return;
  const [depth, columns] = [shape[1 - axis], shape[axis]];
  const [integers, ownScale, ownZeroPoint] = left.inputs;
  const [scale, zeroPoint] = [editor.numberOf(ownScale), ownZeroPoint ? editor.numberOf(ownZeroPoint) : 0];
  if (
    !isByteType(integers!.type) ||
    !(scale! > 0) ||
    zeroPoint === undefined ||
    !services().integersPay(depth, columns)
  )
    return;

  const { axis: given, block_size } = right!.attributes as { axis: number; block_size: number };
  const isAlongColumns = (given + shape.length) % shape.length === axis && !block_size;
  const hasOneScale = right!.inputs.slice(1).every((edge) => editor.numberOf(edge) !== undefined);
  const b = (isAlongColumns || hasOneScale) && packedBytes(editor, right!.inputs, axis);
  if (!b) return;
  const range = editor.constant(node.body, () =>
    tensor1d(byteRangeOf({ type: integers!.type!, scale: scale!, zeroPoint })),
  );
  const product = byteProduct(columns, depth);
  const order = channelsLast(shape.length);
  const convolve: Operator['run'] = ([x, ...rest], attributes) => {
    shapeOfRank(x, order.length, 'X');
    return permuted(product([arranged(x, order), ...rest], attributes, node) as Tensor, order);
  };
  become(node, editor, 'ByteMatMul', node.op === 'Conv' ? convolve : product, [
    node.inputs[0],
    b,
    range,
    node.inputs[2],
  ]);
}

/** MatMulNBits, where it has 4 bits. */
export function fuseNibbleProduct(node: Node, editor: Editor): void {
  const blocks = node.op === 'MatMul' ? producerOf(node.inputs[1], DEQUANTIZE_BLOCKS) : undefined;
  if (!blocks?.inputs.every((edge) => !edge || isConstant(edge))) return;
  const [weights, ...parameters] = blocks.inputs;
  const how = blocks.attributes as BlockAttributes;
  const { K, N, bits, block_size } = how;
  const stored = weights!.stored;
  const count = N * Math.ceil(K / block_size);
  const fits = count > 0 && stored?.type === 'uint8' && 2 * stored.bytes.length === count * block_size;
  const [scaleCount, zeroCount] = parameters.map((edge) => sizeOf(editor.shapeOf(edge) ?? []));
  if (bits !== 4 || block_size % 8 !== 0 || !fits || scaleCount !== count) return;
  if (parameters[1] && zeroCount !== (isFloat(parameters[1]) ? count : N * Math.ceil(count / N / 2))) return;

  const form = `nibbles ${[K, N, block_size]}`;
  const values = parameters.map((edge) => edge && editor.valueOf(edge));
  const words = formOf(editor, form, [weights], () => nibblePanels(stored.bytes, how));
  const scales = formOf(editor, form, parameters, () => scalePanels(values.map(plainIfAny), how));
  const run: Operator['run'] = ([a, b, scales]) =>
    kernel('NibbleMatMul', { a: plain(a), b: plain(b), scales: plain(scales) }, { depth: K, columns: N });
  become(node, editor, 'NibbleMatMul', run, [node.inputs[0], words, scales]);
}

/** Gathers the rows of a table before they are decoded. */
export function gatherStoredRows(node: Node, editor: Editor): void {
  const [table, indices] = node.inputs;
  const stored = node.op === 'Gather' && node.attributes.axis === 0 ? table!.stored : undefined;
  if (!stored || stored.type === 'bool' || !isCompactTable(stored.type, stored.shape)) return;
  const { type, shape } = stored;
  const run: Operator['run'] = ([words, rows]) => decodeRows(plain(gathered(words, rows, 0)), type, shape.slice(1));
  become(node, editor, 'GatherStored', run, [formOf(editor, 'table', [table], () => uploadTable(stored)), indices]);
}
