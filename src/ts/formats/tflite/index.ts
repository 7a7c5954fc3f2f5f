// What the entry point offers beside its loader.
export { registerTFLiteOperator, type CustomOperator } from './custom';
export type { CustomOptions, CustomValue } from './custom_options';
