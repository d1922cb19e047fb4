// Scores rows with an exported Deciban model. docs/export.md defines the data, and docs/how-it-works.md the method.
// `load(model)` returns `decide(row, options)`. It needs nothing but the language.

// ---- Arithmetic

const sum = (values) => values.reduce((total, value) => total + value, 0);
const max = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const square = (value) => value * value;
const zeros = (size) => new Array(size).fill(0);
/** The data writes the log of 0 as -1e200. */
const isRuledOut = (log) => log < -1e190;

function logTotal(logs) {
  const top = max(logs);
  return top === -Infinity ? top : top + Math.log(sum(logs.map((log) => Math.exp(log - top))));
}

function normalise(logs) {
  const top = max(logs);
  const lags = logs.map((log) => log - top);
  const total = logTotal(lags);
  return lags.map((lag) => lag - total);
}

/** How many of the sorted values are at most `value`. */
function countUpTo(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place of a value among sorted ones, or -1. */
function find(sorted, value) {
  const at = countUpTo(sorted, value) - 1;
  return sorted[at] === value ? at : -1;
}

/** Straight between the points, and level outside them. */
function interpolate(x, xs, ys) {
  const at = countUpTo(xs, x) - 1;
  if (at < 0 || at === xs.length - 1 || x === xs[at]) return ys[Math.max(at, 0)];
  return ys[at] + (ys[at + 1] - ys[at]) * ((x / 2 - xs[at] / 2) / (xs[at + 1] / 2 - xs[at] / 2));
}

/** A table with `starts`: the cells of keys[i] lie from starts[i] up to starts[i + 1]. */
function openTable(table) {
  const starts = new Uint32Array(table.sizes.length + 1);
  table.sizes.forEach((size, at) => (starts[at + 1] = starts[at] + size));
  return { ...table, starts };
}

/** Add `times` the values of one key to an array by class. The place -1 has none. */
function addCells(byClass, { starts, classes, values }, at, times = 1) {
  for (let cell = starts[at]; cell < starts[at + 1]; cell++) byClass[classes[cell]] += times * values[cell];
  return byClass;
}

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

// ---- Cells, each { type, figure, text, key }

const [STRING, GAP, NUMBER, DATE, MARK, CODE, PROSE] = [0, 1, 2, 3, 4, 5, 6];
const isAscii = (text) => /^[\0-\x7f]*$/.test(text);
const SPACES = "\\t-\\r\\x1c- \\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000";
const [UNPADDED, ASCII_UNPADDED] = [SPACES, "\\t-\\r "].map((space) => new RegExp(`[^${space}](.*[^${space}])?`, "s"));
const NUMBER_SHAPES = {
  ".": /^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i,
  ",": /^[-+]?(\d+(,\d+)?(e[-+]?\d+)?|[1-9]\d{0,2}(\.\d{3})+(,\d+)?)$/i,
};
const DATE_SHAPE = new RegExp(
  String.raw`^(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)` +
    String.raw`(?:[t ](\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d)?)?)?$`,
);

function refuse(value, column, reason) {
  throw new RangeError(`${JSON.stringify(String(value).slice(0, 60))} in column ${JSON.stringify(column)} ${reason}.`);
}

/** Of a cell's readings under two styles, that of the column's style, or else the only one. */
function chooseReading(readings, style, text, column) {
  const [first, second] = Object.values(readings);
  if (!Number.isNaN(readings[style] ?? NaN)) return readings[style];
  if (Math.abs(first - second) > 0) refuse(text, column.name, "can be read in two ways");
  return Number.isNaN(first) ? second : first;
}

function readNumber(text, column) {
  const bare = (column.unit && text.endsWith(column.unit) ? text.slice(0, -column.unit.length).trim() : text)
    .normalize("NFKC")
    .replace(/[\u2212\u2013]/g, "-")
    .replace(/^\((.*\d.*)\)$/, "-$1")
    .replace(/^([-+]?) ?[A-Z]{0,2}\p{Sc} ?| ?([A-Z]{0,2}\p{Sc}|%)$/gu, "$1")
    .replace(/^([\d.,' ]*\d)-$/, "-$1")
    .replace(/^[-+]?\d{1,3}([ '\u2019]\d{3})+([.,]\d+)?$/, (spaced) => spaced.replace(/[ '\u2019]/g, ""));
  const read = (mark, other) =>
    NUMBER_SHAPES[mark].test(bare) ? Number(bare.replaceAll(other, "").replace(mark, ".")) : NaN;
  const style = column.decimal ?? (text.includes(",") ? null : ".");
  const figure = chooseReading({ ".": read(".", ","), ",": read(",", ".") }, style, text, column);
  if (Number.isNaN(figure) || !/[%\uff05]\)?$/.test(text)) return figure;
  return figure / (column.percent ?? refuse(text, column.name, "has a percent sign, which training did not have"));
}

/** Seconds since 1970, or NaN. */
function readDate(text, column) {
  const spaced = column.role === "date" ? text.replace(/^(\d{4})(\d\d)(\d\d)$/, "$1-$2-$3") : text;
  const parts = DATE_SHAPE.exec(spaced.toLowerCase());
  if (!parts) return NaN;
  const [, a, separator, b, c, hour = 0, minute = 0, second = 0, half, sign, zoneHour = 0, zoneMinute = 0] = parts;
  const hours = half && hour <= 12 ? (hour % 12) + 12 * (half === "pm") : +hour;
  const offset = (sign === "-" ? -1 : 1) * (60 * zoneHour + +zoneMinute);
  const read = (year, month, day) => {
    const date = new Date(0);
    date.setUTCFullYear(year.length === 4 ? +year : +year + (year < 69 ? 2000 : 1900), month - 1, day);
    const isDay = year.length > 1 && date.getUTCMonth() === month - 1 && date.getUTCDate() === +day;
    const isTime = hour <= 24 && minute < 60 && second <= 60;
    return isDay && isTime ? date / 1000 + (60 * hours + +minute - offset) * 60 + +second : NaN;
  };
  if (a.length === 4 || (column.dates === "ymd" && c.length < 4)) return read(a, b, c);
  if (separator === ".") return c.length === 4 || a.length + b.length === 4 ? read(c, b, a) : NaN;
  return chooseReading({ dmy: read(c, b, a), mdy: read(c, a, b) }, column.dates, text, column);
}

/** A value as Python writes it. */
function spell(value) {
  if (value instanceof Date) return value.toISOString().slice(0, 19).replace("T", " ");
  const isTiny = typeof value === "number" && value !== 0 && Math.abs(value) < 1e-4;
  return isTiny ? value.toExponential().replace(/-(\d)$/, "-0$1") : String(value);
}

function findType(text, marks) {
  const pieces = text.split(/[\t-\r ]+/);
  const size = isAscii(text) ? text.length : encoder.encode(text).length;
  if (size > 100 || pieces.length > 8) return PROSE;
  if (marks.includes(text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()))) return text ? MARK : GAP;
  if (/^(0\d+|\d{16,})$/.test(text)) return CODE;
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return STRING;
  const words = pieces.filter((piece) => /^[a-z]/i.test(piece)).length;
  const digits = text.replace(/\D/g, "").length;
  return isAscii(text) && digits && (words <= 1 || (words < pieces.length && 2 * digits > size)) ? CODE : STRING;
}

/** The words in a code: two letters or more, or four with digits on one side, unless they could be hexadecimal. */
function cutStems(code) {
  const stems = code.split(/[^a-z\d]+/i).map((run) => /^(?:([a-z]{2,})|([a-z]{4,})\d+|\d+([a-z]{4,}))$/i.exec(run));
  return stems
    .map((stem) => stem?.slice(1).join("") ?? "")
    .filter((stem) => /[g-z]/i.test(stem))
    .join(" ");
}

function readString(written, column, marks) {
  const { role, name } = column;
  const trimmed = ASCII_UNPADDED.exec(written)?.[0] ?? "";
  let text = trimmed;
  if (role === "category" || findType(trimmed, marks) !== PROSE) {
    if (text !== written || !isAscii(text)) text = (UNPADDED.exec(text)?.[0] ?? "").normalize("NFC");
    text = /^(true|false)$/i.test(text) ? text.toLowerCase() : text;
    if (role === "category" || role === "strings") text = text.replace(/^(-?(0|[1-9]\d*))\.0$/, "$1");
  }
  let type = column.missing.includes(text) ? GAP : findType(text, marks);
  if (type === GAP || (type === MARK && (role === "number" || role === "date"))) return { type: GAP };
  if (role === "category") type = STRING;
  if (type !== PROSE && type !== MARK && role !== "category" && role !== "strings" && /[0-9\uff10-\uff19]/.test(text)) {
    const isDigits = role === "auto" && type === CODE && /^\d+$/.test(text);
    const number = role === "date" || isDigits ? NaN : readNumber(text, column);
    if (Number.isFinite(number)) return { type: NUMBER, figure: number, signed: text.includes("%") };
    const seconds = role === "number" ? NaN : readDate(text, column);
    if (!Number.isNaN(seconds)) return { type: DATE, figure: seconds };
  }
  if (role === "number") refuse(text, name, "is not a number. Write it as in 1234.5");
  if (role === "date") refuse(text, name, "is not a date. Write it as in 2024-03-31 or 2024-03-31T09:30:00Z");
  if (type === PROSE) return { type, text: written };
  const key = keyOf(withLastBit(hashText(text), type === CODE));
  return { type, key, text: type === CODE ? cutStems(text) : text };
}

function readCell(value, column, marks) {
  const { role, name } = column;
  const isDate = value instanceof Date;
  if (value === null || Number.isNaN(isDate ? +value : value)) return { type: GAP };
  if (role === "vector") {
    const numbers = Array.from(typeof value === "string" ? JSON.parse(value.trim() || "[]") : value);
    if (typeof value === "number" || !numbers.every(Number.isFinite)) refuse(value, name, "is not a list of numbers");
    return numbers.length ? { type: STRING, numbers } : { type: GAP };
  }
  if (Array.isArray(value) && (role === "text" || role === "strings")) {
    if (!value.every((token) => typeof token === "string")) refuse(value, name, "is not a list of strings");
    return { type: value.length ? PROSE : GAP, text: value };
  }
  if (Object(value) === value && !isDate) refuse(value, name, "is not a string, a number, a boolean or a date");
  if (role === "text")
    return column.missing.includes(spell(value)) ? { type: GAP } : { type: STRING, text: spell(value) };
  if (isDate && (role === "date" || role === "auto")) return { type: DATE, figure: Math.floor(value / 1000) };
  const isNumber =
    role === "number" ? !isDate && typeof value !== "string" : role === "auto" && typeof value === "number";
  const cell = isNumber ? { type: NUMBER, figure: Number(value) } : readString(spell(value), column, marks);
  if (cell.type === NUMBER && !cell.signed && Math.abs(cell.figure) > (column.largest ?? Number.MAX_VALUE)) {
    refuse(value, name, column.largest ? "lacks the percent sign that it had in training" : "is infinite");
  }
  return cell;
}

/** The cells that a row gives, by column. `Order ID` is `order_id`, and { a: { b } } has the column a.b. */
function readRow(row, model) {
  if (typeof row === "string" || (Array.isArray(row) && model.text_column === "text")) {
    if (model.text_column === null) throw new TypeError("This model reads several columns. Give the row as an object.");
    row = { [model.text_column]: row };
  }
  if (Object(row) !== row) throw new TypeError("A row must be a string or an object.");
  const flatten = (name, value) =>
    value?.constructor === Object && !model.columns.some((column) => column.name === name)
      ? Object.entries(value).flatMap(([part, inner]) => flatten(`${name}.${part}`, inner))
      : [[name, value]];
  const given = new Map((row instanceof Map ? [...row] : Object.entries(row)).flatMap((entry) => flatten(...entry)));
  const fold = (name) =>
    name
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s_-]+/g, "");
  const findSpelling = (wanted) => {
    const alike = [...given.keys()].filter((name) => fold(name) === fold(wanted) && !model.inputs.includes(name));
    return alike.length === 1 ? alike[0] : wanted;
  };
  const cells = new Map();
  for (const column of model.columns) {
    const value = given.get(given.has(column.name) ? column.name : findSpelling(column.name));
    if (value !== undefined) cells.set(column.name, readCell(value, column, model.marks));
  }
  return cells;
}

