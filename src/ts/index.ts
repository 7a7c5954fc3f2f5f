// Everything that the package exports, from every entry point.
export * from './api';
export { BackendWasm, type WasmModule } from './backend';
export type { HeapUsage } from './runtime';
export type { DebugOptions, WasmBinary } from './settings';
export * from './ops';
