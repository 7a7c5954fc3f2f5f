// Builds, then runs the mocha suite.
//   node scripts/test.mjs [MOCHA ARGUMENTS]     CWASM_NODE names another Node.js to run it on
import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { main, ROOT, run } from './lib/shell.mjs';

await main(() => {
  run(process.execPath, ['scripts/build.mjs']);
  const args = process.argv.slice(2);
  const files = args.some((arg) => arg.endsWith('.test.mjs')) ? [] : ['tests/*/*.test.mjs'];
  const mocha = path.join(ROOT, 'node_modules', 'mocha', 'bin', 'mocha.js');
  const node = process.env.CWASM_NODE ?? process.execPath;
  process.exitCode = spawnSync(node, [mocha, ...files, ...args], { cwd: ROOT, stdio: 'inherit' }).status ?? 1;
});
