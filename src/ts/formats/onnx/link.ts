// Turns a file's messages into a graph: resolves names, inlines functions, and lists all that is not supported.
import { forEachNode, newEdge, sortNodes, type Body, type Edge, type Node } from './graph';
import type { AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, OpsetProto } from './messages';
import type { TensorProto, ValueInfoProto } from './messages';
import { readAttributes, unsupported, type Attributes, type Emit, type Operator } from './operator';
import { NEWEST_OPSET, OPERATORS, opsetsOf } from './operators';
import { MODEL_RESULT, SUBGRAPH_RESULT } from './operators/control';
import { nameOfType, storedNumbers, storedTensor, typeOfCode, type StoredTensor } from './stored';
import { ensure, listOf } from './values';

/** Of subgraphs and calls of functions together. */
const MAX_NESTING = 32;
/** Functions that call each other could otherwise make any number of nodes from a few bytes. */
const MAX_INLINED_NODES = 100_000;

/** Where the names of a graph or a function are looked up. */
interface Scope {
  body: Body;
  /** An input that the caller of a function leaves out is undefined. */
  names: Map<string, Edge | undefined>;
  outer: Scope | undefined;
  opsets: Map<string, number | undefined>;
  /** Within a function: the attributes of its call. */
  passed: Map<string, AttributeProto> | undefined;
  depth: number;
}

const domainOf = (domain = ''): string => (domain === 'ai.onnx' ? '' : domain);
const qualified = (domain: string | undefined, name = ''): string => (domainOf(domain) ? `${domain}.${name}` : name);
const versionsOf = (opsets: OpsetProto[] = []): [string, number | undefined][] =>
  opsets.map(({ domain, version }) => [domainOf(domain), version]);

export const declaredShape = ({ type }: ValueInfoProto): number[] | undefined =>
  type?.tensorType?.shape && (type.tensorType.shape.dims ?? []).map(({ value = -1 }) => Math.max(value, -1));

/** The inputs that a caller gives. An initializer that is also listed as an input is a constant. */
export function inputsOf({ inputs = [], initializers = [] }: GraphProto): ValueInfoProto[] {
  const constants = new Set(initializers.map(({ name }) => name));
  return inputs.filter(({ name }) => !constants.has(name));
}

/** What an attribute of each AttributeProto.AttributeType is when a writer leaves out its value. */
const EMPTY_ATTRIBUTES = [null, 0, 0, '', null, null, [], [], []];

export class Linker {
  /** Every constant of the file. */
  readonly tensors: StoredTensor[] = [];
  private readonly refusals = new Set<string>();
  private readonly functions = new Map<string, FunctionProto>();
  private inlinedNodes = 0;

  link({ graph, opsets, functions = [] }: ModelProto): Body {
    for (const f of functions) this.functions.set(`${qualified(f.domain, f.name)}:${f.overload ?? ''}`, f);
    for (const { name, type } of [...inputsOf(graph), ...(graph.outputs ?? [])]) {
      if (type && !type.tensorType) this.refusals.add(`the input or output '${name}', which is not a tensor`);
    }
    const body = this.linkGraph(graph, undefined, new Map(versionsOf(opsets)));
    forEachNode(body, (node) => this.inferTypes(node));
    ensure(this.refusals.size === 0, () => `the model uses what is not supported: ${[...this.refusals].join('; ')}`);
    return body;
  }

  private inferTypes(node: Node): void {
    const attributes = node.attributes as Attributes;
    const types = node.operator.types?.(node, attributes);
    node.outputs.forEach((edge, i) => (edge.type = types ? types[i] : node.inputs[0]?.type));
    const refusal = node.operator.refuses?.(node, attributes);
    if (refusal) this.refusals.add(`${node.op} with ${refusal}`);
  }

  private typeOf(code: number | undefined): Edge['type'] {
    const type = typeOfCode(code);
    if (code && !type) this.refusals.add(`tensors of type ${nameOfType(code)}`);
    return type;
  }

  private constant(body: Body, stored: StoredTensor, type = stored.type): Edge {
    this.tensors.push(stored);
    return newEdge(body, type, stored);
  }

  private tensorEdge(body: Body, proto: TensorProto): Edge {
    ensure(proto.dataType, () => `the tensor '${proto.name ?? ''}' has no type`);
    const type = this.typeOf(proto.dataType);
    return type ? this.constant(body, storedTensor(proto, type), type) : newEdge(body);
  }

