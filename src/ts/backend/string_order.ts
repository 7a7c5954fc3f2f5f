// Gives strings numbers that compare as their bytes do, without sorting more of them than it must.

/** A string that was never set is a hole, and counts as empty. */
type Texts = (Uint8Array | undefined)[];

export const EMPTY = new Uint8Array(0);

function compareBytes(a: Uint8Array = EMPTY, b: Uint8Array = EMPTY): number {
  for (let i = 0, shared = Math.min(a.length, b.length); i < shared; i++) {
    if (a[i] !== b[i]) return a[i] - b[i];
  }
  return a.length - b.length;
}

/** For each text, 1 plus the index of the first that equals it. */
export function numberEqualTexts(texts: Texts): Int32Array {
  const numbers = new Int32Array(texts.length);
  // A hash table of numbers, at most half full.
  const shift = Math.clz32(2 * texts.length + 1);
  const table = new Int32Array(2 ** (32 - shift));
  for (let i = 0; i < texts.length; i++) {
    const text = texts[i] ?? EMPTY;
    let hash = 0;
    for (let j = 0; j < text.length; j++) hash = Math.imul((hash ^ (hash >>> 15)) + text[j] + 1, 0x9e3779b1);
    let slot = hash >>> shift;
    while (table[slot] && compareBytes(texts[table[slot] - 1], text) !== 0) slot = (slot + 1) % table.length;
    numbers[i] = table[slot] ||= i + 1;
  }
  return numbers;
}

/** Numbers for both lists, such that any of `a` compares with any of `b` as their texts do. */
export function rankAcross(a: Texts, b: Texts): Int32Array[] {
  const shorter = a.length < b.length ? a : b;
  const firsts = numberEqualTexts(shorter).filter((number, i) => number === i + 1);
  const landmarks = Array.from(firsts, (number) => shorter[number - 1] ?? EMPTY).sort(compareBytes);
  // Odd for a text that is a landmark, and even for one between two.
  const rankOf = (text: Uint8Array | undefined): number => {
    let low = 0;
    for (let high = landmarks.length; low < high;) {
      const middle = (low + high) >>> 1;
      const order = compareBytes(text, landmarks[middle]);
      if (order === 0) return 2 * middle + 1;
      if (order > 0) low = middle + 1;
      else high = middle;
    }
    return 2 * low;
  };
  return [a, b].map((texts) => new Int32Array(texts.length).map((_, i) => rankOf(texts[i])));
}
