// All that must be the same in two traces of a function. Each event is kept as a description and a 64-bit hash.
import { identityOf } from './structure';

const asDouble = new Float64Array(1);
const asWords = new Int32Array(asDouble.buffer);

/** What the description of a kernel's call starts with. */
export const CALL_OF = 'a call of ';

export class Log {
  private readonly descriptions: string[] = [];
  private readonly hashes: number[] = [];
  private low = 0;
  private high = 0;

  get bytes(): number {
    return 24 * this.descriptions.length;
  }

  /** `facts` are plain values, lists of them, and objects that count by their identity. */
  add(description: string, ...facts: unknown[]): void {
    this.low = this.high = 1;
    this.mix(facts);
    this.descriptions.push(description);
    this.hashes.push(this.low, this.high);
  }

  /** Describes the first event that differs from the other log's, and the op that it comes before. */
  differenceFrom(other: Log): { what: string; where: string } | undefined {
    const { descriptions, hashes } = this;
    const index = descriptions.findIndex(
      (description, i) =>
        description !== other.descriptions[i] ||
        hashes[2 * i] !== other.hashes[2 * i] ||
        hashes[2 * i + 1] !== other.hashes[2 * i + 1],
    );
    if (index < 0) return undefined;
    const isCall = (description: string): boolean => description.startsWith(CALL_OF);
    const next = descriptions.slice(index).find(isCall);
    const number = descriptions.slice(0, index).filter(isCall).length + 1;
    return { what: descriptions[index], where: next ? `at op ${number}, ${next}` : 'after its last op' };
  }

  private mix(fact: unknown): void {
    if (typeof fact === 'number') {
      asDouble[0] = fact;
      this.mixWord(asWords[0]);
      this.mixWord(asWords[1]);
    } else if (Array.isArray(fact) || ArrayBuffer.isView(fact)) {
      const list = fact as ArrayLike<unknown>;
      for (let i = 0; i < list.length; i++) this.mix(list[i]);
      this.mixWord(~list.length);
    } else if (Object(fact) === fact) {
      this.mixWord(identityOf(fact as object));
    } else {
      const text = String(fact);
      for (let i = 0; i < text.length; i++) this.mixWord(text.charCodeAt(i));
      this.mixWord(text.length);
    }
  }

  /** Each half changes whenever the word does, so that one changed number cannot go unseen. */
  private mixWord(word: number): void {
    const low = Math.imul(this.low ^ word, 0x9e3779b1);
    const high = Math.imul(this.high + word, 0x85ebca6b);
    this.low = low ^ (low >>> 15);
    this.high = high ^ (high >>> 13);
  }
}