  private linkGraph(graph: GraphProto, outer: Scope | undefined, opsets: Scope['opsets']): Body {
    const { outputs = [], initializers = [], sparseInitializers = [] } = graph;
    const outputShapes = outputs.map(declaredShape);
    const body: Body = { parent: outer?.body, inputs: [], nodes: [], outputs: [], outputShapes, captured: new Set() };
    const scope: Scope = {
      body,
      names: new Map(),
      outer,
      opsets,
      passed: outer?.passed,
      depth: (outer?.depth ?? 0) + 1,
    };
    for (const tensor of initializers) scope.names.set(tensor.name ?? '', this.tensorEdge(body, tensor));
    for (const { values } of sparseInitializers) {
      this.refusals.add('sparse initializers');
      scope.names.set(values?.name ?? '', newEdge(body));
    }
    for (const { name = '', type } of inputsOf(graph)) {
      const edge = newEdge(body, this.typeOf(type?.tensorType?.elemType));
      body.inputs.push(edge);
      scope.names.set(name, edge);
    }
    this.linkNodes(graph.nodes, scope);
    for (const { name = '', type } of outputs) {
      this.typeOf(type?.tensorType?.elemType);
      const result = this.resolve(name, scope);
      ensure(result, 'an output of a graph has no name');
      body.outputs.push(
        this.emitter(body, `the output '${name}'`)(outer ? SUBGRAPH_RESULT : MODEL_RESULT, [result])[0],
      );
    }
    sortNodes(body);
    return body;
  }

  private linkNodes(nodes: NodeProto[] = [], scope: Scope): void {
    ensure(scope.depth <= MAX_NESTING, `subgraphs and functions nest more than ${MAX_NESTING} deep`);
    // All names come first, since the nodes may be in any order.
    const outputs = nodes.map((node) =>
      (node.outputs ?? []).map((name) => {
        const edge = newEdge(scope.body);
        ensure(!name || !scope.names.has(name), () => `the graph makes the value '${name}' twice`);
        if (name) scope.names.set(name, edge);
        return edge;
      }),
    );
    nodes.forEach((node, i) => this.linkNode(node, outputs[i], scope));
  }

  private resolve(name: string, scope: Scope): Edge | undefined {
    if (!name) return undefined;
    let owner: Scope | undefined = scope;
    while (owner && !owner.names.has(name)) owner = owner.outer;
    ensure(owner, () => `nothing in the graph makes the value '${name}'`);
    const edge = owner.names.get(name);
    for (let body = scope.body; edge && body !== edge.body; body = body.parent!) body.captured.add(edge);
    return edge;
  }

  private linkNode(proto: NodeProto, outputs: Edge[], scope: Scope): void {
    const { body } = scope;
    const op = qualified(proto.domain, proto.opType);
    const label = proto.name ? `${op} '${proto.name}'` : op;
    const inputs = (proto.inputs ?? []).map((name) => this.resolve(name, scope));
    const attributes = new Map<string, AttributeProto>();
    for (const attribute of proto.attributes ?? []) {
      const source = attribute.reference ? scope.passed?.get(attribute.reference) : attribute;
      if (source) attributes.set(attribute.name ?? '', source);
    }

    const local = this.functions.get(`${op}:${proto.overload ?? ''}`);
    const named = outputs.map((edge, i) => (proto.outputs![i] ? edge : undefined));
    if (local) return this.forward(this.inline(local, inputs, attributes, scope), named, label);

    const operator = OPERATORS.get(op);
    const domain = domainOf(proto.domain);
    const version = scope.opsets.get(domain) ?? 0;
    const given = new Map<string, unknown>();
    for (const [name, attribute] of attributes) {
      const place = operator?.formerAttributes?.[name];
      if (typeof place !== 'number') given.set(name, this.attributeValue(attribute, scope));
      else inputs[place] = this.attributeEdge(attribute, scope);
    }
    if (!operator) return void this.refusals.add(`the operator ${op}`);
    const [first, last] = opsetsOf(op);
    if (version < first || version > last) return void this.refusals.add(`${op} in opset ${version}`);
    while (outputs.length > 0 && !proto.outputs![outputs.length - 1]) outputs.pop();
    const node = this.newNode(op, inputs, outputs, body, label);
    node.version = version;
    this.addNode(node, given, named);
  }

  private attributeValue(attribute: AttributeProto, scope: Scope): unknown {
    const { float, int, text, tensor, graph, floats, ints, texts, type = 0 } = attribute;
    if (tensor) return this.tensorEdge(scope.body, tensor);
    if (graph) return this.linkGraph(graph, scope, scope.opsets);
    return float ?? int ?? text ?? floats ?? ints ?? texts ?? EMPTY_ATTRIBUTES[type] ?? null;
  }

