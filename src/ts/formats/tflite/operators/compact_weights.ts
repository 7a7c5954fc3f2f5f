// Keeps 8-bit matrices and narrow tables as small as the file has them.
import { scalar, tensor1d, type Tensor } from '@tensorflow/tfjs-core';
import {
  byteRangeOf,
  decodeRows,
  isByteType,
  isCompactTable,
  packBytes,
  uploadTable,
  type Stored,
} from '../../compact';
import { dequantize } from '../../quantization';
import { services } from '../../services';
import { decodeTensor, type StoredType } from '../../weights';
import { decodedBy } from '../constants';
import type { FileNode, FileTensor } from '../file';
import type { Operator, Run, Site, Variant } from '../operator';
import { flag, int, moot, readOptions } from '../options';
import { gather, kernel, reshape } from '../tensors';
import { sizesOf, type Packing } from './packed_products';

const storedOf = ({ contents, type, shape }: FileTensor): Stored => ({
  bytes: contents,
  type: type as StoredType,
  shape,
});

const hasScalesAlongRows = (tensor: FileTensor): boolean => tensor.hasChannelScales && tensor.channelScales.axis === 0;

/** These two give one number, or one for each row. */
const scalesOf = ({ quantization, channelScales, shape }: FileTensor): Tensor =>
  quantization ? scalar(quantization.scale) : decodeTensor(channelScales.scales, 'float32', [shape[0]]);

const zeroPointsOf = ({ quantization, channelScales: { zeroPoints }, shape }: FileTensor): Tensor =>
  !quantization && zeroPoints.some(Boolean)
    ? decodeTensor(zeroPoints, 'int64', [shape[0]])
    : scalar(quantization?.zeroPoint ?? 0);

/** Whether the interpreter multiplies these on integers. It does not if the weights come through a DEQUANTIZE. */
function isIntegerProduct({ inputs: [x, given, bias], outputs: [y] }: FileNode, weights: FileTensor): boolean {
  const isStatic = isByteType(x?.type) && isByteType(y?.type) && isByteType(weights.type);
  const isDynamic = x?.type === 'float32' && y?.type === 'float32' && weights.type === 'int8';
  const areReal = [x, weights, bias, y].every((tensor) => !tensor || tensor.dtype === 'float32');
  return given === weights && areReal && (isDynamic || (isStatic && !x!.hasChannelScales));
}

function multiplierOf(sizes: object, { inputs: [{ quantization }], activation }: Site): Run {
  const attrs = { ...sizes, activation };
  const range = quantization && byteRangeOf(quantization);
  return ([a, b, bias]) => kernel('ByteMatMul', { a, b, bias, range: range && tensor1d(range) }, attrs);
}

export const BYTES: Packing = {
  suits(node, weights) {
    const { depth, columns } = sizesOf(weights);
    const scalesFit = Boolean(weights.quantization) || hasScalesAlongRows(weights);
    return isIntegerProduct(node, weights) && scalesFit && !weights.sparsity && services().integersPay(depth, columns);
  },
  form: decodedBy((weights) => packBytes(storedOf(weights), true, scalesOf(weights), zeroPointsOf(weights))),
  multiplier: (weights, site) => multiplierOf(sizesOf(weights), site),
};

const UNTRANSPOSED_BYTES = decodedBy((weights) =>
  packBytes(storedOf(weights), false, scalesOf(weights), zeroPointsOf(weights)),
);

export const BATCH_OPTIONS = { adj_x: flag, adj_y: flag, asymmetric_quantize_inputs: moot };

/** BATCH_MATMUL with one matrix of weights. */
export const byteBatchProduct: Variant = (node, weights) => {
  const { adj_x, adj_y } = readOptions(BATCH_OPTIONS, node.options, () => {});
  if (weights.shape.length !== 2 || adj_x || !weights.quantization || !BYTES.suits(node, weights)) return undefined;
  const [depth, columns] = adj_y ? [...weights.shape].reverse() : weights.shape;
  return {
    operands: [0, [adj_y ? BYTES.form : UNTRANSPOSED_BYTES, 1]],
    prepare: (site) => multiplierOf({ depth, columns }, site),
  };
};

const [TABLE, SCALES, ZERO_POINTS] = [
  (table: FileTensor): Tensor => uploadTable(storedOf(table)),
  scalesOf,
  zeroPointsOf,
].map(decodedBy);

/** Gathers rows before they are decoded. `position` is the table's among the two inputs. */
function storedRows(table: FileTensor, position: number): Pick<Operator, 'operands' | 'prepare'> | undefined {
  const isScaled = Boolean(table.quantization) || hasScalesAlongRows(table);
  if (table.sparsity || !isCompactTable(table.type, table.shape) || (table.hasChannelScales && !isScaled))
    return undefined;
  const [type, row] = [table.type as StoredType, table.shape.slice(1)];
  const forms = isScaled ? [TABLE, SCALES, ZERO_POINTS] : [TABLE];
  function run([indices, words, ...parameters]: Tensor[]): Tensor {
    const rows = decodeRows(gather(words, indices), type, row);
    const [scale, zeroPoint] = parameters.map((each) =>
      each.rank === 0 ? each : reshape(gather(each, indices), [...indices.shape, ...row.map(() => 1)]),
    );
    return isScaled ? dequantize(rows, scale, zeroPoint) : rows;
  }
  return {
    operands: [1 - position, ...forms.map((form): [typeof form, number] => [form, position])],
    prepare: () => run,
  };
}

export const storedLookup: Variant = (_, table) => storedRows(table, 1);

export const GATHER_OPTIONS = { axis: int, batch_dims: int };

export const storedGather: Variant = ({ options }, table) => {
  const { axis, batch_dims } = readOptions(GATHER_OPTIONS, options, () => {});
  return axis === 0 && batch_dims === 0 ? storedRows(table, 0) : undefined;
};