// ---- The features of a text, each { key, token, origin }

const [WORDS, RUNS, GAPPED, GRAMS, LONG_GRAMS] = [0, 1, 2, 3, 4];

/** A function from a text to its tokens. `gap` is what stands between a token and the one before. */
function makeTokeniser({ ranges, most_marks, folds }) {
  const set = (name) => ranges[name].map((code, at) => `${at % 2 ? "-" : ""}\\u{${code.toString(16)}}`).join("");
  const [letter, mark, sign, unspaced] = ["letter", "mark", "sign", "unspaced"].map(set);
  const [emoji, skin, flag] = ["emoji", "skin", "flag"].map(set);
  const pattern = (source) => new RegExp(source, "gu");
  const invisible = pattern(`[${set("invisible")}]`);
  const unassigned = pattern(`[^${set("assigned")}]`);
  const overlong = pattern(`([${set("combining")}]{${most_marks}})[${set("combining")}]+`);
  const picture = `(?:[${emoji}${skin}]|[${flag}][${flag}${mark}])[${mark}${skin}]*|[${flag}]`;
  const token = pattern(`[${letter}${mark}]+|([${sign}])|([${unspaced}])[${mark}]*|${picture}`);
  const fold = (text) =>
    text
      .replace(/\p{Cs}/gu, "\ufffd")
      .replace(invisible, "")
      .replace(unassigned, " ")
      .replace(overlong, "$1")
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[^\0-\x7f]/gu, (lower) => folds[lower] ?? lower)
      .replaceAll("i\u0307", "i")
      .normalize("NFKC");
  return (written, withSigns) => {
    const text = isAscii(written) ? written.toLowerCase() : fold(written);
    const tokens = [];
    let found;
    let end = 0;
    while ((found = token.exec(text))) {
      if (found[1] && !withSigns) continue;
      tokens.push({ text: found[0], gap: text.slice(end, found.index), isSign: !!found[1], isUnspaced: !!found[2] });
      end = token.lastIndex;
    }
    return tokens;
  };
}

