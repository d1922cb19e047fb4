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
