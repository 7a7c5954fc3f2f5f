// Runs all of tfjs-core's specs on Jasmine, and writes their results to the file that it is given.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { bundleSpecs } from './bundle.mjs';

const require = createRequire(import.meta.url);
const [resultsFile] = process.argv.slice(2);
const outfile = `${resultsFile}.cjs`;
await bundleSpecs({ outfile, platform: 'node' });
require('jasmine-core').installGlobals();
// Before the backends, so that the engine is made by the copy of tfjs-core that the specs use.
const { defineSpecs } = require(outfile);
const { startBackend } = await import('../support/backend.mjs');
await startBackend();

const results = [];
const record = ({ fullName = 'the top level', status = 'failed', failedExpectations }) =>
  results.push({ name: fullName, status, message: failedExpectations.map((failure) => failure.message).join('\n') });
const recordFailure = (result) => result.failedExpectations.length > 0 && record({ ...result, status: 'failed' });

const env = globalThis.jasmine.getEnv();
env.configure({ random: false, forbidDuplicateNames: false });
env.addReporter({ specDone: record, suiteDone: recordFailure, jasmineDone: recordFailure });
defineSpecs();
await env.execute();
fs.writeFileSync(resultsFile, JSON.stringify(results));
process.exit(0);
