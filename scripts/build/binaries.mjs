// Stamps the linked binaries and puts them into dist/.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { WASM_BUILD } from './compile.mjs';
import { readAbi } from './abi.mjs';
import { ROOT, UserError } from './shell.mjs';

export const DIST = path.join(ROOT, 'dist');
export const VARIANTS = ['simd', 'relaxed-simd', 'threaded-simd', 'threaded-relaxed-simd'];

/**
 * @typedef {object} Build
 * @property {string} stamp tells this build's binaries from all others
 * @property {import('./abi.mjs').Abi} abi
 */

/**
 * The custom section that tells the loader which binary this is. It is short, so each length takes one byte.
 * @param {string} stamp
 * @param {string} variant
 * @returns {Buffer}
 */
function stampSection(stamp, variant) {
  const [name, content] = ['tfjs-backend-cwasm', `${stamp} ${variant}`];
  return Buffer.concat([Buffer.of(0, 1 + name.length + content.length, name.length), Buffer.from(name + content)]);
}

/** @param {string} variant */
const readLinked = (variant) => fs.readFileSync(path.join(WASM_BUILD, `${variant}.wasm`));

/**
 * @param {string[]} variants those to publish; 'simd' must be the first
 * @returns {Build}
 */
export function publishBinaries(variants) {
  const binaries = variants.map(readLinked);
  const stamp = createHash('sha256').update(Buffer.concat(binaries)).digest('hex').slice(0, 16);
  variants.forEach((variant, i) => {
    const stamped = Buffer.concat([binaries[i], stampSection(stamp, variant)]);
    fs.writeFileSync(path.join(DIST, `tfjs-backend-wasm-${variant}.wasm`), stamped);
  });
  // Applications copy or map this name too.
  fs.copyFileSync(path.join(DIST, 'tfjs-backend-wasm-simd.wasm'), path.join(DIST, 'tfjs-backend-wasm.wasm'));

  const abi = readAbi(binaries[0]);
  const { kernels } = abi;
  const twice = kernels.find((kernel, i) => kernels.findIndex(({ name }) => name === kernel.name) !== i);
  if (twice) throw new UserError(`Two C files register the kernel ${twice.name}.`);
  return { stamp, abi };
}