/** The first letters that are read: their code points, with a space at each gap and end, and the token of each. */
function spellOut(tokens, { short_text, fading, always }) {
  const most = short_text + fading + 1;
  const codes = [32];
  const owners = [0];
  for (let at = 0; at < tokens.length && codes.length <= most; at++) {
    const ending = at + 1 === tokens.length || tokens[at + 1].gap ? " " : "";
    for (const letter of tokens[at].text.slice(0, 2 * most) + ending) {
      codes.push(letter.codePointAt(0));
      owners.push(at);
    }
  }
  const size = codes.length;
  const counted = size <= short_text + 1 ? size : Math.floor((short_text * (most - size)) / (fading + 1));
  return { codes: codes.slice(0, Math.max(counted, Math.min(size, always))), owners };
}

/** The tokens of a text or a list, and the features of each view in order, with repeats. */
function findFeatures(text, recipe, tokenise) {
  const isList = Array.isArray(text);
  const views = [[], [], [], [], []];
  const tokens = isList ? text.map((own) => ({ text: own, gap: "", isGiven: true })) : tokenise(text, recipe.signs);
  const words = tokens.map((token) => withLastBit(hashText(token.text), token.isSign));
  const add = (view, hash, token, word) =>
    views[view].push({ key: keyOf(hash), token, origin: views[view].length, word, at: -1, isRespelt: false });
  const join = (first, second) => withLastBit(mix(first, second), 0);
  tokens.forEach((token, at) => add(WORDS, words[at], at, token));
  tokens.forEach((token, at) => {
    const next = tokens[at + 1];
    if (!token.isUnspaced || !next?.isUnspaced || next.gap) return;
    add(WORDS, withLastBit(hashText(token.text + next.text), 0), at, { text: token.text + next.text });
  });
  const marked = tokens.length ? [START, ...words, END] : [];
  for (let runs = marked, length = 2; length <= recipe.longest_run; length++) {
    runs = runs.slice(0, -1).map((run, at) => join(run, marked[at + length - 1]));
    runs.forEach((run, at) => add(RUNS, run, Math.min(at, tokens.length - 1)));
  }
  const { codes, owners } = isList || !recipe.short_text ? { codes: [] } : spellOut(tokens, recipe);
  if (codes.length < 3) return { tokens, views };
  const three = (at) => [(codes[at + 1] >>> 11) | (codes[at + 2] << 10), codes[at] | (codes[at + 1] << 21)];
  for (let at = 0; at + 2 < codes.length; at++) {
    add(GRAMS, join(three(at), [0, 0]), owners[at + 1]);
    if (at + 3 < codes.length) add(GRAMS, join(three(at), [0, codes[at + 3]]), owners[at + 1]);
    if (at + 5 < codes.length) add(LONG_GRAMS, join(three(at), three(at + 3)), owners[at + 1]);
  }
  for (let at = 0; recipe.longest_run > 1 && at <= owners[codes.length - 1]; at++) {
    for (const gap of [2, 3, 4]) add(GAPPED, join(words[at - gap] ?? START, words[at]), at);
  }
  return { tokens, views };
}

