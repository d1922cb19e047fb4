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
