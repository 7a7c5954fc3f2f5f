// Everything that the package exports, from every entry point.
import './graph/services';

export * from './api';
export { BackendWasm, type WasmModule } from './backend/backend';
export type { HeapUsage } from './backend/runtime';
export type { DebugOptions, WasmBinary } from './backend/settings';
export * from './extensions/ops';
export { registerGraphOps, type GraphOpRegistry } from './extensions/graph';
export { registerGradients } from './extensions/gradients';
export { compile, type Compiled, type Explanation } from './compile/compile';
export { releaseMemory, type HeapChange } from './compile/release_memory';
export type { GraphFacts, ModelExplanation } from './graph/explain';
export { compileModels, compileTraining, explainModel, type ModelModule } from './models';
