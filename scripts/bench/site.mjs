// Builds the benchmark page as a folder of static files.
import fs from 'node:fs';
import path from 'node:path';
import esbuild from 'esbuild';
import { ROOT } from '../build/shell.mjs';

export const SITE = path.join(ROOT, 'build', 'bench-web');

const TFJS = 'node_modules/@tensorflow/tfjs';

/** @type {[from: string, names: RegExp, to: string][]} */
const COPIES = [
  ['bench/page', /\.(html|css)$/, '.'],
  ['dist', /^(onnx|tf-backend-wasm|tflite)\.min\.js$|\.wasm$|\.worker\.js$/, '.'],
  ...['core', 'layers', 'converter', 'backend-cpu', 'backend-webgl', 'backend-wasm'].map(
    (name) =>
      /** @type {[string, RegExp, string]} */ ([`${TFJS}-${name}/dist`, /^tf-[\w-]+\.min\.js$|\.wasm$/, 'peers']),
  ),
  ['bench/node_modules/onnxruntime-web/dist', /^ort\.wasm\.min\.mjs$|^ort-wasm-simd-threaded\.(mjs|wasm)$/, 'peers'],
  ['bench/node_modules/@litertjs/core/wasm', /^litert_wasm_(compat_|threaded_)?internal\./, 'peers'],
];

export async function buildSite() {
  fs.rmSync(SITE, { recursive: true, force: true });
  for (const folder of ['files', 'peers']) fs.mkdirSync(path.join(SITE, folder), { recursive: true });
  for (const file of JSON.parse(fs.readFileSync(path.join(ROOT, 'bench/published.json'), 'utf8'))) {
    // Some hosts serve no file whose ending they do not know.
    const copy = path.join(SITE, 'files', `${path.basename(file.path)}.bin`);
    fs.copyFileSync(path.join(ROOT, 'bench/node_modules', file.path), copy);
  }
  for (const [from, names, to] of COPIES) {
    for (const name of fs.readdirSync(path.join(ROOT, from)).filter((file) => names.test(file))) {
      // Many hosts serve .mjs with a type that browsers refuse.
      fs.copyFileSync(path.join(ROOT, from, name), path.join(SITE, to, name.replace(/\.mjs$/, '.js')));
    }
  }
  const entryPoints = { page: 'bench/page/main.ts', entrant: 'bench/entrants/web_worker.ts' };
  await esbuild.build({
    absWorkingDir: ROOT,
    entryPoints,
    outdir: SITE,
    bundle: true,
    minify: true,
    logLevel: 'error',
  });
}