function keepDistinct(features) {
  const seen = new Set();
  return features.filter(({ key }) => seen.size < seen.add(key).size);
}

// ---- The default mode's evidence from text

/** A view's weights: for the ratio, excess and strength in each of six bands, and then these. */
const [EARLY, LATE, STRONG, PEAK] = [18, 20, 22, 23];

/** How far each token counts: less in a sentence with far fewer known pairs than the best sentence has. */
function weighSentences(tokens, runs, method) {
  const sentences = [];
  const owners = tokens.map(({ gap }, at) => {
    const lines = at ? gap.split("\n").length - 1 : 2;
    if (lines || (gap && /[.?!]$/.test(tokens[at - 1].text))) {
      const paragraph = lines > 1 ? { pairs: 0, known: 0 } : sentences.at(-1).paragraph;
      sentences.push({ pairs: 0, known: 0, paragraph });
    }
    return sentences.length - 1;
  });
  if (sentences.length < 2 || !method.sentence_power || !runs.some(({ at }) => at >= 0)) return tokens.map(() => 1);
  const pairs = runs.filter(({ origin }) => origin <= tokens.length);
  const prior = method.sentence_prior;
  for (const { token, at } of pairs) {
    for (const part of [sentences[owners[token]], sentences[owners[token]].paragraph]) {
      part.pairs += 1;
      part.known += at >= 0;
    }
  }
  const usual = pairs.filter(({ at }) => at >= 0).length / pairs.length;
  const shares = sentences.map(({ known, pairs, paragraph }) => {
    return (known + (prior * (paragraph.known + usual)) / (paragraph.pairs + 1)) / (pairs + prior);
  });
  const excess = clamp(Math.log(pairs.length / method.typical_words) / Math.log(method.overlong), 0, 1);
  const enough =
    (method.least_slack + excess * (method.most_slack - method.least_slack)) * Math.max(max(shares), 1e-30);
  return owners.map((owner) => Math.min(shares[owner] / enough, 1) ** method.sentence_power);
}

/** What is kept of a feature: these, and then for each class that has it the class, its lift and the log of that. */
const [SIZE, ROWS, BAND, IS_STRONG, CELLS] = [0, 1, 2, 3, 4];

/** A view with the lifts p_c / s_c of each feature. All that one needs lies together, since memory is what is slow. */
function openView({ weights, shares, table: { keys, sizes, classes, values } }, method) {
  const digest = new Float32Array(CELLS * keys.length + 3 * values.length);
  const m = method.smoothing * method.unit;
  // Pairs of a key and its place in the digest, each at the slot that the key names or at the next free one.
  const slots = 2 * keys.length + 1;
  const index = new Float64Array(2 * slots).fill(-1);
  const probe = (key) => {
    let slot = Math.floor((key / 2 ** 53) * slots);
    while (index[2 * slot] !== key && index[2 * slot] >= 0) slot = (slot + 1) % slots;
    return 2 * slot;
  };
  for (let feature = 0, first = 0, at = 0; feature < keys.length; first += sizes[feature++]) {
    const size = sizes[feature];
    const slot = probe(keys[feature]);
    const head = at;
    let rows = 0;
    for (let cell = first; cell < first + size; cell++) rows += values[cell];
    let most = 0;
    let least = size < shares.length ? m : Infinity;
    at += CELLS;
    for (let cell = first; cell < first + size; cell++) {
      const top = values[cell] / shares[classes[cell]] + m;
      const lift = top / (rows + m);
      digest[at++] = classes[cell];
      digest[at++] = lift;
      digest[at++] = Math.log(lift);
      most = Math.max(most, top);
      least = Math.min(least, top);
    }
    rows *= 1 / method.unit;
    digest.set([at - head, rows, countUpTo(method.bands, rows), most > method.strong * least], head);
    index.set([keys[feature], head], slot);
  }
  const locate = (key) => index[probe(key) + 1] | 0;
  return { weights: Float64Array.from(weights), shares: Float64Array.from(shares), digest, locate };
}

/** Add the weighted channels of one view's distinct features. */
function addView(logs, { weights, shares, digest }, features, byToken, method) {
  const peaks = new Float64Array(shares.length);
  let known = 0;
  let strong = 0;
  let flat = 0;
  let byShare = 0;
  for (const { at, token } of features) {
    known += at < 0 ? 0 : byToken[token];
    strong += at < 0 ? 0 : byToken[token] * digest[at + IS_STRONG];
  }
  const root = 1 / Math.sqrt(Math.max(known, 1));
  for (let place = 0; place < features.length; place++) {
    const { at, token, isRespelt } = features[place];
    if (at < 0) continue;
    const weight = byToken[token] * (isRespelt ? method.respelt : 1);
    const band = 3 * digest[at + BAND];
    const early = square(square(1 - place / features.length));
    const late = square(square(place / features.length));
    const ratioSum = (weights[band] + early * weights[EARLY] + late * weights[LATE]) * root;
    const onRatio = weight * (ratioSum + (weights[STRONG] * digest[at + IS_STRONG]) / (strong + 1));
    const onExcess = weight * (weights[band + 1] + early * weights[EARLY + 1] + late * weights[LATE + 1]) * root;
    const onStrength = weight * weights[band + 2] * root;
    // The classes that lack the feature share one lift. All get its terms below, and the others the difference here.
    const floor = method.smoothing / (digest[at + ROWS] + method.smoothing);
    const floorRatio = Math.log(floor);
    const floorExcess = (floor - 1) * (onExcess - onStrength * floorRatio);
    flat += onRatio * floorRatio;
    byShare += floorExcess;
    for (let cell = at + CELLS, end = at + (digest[at + SIZE] | 0); cell < end; cell += 3) {
      const c = digest[cell] | 0;
      const rise = digest[cell + 1] - 1;
      const ratio = digest[cell + 2];
      const peak = weight * rise;
      logs[c] +=
        onRatio * (ratio - floorRatio) + shares[c] * (rise * (onExcess + onStrength * Math.abs(ratio)) - floorExcess);
      peaks[c] = 0.5 * (peak + peaks[c] + Math.abs(peak - peaks[c])); // the larger, without a branch
    }
  }
  for (let c = 0; c < shares.length; c++) {
    logs[c] += flat + weights[PEAK] * Math.log(1 + peaks[c]) + shares[c] * (byShare + weights[PEAK + 1] * peaks[c]);
  }
}

