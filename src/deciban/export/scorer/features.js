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
