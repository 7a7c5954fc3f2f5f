// Writes docs/kernels.md from the kernel table of the built binary.
//   node scripts/kernel-docs.mjs [--check]     --check fails if the file is out of date, and writes nothing
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { DIST } from './build/binaries.mjs';
import { readAbi } from './build/abi.mjs';
import { INPUTS_WITHOUT_GRADIENT, WITHOUT_GRADIENT } from './missing-gradients.mjs';
import { main, ROOT, UserError } from './build/shell.mjs';

const { facts, dtypes, kernels } = readAbi(fs.readFileSync(path.join(DIST, 'tfjs-backend-wasm-simd.wasm')));

const INTRODUCTION = `# Kernels

Generated from the kernel table by \`npm run docs\`.

An input with \`?\` is optional, and one with \`…\` is a list. "any" is all five dtypes. A dtype in brackets is converted to
float32 first. Any other dtype gets an \`Error\`. Kernels marked TS are TypeScript, and all others are C.
The last column tells whether a kernel has a gradient after [\`registerGradients()\`](gradients.md). That of a kernel
whose result changes only in steps is zero.

| Kernel | Inputs and their dtypes | Attributes | Gradient |
| --- | --- | --- | --- |
`;

/**
 * @param {number} accepts
 * @returns {string}
 */
function dtypesOf(accepts) {
  const names = dtypes.filter((_, bit) => accepts & (1 << bit));
  const shown = names.map((name) => (accepts & facts.WIDENED && /int32|bool/.test(name) ? `(${name})` : name));
  return shown.join() === dtypes.join() ? 'any' : shown.join(' ');
}

/**
 * @param {string} kernel
 * @returns {string}
 */
function gradientOf(kernel) {
  if (kernel in WITHOUT_GRADIENT) return `no: ${WITHOUT_GRADIENT[kernel]}`;
  const gaps = Object.entries(INPUTS_WITHOUT_GRADIENT[kernel] ?? {});
  return ['yes', ...gaps.map(([input, reason]) => `not by \`${input}\`: ${reason}`)].join('; ');
}

/**
 * @param {string} kernel
 * @param {string[][]} inputs pairs of a name and its dtypes
 * @param {string[]} attrs
 * @param {string} [mark] what follows the name
 * @returns {string}
 */
function row(kernel, inputs, attrs, mark = '') {
  const groups = [...new Set(inputs.map(([, accepted]) => accepted))].map((accepted) => {
    const names = inputs.filter((input) => input[1] === accepted).map(([name]) => `\`${name}\``);
    return `${names.join(', ')}: ${accepted}`;
  });
  return `| ${kernel}${mark} | ${groups.join('; ')} | ${attrs.join(', ')} | ${gradientOf(kernel)} |\n`;
}

/** @returns {Promise<string[]>} */
async function scriptKernelRows() {
  const source = fs.readFileSync(path.join(ROOT, 'src/ts/backend/script_kernels/inputs.ts'), 'utf8');
  const { code } = await esbuild.transform(source, { loader: 'ts' });
  const { SCRIPT_KERNEL_INPUTS } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  return Object.entries(SCRIPT_KERNEL_INPUTS).map(([name, inputs]) => row(name, Object.entries(inputs), [], ' (TS)'));
}

await main(async () => {
  const rows = kernels.map((kernel) => {
    const inputs = kernel.inputs.map(({ name, accepts }) => [
      `${name}${accepts & facts.LIST ? '…' : ''}${accepts & facts.OPTIONAL ? '?' : ''}`,
      dtypesOf(accepts),
    ]);
    return row(kernel.name, inputs, kernel.attrs);
  });
  const key = (/** @type {string} */ line) => line.toLowerCase().replace('_', '');
  const text =
    INTRODUCTION + [...rows, ...(await scriptKernelRows())].sort((a, b) => (key(a) < key(b) ? -1 : 1)).join('');
  const file = path.join(ROOT, 'docs', 'kernels.md');
  if (!process.argv.includes('--check')) return fs.writeFileSync(file, text);
  if (fs.readFileSync(file, 'utf8') !== text)
    throw new UserError('docs/kernels.md is out of date: run `npm run docs`.');
});