/** An unknown word as it is known without accents, or else with others. */
function respell(feature, { locate }, bare) {
  if (feature.at >= 0) return feature;
  const { text, isSign, isGiven } = feature.word;
  const stripped = [...text].map((letter) => bare[letter] ?? letter).join("");
  const isChanged = stripped && stripped !== text && !isGiven;
  const hash = isChanged ? withLastBit(hashText(stripped), 0) : withLastBit(hashText(text), isSign);
  const at = [hash, withLastBit(mix(hash, ALIAS), 1)].map((own) => locate(keyOf(own))).find((own) => own >= 0);
  return at === undefined ? feature : { ...feature, at, isRespelt: true };
}

/** The rows that hold a feature: in one class, and in all. */
function countRows({ digest, shares }, at, best, { smoothing, unit }) {
  if (at < 0) return [0, 0];
  const rows = digest[at + ROWS];
  const end = at + digest[at + SIZE];
  let cell = at + CELLS;
  while (cell < end && digest[cell] !== best) cell += 3;
  return [cell < end ? (digest[cell + 1] * (rows + smoothing) - smoothing) * shares[best] * unit : 0, rows * unit];
}

/** For familiarity: how much of a text the best class has met, and out of how much. Rare features count for more. */
function measureCover({ cover, method }, views, tokens, features, words, best) {
  const firsts = features.map((own) => own.filter(({ origin }) => origin < cover.most));
  const byToken = weighSentences(tokens, firsts[RUNS], method);
  let met = 0;
  let whole = 0;
  for (const [view, weight] of [
    [WORDS, 1],
    [RUNS, 0.5],
    [GRAMS, Math.max(4 - words, 0) / 12],
  ]) {
    for (const { at, token } of weight && views[view] ? firsts[view] : []) {
      const [own, everyone] = countRows(views[view], at, best, method).map((rows) => rows / cover.unit);
      const rarity = weight * byToken[token] * Math.max(cover.rarity - Math.log(everyone + 1), 0);
      met += (rarity * (own / (own + 1) + own / (everyone + 1))) / 2;
      whole += rarity;
    }
  }
  return [met, whole];
}

// ---- A tagger's evidence from text

/** Add one view's six weighted channels for each tag, given the places of the known features. Class 0 has all rows. */
function addTagView(logs, { weights, shares, table }, places, m) {
  const channels = shares.map(() => zeros(6));
  for (const at of places) {
    const counts = addCells(zeros(shares.length), table, at);
    for (let c = 1; c < shares.length; c++) {
      const lift = (Math.min(counts[c], counts[0]) / shares[c] + m) / (counts[0] + m);
      const [own, ratio, excess] = [channels[c], Math.log(lift), shares[c] * (lift - 1)];
      own[0] += ratio / Math.sqrt(places.length);
      own[1] += excess / Math.sqrt(places.length);
      own[2] += (excess * Math.abs(ratio)) / Math.sqrt(places.length);
      own[3] = Math.max(own[3], ratio);
      own[4] = Math.max(own[4], excess);
    }
  }
  const [best, second] = channels.map((own) => own[4]).sort((a, b) => b - a);
  channels.forEach((own, c) => {
    own[5] = own[4] === best ? second : best;
    logs[c] += sum(own.map((channel, at) => channel * weights[c][at]));
  });
}

// ---- Columns in combination

/** The slot of a cell on an axis, or -1. */
function findSlot({ numbers, cuts, others }, cell) {
  if (cell?.type === NUMBER) return numbers ? countUpTo(cuts, cell.figure) : -1;
  const isValue = cell?.type === STRING || cell?.type === CODE;
  const at = cell ? others.indexOf(isValue ? Math.floor(cell.key / 8) : cell.type === DATE ? "date" : "gap") : -1;
  return at < 0 ? -1 : numbers + at;
}

/** The sum of weight x log((k_c / q_c + m) / (k + m)), where `count` gives k and a multiple of q for a combination. */
function makeCombined(term, size, count) {
  const combinations = term.combinations.map((each) => ({ ...each, table: openTable(each.table) }));
  const radices = term.axes.map(({ numbers, others }) => numbers + others.length + 1);
  return (cells) => {
    const slots = term.axes.map((axis) => findSlot(axis, cells.get(axis.column)));
    const logs = zeros(size);
    for (const { members, weight, table } of combinations) {
      if (members.some((axis) => slots[axis] < 0)) continue;
      const [counts, expected] = count(members, table, slots, radices);
      const rows = sum(counts);
      const whole = sum(expected);
      counts.forEach((k, c) => (logs[c] += weight * Math.log(((k * whole) / expected[c] + term.m) / (rows + term.m))));
    }
    return { logs };
  };
}

