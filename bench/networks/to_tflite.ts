// Writes a Network as a TFLite flatbuffer. The numbers and the order of fields are those of its schema, version 3.
import { Builder } from 'flatbuffers';
import { permutedWeights, translate, type Layer, type Network } from './network';

/** Each operator's code, and the type of its table of options. */
const OPERATORS = {
  add: [0, 11],
  conv: [3, 1],
  dense: [9, 8],
  depthwise: [4, 2],
  gelu: [150, 116],
  matMul: [126, 101],
  maxPool: [17, 5],
  mean: [40, 27],
  mul: [18, 21],
  reshape: [22, 0],
  rsqrt: [76, 0],
  softmax: [25, 9],
  sub: [41, 28],
  transpose: [39, 0],
};

type FieldType = 'Float32' | 'Int8' | 'Int32' | 'Offset';
type Field = [FieldType, number] | undefined;

const byte = (value: number): Field => ['Int8', value];
const int = (value: number): Field => ['Int32', value];
const activationOf = ({ activation }: Layer): Field => byte(activation === 'relu6' ? 3 : activation ? 1 : 0);
/** 'same' padding, and both strides. */
const windowOf = ({ stride }: Layer): Field[] => [byte(0), int(stride), int(stride)];

class Writer {
  private readonly builder = new Builder();
  private readonly tensors: number[] = [];
  private readonly buffers: number[] = [];
  private readonly operators: number[] = [];
  private readonly codes: number[] = [];

  constructor() {
    this.builder.forceDefaults(true);
    // Buffer 0 stands for no data.
    this.buffers.push(this.table());
  }

  tensor(shape: number[], values?: Float32Array | Int32Array): number {
    const buffer = values ? this.buffers.push(this.table(this.list('Int8', new Int8Array(values.buffer)))) - 1 : 0;
    const name = this.builder.createString(`t${this.tensors.length}`);
    const type = byte(values instanceof Int32Array ? 2 : 0);
    return this.tensors.push(this.table(this.list('Int32', shape), type, int(buffer), ['Offset', name])) - 1;
  }

  operator(name: keyof typeof OPERATORS, inputs: number[], shape: number[], ...options: Field[]): number {
    const [code, optionsType] = OPERATORS[name];
    if (!this.codes.includes(code)) this.codes.push(code);
    const output = this.tensor(shape);
    const optionFields: Field[] = optionsType ? [byte(optionsType), ['Offset', this.table(...options)]] : [];
    const ends = [this.list('Int32', inputs), this.list('Int32', [output])];
    this.operators.push(this.table(int(this.codes.indexOf(code)), ...ends, ...optionFields));
    return output;
  }

  finish(input: number, output: number): Uint8Array {
    const ends = [this.list('Int32', [input]), this.list('Int32', [output])];
    const graph = this.table(this.list('Offset', this.tensors), ...ends, this.list('Offset', this.operators));
    const codes = this.codes.map((code) => this.table(byte(Math.min(code, 127)), undefined, int(1), int(code)));
    const parts = [
      this.list('Offset', codes),
      this.list('Offset', [graph]),
      undefined,
      this.list('Offset', this.buffers),
    ];
    this.builder.finish(this.table(int(3), ...parts), 'TFL3');
    return this.builder.asUint8Array();
  }

  private table(...fields: Field[]): number {
    this.builder.startObject(fields.length);
    fields.forEach((field, slot) => field && this.builder[`addField${field[0]}`](slot, field[1], 0));
    return this.builder.endObject();
  }

  private list(type: FieldType, values: ArrayLike<number>): Field {
    // Weights are bytes, which must be aligned for vector loads.
    this.builder.startVector(type === 'Int8' ? 1 : 4, values.length, type === 'Int8' ? 16 : 4);
    for (let i = values.length - 1; i >= 0; i--) this.builder[`add${type}`](values[i]);
    return ['Offset', this.builder.endVector()];
  }
}

export function toTflite(network: Network): Uint8Array {
  const writer = new Writer();
  const emit = writer.operator.bind(writer);
  const floats = (values: Float32Array): number => writer.tensor([values.length], values);
  const ints = (values: number[]): number => writer.tensor([values.length], Int32Array.from(values));
  const parameters = (layer: Layer, perm: number[]): number[] => {
    const { values, shape } = permutedWeights(layer, perm);
    return [writer.tensor(shape, values), floats(layer.bias)];
  };

  const ids = translate<number>(network, {
    add: (layer, inputs) => emit('add', inputs, layer.shape, activationOf(layer)),
    conv: (layer, [x]) =>
      emit('conv', [x, ...parameters(layer, [3, 0, 1, 2])], layer.shape, ...windowOf(layer), activationOf(layer)),
    dense: (layer, [x]) => emit('dense', [x, ...parameters(layer, [1, 0])], layer.shape),
    depthwise: (layer, [x]) =>
      emit(
        'depthwise',
        [x, ...parameters(layer, [3, 0, 1, 2])],
        layer.shape,
        ...windowOf(layer),
        int(1),
        activationOf(layer),
      ),
    gelu: ({ shape }, inputs) => emit('gelu', inputs, shape),
    globalMean: ({ shape }, [x]) => emit('mean', [x, ints([1, 2])], shape),
    input: ({ shape }) => writer.tensor(shape),
    layerNorm: ({ shape, weights, bias }, [x]) => {
      const column = [shape[0], 1];
      const mean = (of: number): number => emit('mean', [of, ints([1])], column, byte(1));
      const centred = emit('sub', [x, mean(x)], shape);
      const variance = emit(
        'add',
        [mean(emit('mul', [centred, centred], shape)), floats(Float32Array.of(1e-5))],
        column,
      );
      const unit = emit('mul', [centred, emit('rsqrt', [variance], column)], shape);
      return emit('add', [emit('mul', [unit, floats(weights)], shape), floats(bias)], shape);
    },
    matMul: ({ shape, transposeB }, inputs) => emit('matMul', inputs, shape, undefined, byte(Number(transposeB))),
    maxPool: (layer, inputs) =>
      emit('maxPool', inputs, layer.shape, ...windowOf(layer), int(layer.size), int(layer.size)),
    reshape: ({ shape }, [x]) => emit('reshape', [x, ints(shape)], shape),
    scale: ({ shape, weights }, [x]) => emit('mul', [x, floats(weights)], shape),
    softmax: ({ shape }, inputs) => emit('softmax', inputs, shape, ['Float32', 1]),
    transpose: ({ shape, perm }, [x]) => emit('transpose', [x, ints(perm)], shape),
  });
  return writer.finish(ids[network.input.id], ids[network.output.id]);
}
