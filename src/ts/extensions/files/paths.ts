// What an application means by a path or a file:// URL.
import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

export const SCHEME = 'file://';

/** tfjs-node takes all that follows the scheme as a path, so a text is a true URL only if it is spelt just like one. */
function isTrueUrl(text: string): boolean {
  if (!/^file:\/\/(localhost)?\//.test(text) || /[?#]|%(?![\dA-F]{2})/i.test(text)) return false;
  // A folder that exists may have a percent sign in its name.
  const upToLastEscape = /^.*%[^/]*/.exec(text.slice(SCHEME.length));
  return !upToLastEscape || !existsSync(upToLastEscape[0]);
}

export function pathOf(location: string | URL): string {
  if (typeof location !== 'string' || isTrueUrl(location)) return fileURLToPath(String(location));
  return resolve(location.startsWith(SCHEME) ? location.slice(SCHEME.length) : location);
}

/** The file that a manifest names, which must lie in the model's folder or below it. */
export function pathInside(folder: string, name: string): string {
  const file = resolve(folder, name);
  const way = relative(folder, file);
  if (way.split(sep)[0] === '..' || isAbsolute(way) || isAbsolute(name)) {
    throw new Error(`the weights' path ${JSON.stringify(name)} leads out of the model's folder ${folder}`);
  }
  return file;
}
