// The benchmark page on a model that the user brings.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { temporaryFolder } from '../support/application.mjs';
import { useBenchPage } from './bench_page.mjs';

const ESRGAN = new URL('../../node_modules/@upscalerjs/esrgan-slim/models/x2/', import.meta.url);
const WEIGHTS = 'group1-shard1of1.bin';
const file = (name, content) => ({ name, mimeType: 'text/plain', buffer: Buffer.from(content) });
const esrgan = (name, as = name) => file(as, fs.readFileSync(new URL(name, ESRGAN)));

/** x plus random numbers. Without `dims`, its input has no known rank. */
function randomGraph(name, dims) {
  const float = { type: 'DT_FLOAT' };
  const shape = dims ? { dim: dims.map((size) => ({ size })) } : { unknownRank: true };
  const node = [
    { name: 'x', op: 'Placeholder', attr: { dtype: float, shape: { shape } } },
    { name: 'shape', op: 'Shape', input: ['x'] },
    { name: 'noise', op: 'RandomUniform', input: ['shape'], attr: { dtype: float } },
    { name: 'y', op: 'Add', input: ['x', 'noise'] },
  ];
  return file(name, JSON.stringify({ modelTopology: { node, versions: { producer: 1 } }, weightsManifest: [] }));
}

describe("the benchmark page on a user's model", () => {
  const bench = useBenchPage();
  const pick = (...files) => bench.page.locator('#files').setInputFiles(files);
  const message = () => bench.page.locator('#model-status').textContent();

  it('asks for what it lacks, times it compiled and by kernel, and keeps its name as text', async () => {
    const name = '=1+<img src=x onerror=throw(1)>"é.json';
    await bench.open('?entrants=cwasm,compiled,wasm');
    await pick(esrgan('model.json', name));
    await bench.sees(`also needs its weights. Add: ${WEIGHTS}`);
    await pick(esrgan(WEIGHTS));
    await bench.sees('Replace each ?');
    await bench.press('Time this model');
    await bench.sees('as whole numbers');
    await bench.page.getByLabel('Shape of').fill('1, 16, 16, 3');
    const rows = await bench.runToEnd('Time this model');
    assert.deepEqual(
      rows.map((row) => [row.group, Boolean(row['Median ms'])]),
      Array(3).fill([`${name}, input 1×16×16×3`, true]),
    );
    assert.match(rows[1].remark, /ops replay as \d+ passes/);
    assert.ok((await bench.rows('#kernels')).some(({ Kernel }) => Kernel === 'FusedConv2D'));
    assert.equal(await bench.page.locator('img').count(), 0);

    const csv = await bench.exported('Export CSV');
    const quoted = `"'${name.replace('"', '""')}"`;
    assert.ok(csv.startsWith('\ufeff"Workload"') && csv.includes(`\n${quoted},768,`));
    assert.ok(csv.includes(`\n${quoted},"1×16×16×3","tfjs-backend-cwasm","FusedConv2D",`));
  });

  it('times it although its outputs differ, and shows how far', async () => {
    await bench.open('?entrants=cwasm,compiled,cpu');
    await pick(randomGraph('random.json', [1, 100]));
    await bench.sees('random.json is ready.');
    const [plain, compiled] = await bench.runToEnd('Time this model');
    assert.ok(plain['Median ms'] && parseFloat(plain['Outputs differ by']) > 10);
    assert.match(plain.remark, /differ from those of tfjs cpu/);
    assert.match(compiled.remark, /ops replay/);
  });

  it('shows its progress on a phone, keeps the focus in view, and keeps the times of each shape', async () => {
    await bench.page.setViewportSize({ width: 390, height: 700 });
    await bench.open('?entrants=cwasm,wasm');
    await pick(randomGraph('open.json'));
    await bench.sees('does not tell how many axes x has');
    await bench.page.getByLabel('Shape of').fill('4');
    await bench.press('Time this model');
    await bench.sees(/round [3-9] of/);
    assert.ok((await bench.isInView('#status')) && (await bench.isInView('#stop')));
    assert.ok(await bench.page.locator('#progress').evaluate(({ position }) => position > 0));
    await bench.sees('Done.');
    assert.ok((await bench.isInView(':focus')) && (await bench.isInView('.bars')));

    await bench.page.getByLabel('Shape of').fill('2, 3');
    const groups = (await bench.runToEnd('Time this model')).map(({ group }) => group);
    assert.deepEqual([...new Set(groups)], ['open.json, input 4', 'open.json, input 2×3']);
  });

  it('keeps the results of an earlier model of the same name', async () => {
    await bench.open('?entrants=cwasm');
    for (let i = 0; i < 2; i++) {
      await pick(randomGraph('model.json', [1]));
      await bench.page.locator('#run-model').waitFor();
      await bench.runToEnd('Time this model');
    }
    const groups = (await bench.rows()).map(({ group }) => group);
    assert.deepEqual(groups, ['model.json, input 1', 'model.json (2), input 1']);
    assert.match(await message(), /is listed as model\.json \(2\)/);
  });

  it('does not time it on a thread count that is out of range', async () => {
    await bench.open('?threads=300');
    await pick(randomGraph('random.json', [1]));
    await bench.sees('is ready.');
    await bench.press('Time this model');
    assert.equal(await bench.page.evaluate(() => document.activeElement.id), 'threads');
  });

  it('takes a dropped folder', async () => {
    const folder = temporaryFolder();
    for (const name of ['model.json', WEIGHTS]) fs.copyFileSync(new URL(name, ESRGAN), path.join(folder, name));
    fs.writeFileSync(path.join(folder, 'metadata.json'), '{}');
    await bench.open('');
    const session = await bench.page.context().newCDPSession(bench.page);
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop'])
      await session.send('Input.dispatchDragEvent', { type, x: 50, y: 50, data });
    await bench.sees('Replace each ?');
  });

  it('takes weights before their model, but not those of the model before', async () => {
    await bench.open('');
    await pick(esrgan('model.json', 'first.json'), esrgan(WEIGHTS));
    await bench.sees('first.json leaves');
    await pick(esrgan('model.json', 'second.json'));
    await bench.sees('second.json also needs its weights');
    await pick(esrgan(WEIGHTS));
    await bench.sees('second.json leaves');
    await pick(esrgan(WEIGHTS));
    await pick(esrgan('model.json', 'third.json'));
    await bench.sees('third.json leaves');
  });

  it('names weights of the wrong size, and asks for one model at a time', async () => {
    await bench.open('');
    await pick(esrgan('model.json'), file(WEIGHTS, Buffer.concat([esrgan(WEIGHTS).buffer, Buffer.alloc(4)])));
    await bench.sees(new RegExp(`describes \\d+ bytes of weights, but ${WEIGHTS} has`));
    await pick(randomGraph('a.json', [1]), randomGraph('b.json', [1]));
    await bench.sees('These are 2 models (a.json, b.json). Bring one at a time.');
  });

  it('does not let a slow error overwrite the message of the next pick', async () => {
    await bench.open('');
    const held = new Promise((resolve) => bench.page.context().route('**/entrant.js', resolve, { times: 1 }));
    await pick(file('broken.json', '{"modelTopology":{}}'));
    const request = await held;
    await pick(randomGraph('good.json', [1]));
    await bench.sees('good.json is ready.');
    const worker = bench.page.waitForEvent('worker');
    await request.continue();
    await (await worker).waitForEvent('close');
    assert.equal(await message(), 'good.json is ready.');
  });
});
