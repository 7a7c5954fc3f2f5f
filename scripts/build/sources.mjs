// Downloads, verifies and unpacks the third-party sources that emsdk.cfg pins.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { pinsOf } from './pins.mjs';
import { cachedFolder, findProgram, outputOf, progress, run, UserError } from './shell.mjs';

/** @returns {string[]} the Debian mirrors that apt is configured with */
function debianMirrors() {
  const parts = '/etc/apt/sources.list.d';
  const files = [
    '/etc/apt/sources.list',
    ...(fs.existsSync(parts) ? fs.readdirSync(parts).map((name) => path.join(parts, name)) : []),
  ];
  const texts = [
    outputOf('apt-get', ['indextargets', '--format', '$(REPO_URI)']),
    ...files.filter((file) => fs.existsSync(file)).map((file) => fs.readFileSync(file, 'utf8').replace(/#.*/g, '')),
  ];
  return [...new Set(texts.join('\n').match(/https?:\/\/\S+\/debian(?=\/?(\s|$))/g))];
}

/**
 * curl goes first because it follows the user's proxy settings, which Node's fetch does not.
 * @param {string} url
 * @param {string} file
 */
async function download(url, file) {
  const curl = findProgram(['curl']);
  if (curl) return run(curl, ['-fsSL', '--retry', '2', '-o', file, url]);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  fs.writeFileSync(file, new Uint8Array(await response.arrayBuffer()));
}

/**
 * @param {string} folder
 * @param {string[]} subfolders
 * @returns {string} one checksum over the names and bytes of the C files directly in `subfolders`
 */
function contentChecksum(folder, subfolders) {
  const hash = createHash('sha256');
  for (const subfolder of subfolders) {
    for (const name of fs.readdirSync(path.join(folder, subfolder)).sort()) {
      if (/\.[ch]$/.test(name)) hash.update(name).update(fs.readFileSync(path.join(folder, subfolder, name)));
    }
  }
  return hash.digest('hex');
}

/**
 * @param {string} url
 * @param {string} actual
 * @param {string} pinned
 */
function verify(url, actual, pinned) {
  if (actual !== pinned) throw new UserError(`${url} has the SHA-256 ${actual}, but emsdk.cfg pins ${pinned}.`);
}

/**
 * Unpacks into `folder`, without the archive's top folder if it has one.
 * @param {string} cmake
 * @param {string} archive
 * @param {string} folder
 */
function unpack(cmake, archive, folder) {
  const staging = fs.mkdtempSync(`${archive}-`);
  run(cmake, ['-E', 'tar', 'xf', archive], { cwd: staging });
  const entries = fs.readdirSync(staging);
  fs.rmSync(folder, { recursive: true, force: true });
  fs.renameSync(entries.length === 1 ? path.join(staging, entries[0]) : staging, folder);
  fs.rmSync(staging, { recursive: true, force: true });
}

/**
 * Returns the folder of a pinned source.
 * @param {string} name its section in emsdk.cfg
 * @param {string} cmake unpacks the archives, so that the user needs neither tar nor xz
 * @returns {Promise<string>}
 */
export function getSource(name, cmake) {
  const pins = pinsOf(name);
  return cachedFolder(`${name}-${pins.sha256.slice(0, 12)}`, async (folder) => {
    const archive = `${folder}.archive`;
    const problems = [];
    for (const url of [...debianMirrors().map((mirror) => `${mirror}/${pins.debian}`), pins.upstream]) {
      progress(`Downloading ${name} from ${url}`);
      try {
        await download(url, archive);
      } catch (error) {
        problems.push(`  ${url}: ${/** @type {Error} */ (error).message}`);
        continue;
      }
      const checksum = createHash('sha256').update(fs.readFileSync(archive)).digest('hex');
      if (url !== pins.upstream) verify(url, checksum, pins.sha256);
      unpack(cmake, archive, folder);
      fs.rmSync(archive);
      return verify(url, contentChecksum(folder, pins.files.split(' ')), pins['content-sha256']);
    }
    throw new UserError(`Could not get the source of ${name}:\n${problems.join('\n')}`);
  });
}