  /** An attribute of numbers or a tensor as a constant input. */
  private attributeEdge(attribute: AttributeProto, scope: Scope): Edge {
    if (attribute.tensor) return this.tensorEdge(scope.body, attribute.tensor);
    const value = this.attributeValue(attribute, scope);
    const numbers = [value].flat();
    ensure(
      numbers.every((n) => typeof n === 'number'),
      `the attribute ${attribute.name} must hold numbers`,
    );
    const isFloat = attribute.float !== undefined || attribute.floats || attribute.type === 1 || attribute.type === 6;
    const stored = storedNumbers(numbers, Array.isArray(value) ? [value.length] : [], isFloat ? 'float32' : 'int32');
    return this.constant(scope.body, stored, isFloat ? 'float32' : 'int64');
  }

  private inline(
    local: FunctionProto,
    inputs: Node['inputs'],
    attributes: Map<string, AttributeProto>,
    caller: Scope,
  ): Node['inputs'] {
    this.inlinedNodes += 1 + (local.inputs?.length ?? 0) + countNodes(local.nodes);
    ensure(this.inlinedNodes <= MAX_INLINED_NODES, `the model's functions make more than ${MAX_INLINED_NODES} nodes`);
    const defaults = (local.defaults ?? []).map((attribute) => [attribute.name ?? '', attribute] as const);
    const scope: Scope = {
      body: caller.body,
      names: new Map(local.inputs?.map((name, i) => [name, inputs[i]])),
      outer: undefined,
      opsets: new Map([...caller.opsets, ...versionsOf(local.opsets)]),
      passed: new Map([...defaults, ...attributes]),
      depth: caller.depth + 1,
    };
    this.linkNodes(local.nodes, scope);
    return (local.outputs ?? []).map((name) => this.resolve(name, scope));
  }

  /** Makes each of `outputs` stand for its result. */
  private forward(results: Node['inputs'], outputs: (Edge | undefined)[], label: string): void {
    outputs.forEach((output, i) => {
      if (!output) return;
      const result = results[i];
      if (result?.stored) return void Object.assign(output, { type: result.type, stored: result.stored });
      const operator = result ? 'Identity' : unsupported(`its output ${i}`);
      this.addNode(this.newNode(operator, [result], [output], output.body, label), new Map());
    });
  }

  private newNode(name: string | Operator, inputs: Node['inputs'], outputs: Edge[], body: Body, label: string): Node {
    const [op, operator] = typeof name === 'string' ? [name, OPERATORS.get(name)!] : [label, name];
    return { op, label, operator, version: NEWEST_OPSET, inputs, outputs, attributes: {}, body, subgraphs: [] };
  }

  private emitter(body: Body, label: string): Emit {
    return (operator, inputs, attributes = {}, count = 1) => {
      const outputs = listOf(count, () => newEdge(body));
      const given = new Map(Object.entries(attributes).filter(([, value]) => value !== undefined));
      const edges = inputs.map((x) =>
        typeof x === 'number' ? this.constant(body, storedNumbers([x], [], 'float32')) : x,
      );
      this.addNode(this.newNode(operator, edges, outputs, body, label), given);
      return outputs;
    };
  }

  /** `named` lacks the outputs that the file leaves out. */
  private addNode(node: Node, given: Map<string, unknown>, named: (Edge | undefined)[] = node.outputs): void {
    const { op, label, operator, inputs, outputs, body } = node;
    let isRefused = false;
    const refuse = (what: string): void => {
      isRefused = true;
      this.refusals.add(`${op} with ${what}`);
    };
    node.attributes = readAttributes(operator.attributes ?? {}, given, refuse);
    while (inputs.length > 0 && !inputs[inputs.length - 1]) inputs.pop();
    const { inputs: arity = 1, outputs: mostOutputs = 1 } = operator;
    const [least, most] = typeof arity === 'number' ? [arity, arity] : arity;
    // A list of any length has no gaps.
    const needed = most === Infinity && !operator.steer ? Math.max(least, inputs.length) : least;
    for (let i = 0; i < needed; i++) if (!inputs[i]) refuse(`no input ${i}`);
    if (inputs.length > most) refuse(`${inputs.length} inputs`);
    if (outputs.length > mostOutputs) refuse(`${outputs.length} outputs`);
    if (isRefused) return;

    if (operator.expand) {
      const results = operator.expand(inputs as Edge[], node.attributes as Attributes, this.emitter(body, label));
      return this.forward(results, named, label);
    }
    node.inputs = Array.from(inputs);
    if (operator.steer)
      node.subgraphs = Object.values(node.attributes).filter((value) => Object(value).nodes) as Body[];
    for (const edge of inputs) edge?.consumers.add(node);
    for (const edge of outputs) edge.producer = node;
    body.nodes.push(node);
  }
}

const countNodes = (nodes: NodeProto[] = []): number =>
  nodes
    .flatMap(({ attributes = [] }) => attributes)
    .reduce((sum, { graph }) => sum + countNodes(graph?.nodes), nodes.length);
