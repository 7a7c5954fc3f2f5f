// Runs the specs of tfjs-core that take a gradient after registerGradients(), as tests/conformance/run-specs.mjs does.
import { createRequire } from 'node:module';

createRequire(import.meta.url)('jasmine-core').installGlobals();
const { jasmine, beforeAll } = globalThis;
jasmine.getEnv().configure({ specFilter: (spec) => /grad|derivative|optimizer|tape/i.test(spec.getFullName()) });
beforeAll(async () => (await import('../support/backend.mjs')).cwasm.registerGradients());
await import('../conformance/run-specs.mjs');