/** The lower Cholesky factor of some rows and columns of a covariance. */
function factorise(covariance, given) {
  const factor = [];
  given.forEach((row, i) => {
    const line = (factor[i] = []);
    for (let j = 0; j <= i; j++) {
      let rest = covariance[row][given[j]];
      for (let k = 0; k < j; k++) rest -= line[k] * factor[j][k];
      line.push(j < i ? rest / factor[j][j] : Math.sqrt(Math.max(rest, 1e-14 * covariance[row][row])));
    }
  });
  return factor;
}

/** The log density of a Student's bell at some offsets from its middle, less a constant. */
function scoreBell(factor, offsets, freedom) {
  const turned = [];
  factor.forEach((line, i) => turned.push(turned.reduce((rest, z, j) => rest - line[j] * z, offsets[i]) / line[i]));
  const squares = sum(turned.map((z) => z * z));
  const width = sum(factor.map((line, i) => Math.log(line[i])));
  return -width - 0.5 * (freedom + offsets.length) * Math.log1p(squares / freedom);
}

// ---- The forms of term. Each gives a function from a cell, or from all cells, to { logs, known, cover, surprise }.

const READERS = {
  value: ({ key }) => key,
  number: ({ figure }) => figure,
  type: ({ type }) => (type === NUMBER ? 0 : type === DATE ? 1 : 2),
  weekday: ({ figure }) => (new Date(1000 * figure).getUTCDay() + 6) % 7,
  hour: ({ figure }) => new Date(1000 * figure).getUTCHours(),
  month: ({ figure }) => new Date(1000 * figure).getUTCMonth(),
};

/** The lowest number that differs from this one only in its last `dropped` bits. */
function roundDown(number, dropped) {
  const bits = new BigUint64Array(Float64Array.of(number + 0).buffer);
  const mask = (1n << BigInt(dropped)) - 1n;
  bits[0] = number < 0 ? bits[0] | mask : bits[0] & ~mask;
  return new Float64Array(bits.buffer)[0];
}

