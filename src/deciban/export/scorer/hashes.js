// ---- Hashes, each a 64-bit word as [high, low]

const [START, END, ALIAS] = [
  [0, 2],
  [0, 4],
  [0, 6],
];
const lowProduct = (a, b) => Math.imul(a, b) >>> 0;
const highProduct = (a, b) => Math.round(((a >>> 0) * (b >>> 0) - lowProduct(a, b)) / 2 ** 32);
const withLastBit = (hash, bit) => [hash[0], (hash[1] & ~1) | bit];
/** What tables are keyed by: the top 52 bits, and the last. */
const keyOf = (hash) => (hash[0] >>> 0) * 2 ** 21 + (hash[1] >>> 12) * 2 + (hash[1] & 1);

/** The two halves of a 128-bit product, joined by exclusive or. */
function foldProduct(a1, a0, b1, b0) {
  const second = highProduct(a0, b0) + lowProduct(a0, b1) + lowProduct(a1, b0);
  const third = Math.floor(second / 2 ** 32) + highProduct(a0, b1) + highProduct(a1, b0) + lowProduct(a1, b1);
  const fourth = Math.floor(third / 2 ** 32) + highProduct(a1, b1);
  return [second ^ fourth, lowProduct(a0, b0) ^ third];
}

function mix(a, b) {
  const folded = foldProduct(a[0] ^ 0x243f6a88, a[1] ^ 0x85a308d3, b[0] ^ 0x93198a2e, b[1] ^ 0x03707344);
  const low = (folded[1] >>> 0) + (a[1] >>> 0);
  const high = folded[0] + a[0] + Math.floor(low / 2 ** 32);
  return foldProduct(high | 0, low | 0, ((b[0] << 1) | (b[1] >>> 31)) ^ 0xa4093822, (b[1] << 1) ^ 0x299f31d1);
}

const encoder = new TextEncoder();

function hashText(text) {
  const bytes = encoder.encode(text);
  const size = bytes.length;
  const word = (at) => bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
  let state = [highProduct(size, 0xec4e6c89) + lowProduct(size, 0x082efa98), lowProduct(size, 0xec4e6c89)];
  for (let at = 0; at === 0 || at < size; at += 16) {
    state = mix([word(at + 4) ^ state[0], word(at) ^ state[1]], [word(at + 12), word(at + 8)]);
  }
  return state;
}
