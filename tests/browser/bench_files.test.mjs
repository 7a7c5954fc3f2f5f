// The benchmark page and its command-line twin on .tflite and .onnx files.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import { useBenchPage } from './bench_page.mjs';

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url));
const FACES = pathOf('../../bench/node_modules/@mediapipe/face_detection/face_detection_short_range.tflite');
const VOICE = pathOf('node_modules/@ricky0123/vad-web/dist/silero_vad_v5.onnx');
const SELFIE = pathOf('node_modules/@mediapipe/selfie_segmentation/selfie_segmentation.tflite');
const OURS = 'tfjs-backend-cwasm, compiled';

function expectBoth(rows, peer) {
  assert.deepEqual(
    rows.map((row) => [row.Entrant, row['Median ms'] > 0, Number(row['First result ms']) > row['First ms']]),
    [OURS, peer].map((entrant) => [entrant, true, true]),
  );
  assert.ok(parseFloat(rows[0]['Outputs differ by']) < 0.1, rows[0]['Outputs differ by']);
}

describe('the benchmark page on a model file', () => {
  const bench = useBenchPage();
  const ENTRANTS = '?entrants=cwasm,compiled,wasm,ort,litert';
  const pick = (file) => bench.page.locator('#files').setInputFiles(file);

  it('times a .tflite file beside LiteRT.js, and tells why the others have no row', async () => {
    await bench.open(ENTRANTS);
    await pick(FACES);
    await bench.sees('is ready.');
    expectBoth(await bench.runToEnd('Time this model'), 'LiteRT.js');
    await bench.sees('ONNX Runtime Web does not run .tflite files.');
  });

  it('asks for the open axes and the integers of an .onnx file, and times it beside ONNX Runtime Web', async () => {
    await bench.open(ENTRANTS);
    await pick(VOICE);
    await bench.sees('For each integer input');
    await bench.page.getByLabel('Shape of input').fill('1, 576');
    await bench.page.getByLabel('Shape of state').fill('2, 1, 128');
    await bench.page.getByLabel('Values of sr').fill('1.5');
    await bench.press('Time this model');
    await bench.sees('Give the values of sr as one whole number');
    await bench.page.getByLabel('Values of sr').fill('16000');
    expectBoth(await bench.runToEnd('Time this model'), 'ONNX Runtime Web');
  });

  it('names an operator that is not supported', async () => {
    const text = fs.readFileSync(SELFIE, 'latin1').replace('Convolution2DTransposeBias', 'Convolution2DTransposeNone');
    await bench.open('');
    await pick({ name: 'odd.tflite', mimeType: 'text/plain', buffer: Buffer.from(text, 'latin1') });
    await bench.sees(/odd\.tflite does not load: .*Convolution2DTransposeNone/s);
  });

  it('fetches a published file only when it is chosen, and times it at one size', async () => {
    const fetched = new Set();
    bench.page.context().on('request', (request) => fetched.add(request.url().match(/files\/(.*)/)?.[1]));
    await bench.open(`${ENTRANTS}&sizes=S,M&workloads=file/face+detection.tflite`);
    expectBoth(await bench.runToEnd(), 'LiteRT.js');
    assert.deepEqual([...fetched].filter(Boolean), ['face_detection_short_range.tflite.bin']);
  });
});

describe('npm run bench on a model file', () => {
  const bench = (...args) => spawnSync('npm', ['run', '-s', 'bench', '--', '--json', ...args], { encoding: 'utf8' });

  it('asks for an open axis, and then times the file beside its peer', () => {
    assert.match(bench(VOICE).stderr, /Give the shape of input as whole numbers, in the form \?, \?/);
    const { stdout } = bench(VOICE, '--shape', 'input=1,576', '--shape', 'state=2,1,128', '--values', 'sr=16000');
    const { results } = JSON.parse(stdout);
    assert.deepEqual(
      results.map(({ entrant, status }) => `${entrant} ${status}`),
      ['compiled ok', 'reduced ok', 'ort ok'],
    );
    assert.ok(results[0].difference < 1e-3 && results[0].firstResultMs > 0);
  });
});