const FORMS = {
  values:
    ({ read, keys, logs, known, surprise }) =>
    (cell) => {
      const isGap = cell.type === GAP || (cell.type === MARK && read !== "value" && read !== "type");
      const at = isGap ? keys.length + 1 : find(keys, READERS[read](cell));
      const line = at < 0 ? keys.length : at;
      return { logs: logs[line], known: known[line], surprise: isGap ? null : surprise?.[line] };
    },

  ranks: (term) => (cell) => {
    if (cell.type !== NUMBER) return { logs: term.logs.at(-1), known: term.known.at(-1) };
    const number = term.dropped ? roundDown(cell.figure, term.dropped) : cell.figure;
    const place = interpolate(number, term.knots, term.ranks);
    const nearest = place % 1 === 0.5 ? 2 * Math.round(place / 2) : Math.round(place);
    if (term.nearest) return { logs: term.logs[nearest], known: term.known[nearest] };
    const below = Math.floor(place);
    const along = place - below;
    const lines = term.unseen && find(term.bins, number) < 0 ? term.unseen : term.logs;
    const logs = lines[below].map((log, c) => log + along * (lines[below + 1][c] - log));
    const [low, high, x] = [term.knots[0] / 2, term.knots.at(-1) / 2, cell.figure / 2];
    const beyond = term.beyond * Math.log1p(4 * clamp(Math.max(low - x, x - high) / (high - low), 0, 1e9) ** 2);
    return { logs, known: term.known[below], surprise: term.surprise?.[nearest].map((own) => own + beyond) };
  },

  parabola:
    ({ column, weight, least, levels, slopes, means, inverses, counts, limits }) =>
    (cell) => {
      if (cell.type !== NUMBER) return null;
      if (counts && cell.figure < 0) refuse(cell.figure, column, "is negative, but the column holds counts");
      const x = clamp(cell.figure, ...limits);
      const logs = levels.map((level, c) => level + slopes[c] * x - 0.5 * ((x - means[c]) * inverses[c]) ** 2);
      const top = max(logs);
      const floored = (lag) => (least ? Math.log(Math.exp(lag) + least) : lag);
      return { logs: logs.map((log) => weight * floored(log - top)), known: true };
    },

  words({ weight, recipe, sums }, { size, tokenise }) {
    const tables = sums.map(({ table }) => openTable(table));
    return ({ text }) => {
      if (text === undefined) return null;
      const features = findFeatures(text, recipe, tokenise).views.flat();
      const [main, zeroFactors] = sums.map(({ once, shared, each, scale, offset }, which) => {
        const places = (once ? keepDistinct(features) : features).map(({ key }) => find(tables[which].keys, key));
        const known = places.filter((at) => at >= 0);
        const common = shared ? sum(known.map((at) => shared[at])) : 0;
        const logs = each.map((log) => known.length * log + common);
        for (const at of known) addCells(logs, tables[which], at);
        return {
          logs: logs.map((log, c) => log * (scale?.[c] ?? 1) + (offset?.[c] ?? 0)),
          known: known.length || offset,
        };
      });
      return { ...main, logs: main.logs.map((log, c) => weight * (zeroFactors?.logs[c] > 0.5 ? -1e200 : log)) };
    };
  },

  views(term, { size, tokenise, alphabet }) {
    const { method, recipe } = term;
    const views = term.views.map((view) => openView(view, method));
    const weighted = Math.max(views.map(({ weights }) => weights.some(Boolean)).lastIndexOf(true) + 1, 1);
    return ({ text, key }) => {
      if (text === undefined || (term.unless && find(term.unless, key) >= 0)) return null;
      const { tokens, views: found } = findFeatures(text, recipe, tokenise);
      const features = found.map(keepDistinct);
      views.forEach(({ locate }, view) => {
        for (const feature of features[view]) feature.at = locate(feature.key);
      });
      const cover = term.cover && ((best) => measureCover(term, views, tokens, features, found[WORDS].length, best));
      const words = features[WORDS].map((word) => (recipe.bare ? respell(word, views[WORDS], alphabet.bare) : word));
      const hasLetters = method.by_letters && weighted > GRAMS && features[GRAMS].some(({ at }) => at >= 0);
      // Signs say nothing by themselves.
      if (!words.some(({ at, word, isRespelt }) => isRespelt || (!word.isSign && (at >= 0 || hasLetters))))
        return { cover };
      const byToken = weighSentences(tokens, weighted > RUNS ? features[RUNS] : [], method);
      const logs = new Float64Array(size);
      for (let view = 0; view < weighted; view++)
        addView(logs, views[view], view ? features[view] : words, byToken, method);
      const few = method.shortness * method.typical_words;
      const scale = few ? (((1 + method.shortness) * words.length) / (words.length + few)) ** method.short_power : 1;
      const scaled = logs.map((log, c) => term.weight * scale * log - Math.max(1 - scale, 0) * (term.biases?.[c] ?? 0));
      const best = term.tied.length && max(scaled.filter((_, c) => !term.tied.includes(c)));
      for (const c of term.tied) scaled[c] = best;
      return { logs: scaled, known: true, cover };
    };
  },

  vector({ column, centre, slopes, levels, directions, least, means, spreads, freedom }) {
    const dot = (first, second) => first.reduce((total, value, at) => total + value * second[at], 0);
    return ({ numbers }) => {
      if (!numbers) return null;
      if (numbers.length !== centre.length) refuse(numbers, column, `is not a list of ${centre.length} numbers`);
      const point = numbers.map((value, at) => value - centre[at]);
      const length = Math.sqrt(dot(point, point) + least);
      const logs = levels.map((level, c) => level + dot(point, slopes[c]) + dot(point, directions[c]) / length);
      const distances = means?.map((mean) => sum(mean.map((value, at) => square(point[at] - value))));
      const surprise = distances?.map((own, c) => (Math.sqrt(own / spreads[c]) - 1) * Math.sqrt(2 * freedom));
      return { logs, known: true, surprise };
    };
  },

  tags({ recipe, m, views, unless }, { size, tokenise }) {
    const opened = views.map((view) => ({ ...view, table: openTable(view.table) }));
    return ({ text, key }) => {
      if (text === undefined || (unless && find(unless, key) >= 0)) return null;
      const found = findFeatures(text, recipe, tokenise).views;
      const logs = zeros(size);
      const places = opened.map(({ table }, view) =>
        keepDistinct(found[view])
          .map(({ key }) => find(table.keys, key))
          .filter((at) => at >= 0),
      );
      opened.forEach((view, at) => addTagView(logs, view, places[at], m));
      return { logs, known: places.some((own) => own.length) };
    };
  },

  odds({ weights, terms }, tools) {
    const scorers = terms.map((own) => own.map((term) => FORMS[term.form](term, { ...tools, size: 2 })));
    return (cell) => {
      const found = scorers.map((own) => own.flatMap((score) => score(cell) ?? []));
      const odds = found.map((own) => clamp(sum(own.map(({ logs }) => logs[1] - logs[0])), -1e9, 1e9));
      return { logs: odds.map((own, c) => weights[c] * own), known: found.flat().some(({ known }) => known) };
    };
  },

  pairs(term, { size }) {
    const blur = (ranks) =>
      ranks.map((a) => ranks.map((b) => (Math.abs(a - b) < 4 ? Math.exp(-0.5 * (a - b) ** 2) : 0)));
    const blurs = term.ranks.map(blur);
    return makeCombined(term, size, ([a, b], table, slots, radices) => {
      const [both, first, second, all] = [zeros(size), zeros(size), zeros(size), zeros(size).fill(0.5)];
      table.keys.forEach((key, at) => {
        const down = blurs[a][slots[a]][Math.floor(key / radices[b])];
        const across = blurs[b][slots[b]][key % radices[b]];
        addCells(all, table, at);
        if (down) addCells(first, table, at, down);
        if (across) addCells(second, table, at, across);
        if (down && across) addCells(both, table, at, down * across);
      });
      const pull = term.pull / sum(all);
      return [both, all.map((rows, c) => ((first[c] + pull * rows) * (second[c] + pull * rows)) / rows)];
    });
  },

  conjunctions: (term, { size }) =>
    makeCombined(term, size, (members, table, slots, radices) => {
      const key = members.reduce((digits, axis) => digits * radices[axis] + slots[axis], 0);
      const expect = (share, c) =>
        members.reduce((product, axis) => clamp(product * term.lifts[axis][slots[axis]][c], 1e-100, 1e100), share);
      return [addCells(zeros(size), table, find(table.keys, key)), term.shares.map(expect)];
    }),

  bells:
    ({ columns, weights, exponents, centres, means, shared, own, freedom, trailing, farthest }) =>
    (cells) => {
      const given = [...columns.keys()].filter((at) => cells.get(columns[at])?.type === NUMBER);
      if (given.length < 2) return null;
      const point = given.map((at) =>
        clamp(cells.get(columns[at]).figure * 2 ** -exponents[at] - centres[at], -farthest, farthest),
      );
      const offsets = means.map((mean) => given.map((at, i) => point[i] - mean[at]));
      const common = factorise(shared, given);
      const logs = zeros(means.length);
      weights.forEach((weight, channel) => {
        if (!weight) return;
        const scores = offsets.map((offset, c) =>
          scoreBell(channel ? factorise(own[c], given) : common, offset, freedom),
        );
        const top = max(scores);
        scores.forEach((score, c) => (logs[c] -= weight * trailing * Math.log1p((top - score) / trailing)));
      });
      return { logs };
    },
};

