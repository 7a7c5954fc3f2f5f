// Reads, writes and draws RGBA pictures.
import fs from 'node:fs';
import jpeg from 'jpeg-js';
import { PNG } from 'pngjs';

/** @typedef {{ width: number, height: number, data: Uint8Array }} Picture */

/**
 * The EXIF orientation, from 1 to 8, in which a camera notes how it was held.
 * @param {Buffer} file
 * @returns {number}
 */
function orientationOf(file) {
  const marker = file.indexOf('Exif\0\0');
  if (marker < 0) return 1;
  try {
    const tiff = new DataView(file.buffer, file.byteOffset + marker + 6, file.length - marker - 6);
    const little = tiff.getUint8(0) === 0x49;
    const directory = tiff.getUint32(4, little);
    for (let i = 0, at = directory + 2; i < tiff.getUint16(directory, little); i++, at += 12) {
      if (tiff.getUint16(at, little) === 0x0112) return tiff.getUint16(at + 8, little);
    }
  } catch {
    // Damaged notes are no reason to refuse the picture.
  }
  return 1;
}

/**
 * @param {Picture} picture
 * @param {number} orientation
 * @returns {Picture}
 */
function upright(picture, orientation) {
  if (!(orientation >= 2 && orientation <= 8)) return picture;
  const turned = orientation >= 5;
  const [flipX, flipY] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const [width, height] = turned ? [picture.height, picture.width] : [picture.width, picture.height];
  const data = new Uint8Array(picture.data.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [u, v] = turned ? [y, x] : [x, y];
      const from = 4 * ((flipY ? picture.height - 1 - v : v) * picture.width + (flipX ? picture.width - 1 - u : u));
      for (let c = 0; c < 4; c++) data[4 * (y * width + x) + c] = picture.data[from + c];
    }
  }
  return { width, height, data };
}

/**
 * @param {string} file a PNG or a JPEG, whatever its name says
 * @returns {Picture}
 */
export function readPicture(file) {
  try {
    const bytes = fs.readFileSync(file);
    if (bytes.toString('latin1', 1, 4) === 'PNG') {
      const { width, height, data } = PNG.sync.read(bytes);
      return { width, height, data: new Uint8Array(data) };
    }
    if (bytes[0] !== 0xff || bytes[1] !== 0xd8) throw new Error('it is neither a PNG nor a JPEG');
    return upright(jpeg.decode(bytes, { useTArray: true, maxMemoryUsageInMB: 2048 }), orientationOf(bytes));
  } catch (error) {
    throw new Error(`Cannot read ${file}: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {string} file
 * @param {Picture} picture
 */
export function writePng(file, { width, height, data }) {
  fs.writeFileSync(file, PNG.sync.write(Object.assign(new PNG(), { width, height, data: Buffer.from(data.buffer) })));
}

/** @returns {Picture} a part of a Julia set, which has detail at every scale */
export function drawSample() {
  const [width, height] = [256, 192];
  const data = new Uint8Array(4 * width * height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    let [re, im] = [(pixel % width) / 200 - 0.64, Math.floor(pixel / width) / 200 - 0.48];
    let steps = 0;
    for (; steps < 60 && re * re + im * im < 4; steps++) [re, im] = [re * re - im * im - 0.4, 2 * re * im + 0.6];
    data.set([...[0, 1, 2].map((c) => 128 + 127 * Math.sin(steps / 7 + c + 3)), 255], 4 * pixel);
  }
  return { width, height, data };
}
