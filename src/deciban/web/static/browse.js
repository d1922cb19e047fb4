// Looking through the model itself: its words, its columns and its classes.

import { bar, sideOf } from "./answers.js";
import { post, refresher } from "./api.js";
import { curves } from "./curves.js";
import { button, card, columnOf, fill, html, named } from "./dom.js";
import * as format from "./format.js";
import { picker, problemLine } from "./inputs.js";

const CLASSES_LISTED = 12;
const COLUMNS_LISTED = 60;

/** Bars of likelihood, to the scale of the longest among them. */
function likelihoodBars(entries, pair, longest = Math.max(...entries.map((entry) => Number(entry.likelihood)))) {
  const text = ({ likelihood, count }) => [format.number(likelihood), count != null && html("span.seen", format.plural(count, "row"))];
  return html("div.bars", entries.map((entry) => bar(entry.label, entry.likelihood / longest, text(entry), sideOf(entry.label, pair))));
}

function wordsCards(overview, names, pair) {
  const several = overview.columns.length > 1;
  const featureName = (feature) => [several && columnOf(feature.column), html("bdi.feature", feature.name)];
  const found = html("div.found", { "aria-live": "polite" });
  const box = html("input", { type: "search", "aria-label": "Search the model", placeholder: "A word, or the start of one", maxlength: 200, spellcheck: "false" });
  const problem = problemLine();
  const searching = card(".search", "Look up a word", null, box, problem, found);
  const search = refresher(searching, problem, async () => {
    const query = box.value.trim();
    const { features } = query ? await post("explore/search", { query }) : { features: [] };
    const nothing = query ? ["No word or value that the model knows begins with ", html("b", named(query)), "."] : "See a word’s likelihood in each class, and how many rows have it.";
    const groups = features.map((each) => html("div.group", html("h3", featureName(each)), likelihoodBars(each.classes, pair)));
    fill(found, groups, html("p.hint", groups.length ? "Each bar is a likelihood. Smoothing keeps it above zero in a class that has no such row." : nothing));
  });
  box.addEventListener("input", search);
  search();

  let chosen = names.slice(0, 2);
  const lists = html("div.telling-lists");
  const tellingProblem = problemLine();
  const classPicker = names.length > 2 && picker("Class", names, (name) => ((chosen = [name, chosen.find((each) => each !== name)]), tell()));
  const telling = card(".telling", "The most telling features", classPicker?.element, lists, tellingProblem, html("p.hint", "Ranked by how strongly and how often each speaks for its class. The factor is against all other classes."));
  const lookUp = (feature) => () => ((box.value = feature.name), search(), box.scrollIntoView({ block: "nearest" }));
  const tell = refresher(telling, tellingProblem, async () => {
    const { classes } = await post("explore/telling", { classes: chosen });
    const line = (label) => (feature) => html("li", button("button.link", lookUp(feature), featureName(feature)), html("span", { class: sideOf(label, pair) }, format.factor(feature.decibans)));
    fill(lists, classes.map(({ label, features }) => html("div", html("h3", named(label, sideOf(label, pair))), html("ol", features.map(line(label))))));
  });
  if (classPicker) classPicker.set(chosen[0]);
  tell();
  return [searching, telling];
}

function distributionCard(columns, names, pair) {
  const ask = { column: (columns.find((column) => column.kind === "number") ?? columns[0]).name, classes: [] };
  const chart = html("div");
  const problem = problemLine();
  const columnPicker = picker("Column", columns.map((column) => column.name), (name) => ((ask.column = name), draw()));
  const add = (name) => names.includes(name) && ((ask.classes = [name, ...ask.classes.filter((each) => each !== name)].slice(0, 4)), draw());
  const classPicker = names.length > 4 && picker("Add a class", names, add, "Add a class");
  const element = card(".distribution", "A column, class by class", html("div.tools", columnPicker.element, classPicker?.element), chart, problem);
  const draw = refresher(element, problem, async () => {
    const result = await post("explore/distribution", ask);
    const { values, series } = result;
    if (!values.length) return fill(chart, html("p.hint", "This column was the same in every row, so it is no evidence."));
    if (result.kind === "number") return fill(chart, curves(ask.column, result), html("p.hint", "Where one class’s curve is higher than another’s, that value is evidence for it."));
    const longest = Math.max(...series.flatMap((each) => each.likelihoods));
    const group = (value, i) => html("div.group", html("h3", html("bdi", value)), likelihoodBars(series.map(({ label, likelihoods }) => ({ label, likelihood: likelihoods[i] })), pair, longest));
    fill(chart, values.map(group), result.more && html("p.hint", "These are the commonest values. Look up any other by name."));
  });
  columnPicker.set(ask.column);
  draw();
  return element;
}

function weightsCard({ columns, modes }) {
  const sorted = columns.toSorted((a, b) => b.weight - a.weight);
  const heaviest = Math.max(1, sorted[0].weight);
  const line = (column) => bar(column.name, column.weight / heaviest, [format.fixed(column.weight), html("span.seen", column.likelihood)], "level");
  return card(
    ".weights",
    "Column weights",
    null,
    html("div.bars", sorted.slice(0, COLUMNS_LISTED).map(line)),
    html(
      "p.hint",
      sorted.length > COLUMNS_LISTED && `The heaviest ${COLUMNS_LISTED} of ${format.count(sorted.length)}. `,
      modes.length > 1 ? "A weight scales a column’s evidence. Columns that repeat each other share one between them. It is no ranking: a column with next to no evidence may keep 0.5, and a text’s is the mean over its channels." : "In a plain model every column has the weight 1.",
    ),
  );
}

function classesCard({ classes }, pair) {
  const sorted = classes.toSorted((a, b) => b.rows - a.rows);
  return card(
    ".classes",
    "Rows in each class",
    null,
    html("div.bars", sorted.slice(0, CLASSES_LISTED).map(({ label, rows }) => bar(label, rows / sorted[0].rows, format.count(rows), sideOf(label, pair)))),
    sorted.length > CLASSES_LISTED && html("p.hint", `The largest ${CLASSES_LISTED} of ${format.count(sorted.length)}.`),
  );
}

export function browse(overview) {
  const names = overview.classes.map((each) => each.label);
  const pair = names.length === 2 ? names : [];
  const charted = overview.columns.filter((column) => column.charted);
  const worded = overview.columns.some((column) => ["text", "category", "date"].includes(column.kind));
  const [search, telling] = worded ? wordsCards(overview, names, pair) : [];
  return html(
    "div.browse",
    html("div.stack", search, charted.length > 0 && distributionCard(charted, names, pair)),
    html("div.stack", telling, overview.columns.length > 0 && weightsCard(overview), classesCard(overview, pair)),
  );
}
