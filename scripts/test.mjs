// Builds, then runs the mocha suite. docs/testing.md lists the environment variables that it follows.
//   node scripts/test.mjs [--browser | --hosts | --sanitized] [--relaxed] [FILE.test.mjs...] [MOCHA OPTIONS]
// --relaxed runs on the toolchain's Node.js, which has relaxed SIMD where Node.js 20 does not.
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { installDependencies } from './build/dependencies.mjs';
import { main, ROOT, run, UserError } from './build/shell.mjs';
import { getToolchain } from './build/toolchain.mjs';

const SUITES = {
  usual: ['tests/!(browser|hosts)/**/*.test.mjs'],
  browser: ['tests/browser/*.test.mjs'],
  hosts: ['tests/hosts/*.test.mjs'],
  sanitized: ['tests/conformance/*.test.mjs', 'tests/property/*.test.mjs'],
};

/** @returns {Promise<string>} */
async function nodeWithRelaxedSimd() {
  if (parseInt(process.versions.node) >= 22) return process.execPath;
  const { node } = await getToolchain();
  if (!node) throw new UserError('Relaxed SIMD needs Node.js 22 or later: install it.');
  return node;
}

await main(async () => {
  const has = (/** @type {string} */ flag) => process.argv.includes(flag);
  const args = process.argv.slice(2).filter((arg) => !/^--(browser|hosts|sanitized|relaxed)$/.test(arg));
  const suite = /** @type {const} */ (['browser', 'hosts', 'sanitized']).find((name) => has(`--${name}`)) ?? 'usual';
  const env = { ...process.env };
  if (!env.CWASM_BUILT) run(process.execPath, ['scripts/build.mjs']);
  if (suite === 'browser') ['tests/browser', 'bench'].forEach((folder) => installDependencies(folder));
  if (suite === 'usual') installDependencies('bench');
  if (suite === 'hosts') installDependencies('tests/hosts');
  if (suite === 'sanitized') env.CWASM_PACKAGE = await (await import('./build/test-build.mjs')).buildForTests(suite);
  if (has('--relaxed')) env.CWASM_BINARY = 'relaxed';

  const files = args.some((arg) => arg.endsWith('.test.mjs')) ? [] : SUITES[suite];
  const mocha = path.join(ROOT, 'node_modules', 'mocha', 'bin', 'mocha.js');
  const node = has('--relaxed') ? await nodeWithRelaxedSimd() : process.execPath;
  process.exitCode = spawnSync(node, [mocha, ...files, ...args], { cwd: ROOT, env, stdio: 'inherit' }).status ?? 1;
});