// ---- From scores to a decision

/** Each class's log odds against the rest go through its curve, under the training priors. */
function calibrate(scores, { calibration, shift }) {
  const logs = normalise(
    scores.map((score, c) => calibration.power * (isRuledOut(shift[c]) ? score : score - shift[c])),
  );
  const best = logs.indexOf(max(logs));
  const calibrated = logs.map((log, c) => {
    const rest = c === best ? logTotal(logs.filter((_, other) => other !== c)) : Math.log1p(-Math.exp(log));
    return -logTotal([0, -interpolate(log - rest, ...calibration.curves[c])]);
  });
  return calibrated.map((log, c) => (isRuledOut(shift[c]) ? -Infinity : log + shift[c]));
}

function measureFamiliarity(scores, evidence, { familiarity, shift, order }) {
  const learnt = order.map((c) => (isRuledOut(shift[c]) ? scores[c] : scores[c] - shift[c]));
  const top = max(learnt);
  const place = learnt.indexOf(top);
  const best = order[place];
  const lead = Math.min(top - max(learnt.filter((_, other) => other !== place)), 100);
  const covers = evidence.filter(({ cover }) => cover).map(({ cover }) => cover(best));
  const surprises = evidence.filter(({ surprise }) => surprise).map(({ surprise }) => surprise[best]);
  const share = sum(covers.map(([met]) => met)) / sum(covers.map(([, whole]) => whole));
  const signs = [
    Math.sqrt(share) + familiarity.lead * Math.sqrt(lead),
    ...(surprises.length ? [-sum(surprises), -max(surprises)] : []),
  ];
  const findRank = (among, value) => (among && !Number.isNaN(value) ? among.shares[countUpTo(among.values, value)] : 1);
  const ranks = signs.map((sign, at) => findRank(familiarity.signs[at], sign + 1e-5 * (1 + Math.abs(sign))));
  return findRank(familiarity.overall, Math.min(...ranks));
}

/** A function from a row to its scores by class, whether it has evidence, and what each term found. */
function makeScorer(model) {
  const { classes, alphabet } = model;
  const tools = { size: classes.length, alphabet, tokenise: alphabet && makeTokeniser(alphabet) };
  const terms = model.terms.map((term) => ({ ...term, score: FORMS[term.form](term, tools) }));
  return (row) => {
    const cells = readRow(row, model);
    const evidence = terms.flatMap(({ column, types, score }) => {
      const cell = column === undefined ? cells : cells.get(column);
      return (cell && (!types || types.includes(cell.type)) && score(cell)) || [];
    });
    const known = evidence.some((each) => each.known);
    const sums = [...(known ? model.starts : model.priors)];
    for (const { logs } of evidence) logs?.forEach((log, c) => (sums[c] += log));
    return { scores: sums.map((score) => (isRuledOut(score) ? -Infinity : score)), known, evidence };
  };
}

/** The classes from the likeliest down. */
const rank = (probabilities, { order }) => [...order].sort((a, b) => probabilities[b] - probabilities[a]);

/** A class's threshold, from one for all classes or from one by label. */
const findThreshold = (threshold, label) =>
  Object(threshold) !== threshold ? threshold : Object.hasOwn(threshold, label) ? threshold[label] : undefined;

function chooseTags({ scores, known }, model, { threshold }) {
  const probabilities = scores.map((score) => 1 / (1 + Math.exp(-Math.max(score, -700))));
  const isChosen = (c) => probabilities[c] > (findThreshold(threshold, model.classes[c]) ?? model.thresholds[c]);
  const chosen = rank(probabilities, model).filter(isChosen);
  return { labels: chosen.map((c) => model.classes[c]), probabilities, status: known ? "ok" : "no_evidence" };
}

function chooseClass({ scores, known, evidence }, model, { threshold, minFamiliarity = model.familiarity?.least }) {
  if (max(scores) === -Infinity) return { label: null, probabilities: null, status: "undefined", familiarity: null };
  const probabilities = normalise(known && model.calibration ? calibrate(scores, model) : scores).map(Math.exp);
  const familiarity = model.familiarity && (known ? measureFamiliarity(scores, evidence, model) : 0);
  const enough = max(probabilities) * (1 - 1e-9);
  const [best, rival] = model.order.filter((c) => probabilities[c] >= enough);
  const label = model.classes[best];
  const least = threshold == null ? model.thresholds[best] : findThreshold(threshold, label);
  let status = familiarity !== null && familiarity < minFamiliarity ? "unfamiliar" : "ok";
  if (probabilities[best] < least) status = "unsure";
  if (rival !== undefined) status = "tie";
  if (!known) status = "no_evidence";
  return { label, probabilities, status, familiarity };
}

/**
 * Returns `decide(row, { threshold, top, minFamiliarity })`, which answers as `deciban predict --json` does.
 * A row is a string, or an object with a cell for each column.
 */
export function load(model) {
  if (model.format !== 1) throw new RangeError(`This scorer reads format 1, not ${model.format}.`);
  const score = makeScorer(model);
  const byLabel = Object.fromEntries(model.order.map((c) => [model.classes[c], NaN]));
  return (row, options = {}) => {
    const decision = (model.tags ? chooseTags : chooseClass)(score(row), model, options);
    const { probabilities } = decision;
    if (probabilities) {
      decision.probabilities = { ...byLabel };
      for (const c of model.order) decision.probabilities[model.classes[c]] = probabilities[c];
    }
    if (!options.top) return decision;
    const likeliest = probabilities ? rank(probabilities, model).slice(0, options.top) : [];
    return { ...decision, top: likeliest.map((c) => ({ label: model.classes[c], probability: probabilities[c] })) };
  };
}
