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
