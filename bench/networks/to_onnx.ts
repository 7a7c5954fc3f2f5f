// Writes a Network as an ONNX model of opset 20, with images in NCHW and ONNX's own fused operators.
import { onnx } from 'onnx-proto';
import { permutedWeights, translate, type Layer, type Network } from './network';

type Attributes = Record<string, number | number[]>;
const { FLOAT, INT64 } = onnx.TensorProto.DataType;
const { INT, INTS } = onnx.AttributeProto.AttributeType;

function windowOf({ shape, inputs: [x], size, stride }: Layer): Attributes {
  const totals = [1, 2].map((axis) => Math.max(0, (shape[axis] - 1) * stride + size - x.shape[axis]));
  const pads = [Math.floor, Math.ceil].flatMap((round) => totals.map((total) => round(total / 2)));
  return { kernel_shape: [size, size], strides: [stride, stride], pads };
}

function describe(name: string, shape: number[]): onnx.IValueInfoProto {
  return { name, type: { tensorType: { elemType: FLOAT, shape: { dim: shape.map((dimValue) => ({ dimValue })) } } } };
}

/** The model's input is named 'x'. */
export function toOnnx(network: Network): Uint8Array {
  const node: onnx.INodeProto[] = [];
  const initializer: onnx.ITensorProto[] = [];
  const constant = (values: Float32Array | BigInt64Array, dims = [values.length]): string => {
    const name = `c${initializer.length}`;
    initializer.push({
      name,
      dims,
      dataType: values instanceof Float32Array ? FLOAT : INT64,
      rawData: new Uint8Array(values.buffer),
    });
    return name;
  };
  const emit = (opType: string, input: string[], attributes: Attributes = {}): string => {
    const attribute = Object.entries(attributes).map(([name, value]) =>
      Array.isArray(value) ? { name, type: INTS, ints: value } : { name, type: INT, i: value },
    );
    return `t${node.push({ opType, input, output: [`t${node.length + 1}`], attribute })}`;
  };
  const activate = ({ activation }: Layer, x: string): string => {
    if (activation === 'relu6')
      return emit('Clip', [x, ...[0, 6].map((bound) => constant(Float32Array.of(bound), []))]);
    return activation ? emit('Relu', [x]) : x;
  };
  const convolve = (layer: Layer, x: string, perm: number[], group: number): string => {
    const { values, shape } = permutedWeights(layer, perm);
    return activate(
      layer,
      emit('Conv', [x, constant(values, shape), constant(layer.bias)], { ...windowOf(layer), group }),
    );
  };

  const names = translate<string>(network, {
    add: (layer, inputs) => activate(layer, emit('Add', inputs)),
    conv: (layer, [x]) => convolve(layer, x, [3, 2, 0, 1], 1),
    dense: ({ weights, weightShape, bias }, [x]) => emit('Gemm', [x, constant(weights, weightShape), constant(bias)]),
    depthwise: (layer, [x]) => convolve(layer, x, [2, 3, 0, 1], layer.shape[3]),
    gelu: (_, inputs) => emit('Gelu', inputs),
    globalMean: (_, inputs) => emit('Flatten', [emit('GlobalAveragePool', inputs)]),
    input: ({ shape }) => (shape.length === 4 ? emit('Transpose', ['x'], { perm: [0, 3, 1, 2] }) : 'x'),
    layerNorm: ({ weights, bias }, [x]) => emit('LayerNormalization', [x, constant(weights), constant(bias)]),
    matMul: ({ transposeB }, [a, b]) =>
      emit('MatMul', [a, transposeB ? emit('Transpose', [b], { perm: [0, 2, 1] }) : b]),
    maxPool: (layer, inputs) => emit('MaxPool', inputs, windowOf(layer)),
    reshape: ({ shape }, [x]) => emit('Reshape', [x, constant(BigInt64Array.from(shape, BigInt))]),
    scale: ({ weights }, [x]) => emit('Mul', [x, constant(weights, [])]),
    softmax: (_, inputs) => emit('Softmax', inputs),
    transpose: ({ perm }, inputs) => emit('Transpose', inputs, { perm }),
  });
  const input = [describe('x', network.input.shape)];
  const output = [describe(names[network.output.id], network.output.shape)];
  const graph = { name: 'benchmark', node, initializer, input, output };
  return onnx.ModelProto.encode({ irVersion: 9, opsetImport: [{ version: 20 }], graph }).finish();
}
