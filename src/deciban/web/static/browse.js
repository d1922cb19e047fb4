// Looking through the model itself: its words, its columns and its classes.

import { bar, sideOf } from "./answers.js";
import { post } from "./api.js";
import { curves } from "./curves.js";
import { button, card, columnOf, fill, html, named } from "./dom.js";
import * as format from "./format.js";
import { picker } from "./inputs.js";
import { pairsCard } from "./pairs.js";
import { remembered } from "./state.js";
import { refresher } from "./status.js";

const CLASSES_LISTED = 12;
const COLUMNS_LISTED = 60;
const CLASSES_ADDED = 4;

/** Bars of likelihood, to the scale of the longest among them. */
function likelihoodBars(entries, pair, longest = Math.max(...entries.map((entry) => Number(entry.likelihood)))) {
  const text = ({ likelihood, count }) => [
    format.number(likelihood),
    count != null && html("span.seen", format.plural(count, "row")),
  ];
  return html(
    "div.bars",
    entries.map((entry) => bar(entry.label, entry.likelihood / longest, text(entry), sideOf(entry.label, pair))),
  );
}

const featureName = (feature, { columns }) => [
  columns.length > 1 && columnOf(feature.column),
  html("bdi.feature", feature.name),
];

/** Puts a class at the front of `state[field]`, the few that a card shows besides those it picks itself. */
function classAdder(label, names, state, field, changed) {
  state[field] = state[field].filter((name) => names.includes(name));
  function add(name) {
    if (!names.includes(name)) return;
    state[field] = [name, ...state[field].filter((each) => each !== name)].slice(0, CLASSES_ADDED);
    changed();
  }
  return names.length > CLASSES_ADDED && picker(label, names, add, "Add a class").element;
}

function searchCard(overview, names, pair, state) {
  const found = html("div.found", { "aria-live": "polite" });
  const box = html("input", {
    type: "search",
    "aria-label": "Search the model",
    placeholder: "A word, or the start of one",
    maxlength: 200,
    spellcheck: "false",
    dir: "auto",
  });
  const adder = classAdder("Add a class to the search", names, state, "searched", () => search());
  const element = card(".search", "Look up a word", adder, box, found);

  function hint(query, features) {
    if (!query) return "See a word’s likelihood in each class, and how many rows have it.";
    if (!features.length) return ["No word or value that the model knows begins with ", html("b", named(query)), "."];
    const some = features[0].classes.length < names.length;
    return [
      some &&
        `Of ${format.count(names.length)} classes, these are the ones in which it is likeliest, and any that you add. `,
      "Each bar is a likelihood. Smoothing keeps it above zero in a class that has no such row.",
    ];
  }
  const search = refresher(element, async () => {
    const query = state.query.trim();
    const { features } = query ? await post("explore/search", { query, classes: state.searched }) : { features: [] };
    const group = (each) =>
      html("div.group", html("h3", featureName(each, overview)), likelihoodBars(each.classes, pair));
    fill(found, html("p.hint", hint(query, features)), features.map(group));
  });
  function lookUp(query) {
    state.query = query;
    if (box.value !== query) box.value = query;
    search();
  }
  box.addEventListener("input", () => lookUp(box.value));
  lookUp(state.query);
  return { element, lookUp };
}

function tellingCard(overview, names, pair, state, search) {
  if (!state.told?.every((name) => names.includes(name))) state.told = names.slice(0, 2);
  const lists = html("div.telling-lists");
  function choose(name) {
    state.told = [name, state.told.find((each) => each !== name)];
    tell();
  }
  const classPicker = names.length > 2 && picker("Class", names, choose);
  const hint = html(
    "p.hint",
    "Ranked by how strongly and how often each speaks for its class. The factor is against all other classes.",
  );
  const element = card(".telling", "The most telling features", classPicker?.element, lists, hint);
  const lookUp = (feature) => () => {
    search.lookUp(feature.name);
    search.element.scrollIntoView({ block: "nearest" });
  };
  const tell = refresher(element, async () => {
    const { classes } = await post("explore/telling", { classes: state.told });
    const line = (label) => (feature) =>
      html(
        "li",
        button("button.link", lookUp(feature), featureName(feature, overview)),
        html("span", { class: sideOf(label, pair) }, format.factor(feature.decibans)),
      );
    fill(
      lists,
      classes.map(({ label, features }) =>
        html("div", html("h3", named(label, sideOf(label, pair))), html("ol", features.map(line(label)))),
      ),
    );
  });
  if (classPicker) classPicker.set(state.told[0]);
  tell();
  return element;
}

function distributionCard(columns, names, pair, state) {
  if (!columns.some((column) => column.name === state.column))
    state.column = (columns.find((column) => column.kind === "number") ?? columns[0]).name;
  const chart = html("div");
  function choose(name) {
    state.column = name;
    draw();
  }
  const columnPicker = picker(
    "Column",
    columns.map((column) => column.name),
    choose,
  );
  const adder = classAdder("Add a class to the chart", names, state, "charted", () => draw());
  const element = card(
    ".distribution",
    "A column, class by class",
    html("div.tools", columnPicker.element, adder),
    chart,
  );
  const draw = refresher(element, async () => {
    const { column } = state;
    const result = await post("explore/distribution", { column, classes: state.charted });
    const { values, series, unit } = result;
    if (!values.length)
      return fill(chart, html("p.hint", "This column was the same in every row, so it is no evidence."));
    if (result.is_curve)
      return fill(
        chart,
        curves(column, result),
        html("p.hint", "Where one class’s curve is higher than another’s, that value is evidence for it."),
      );
    const longest = Math.max(...series.flatMap((each) => each.likelihoods));
    const bars = (i) =>
      likelihoodBars(
        series.map(({ label, likelihoods }) => ({ label, likelihood: likelihoods[i] })),
        pair,
        longest,
      );
    const group = (value, i) =>
      html("div.group", html("h3", columnOf(column), html("bdi", value), unit && ` ${unit}`), bars(i));
    fill(
      chart,
      values.map(group),
      result.more && html("p.hint", "These are the commonest values. Look up any other by name."),
    );
  });
  columnPicker.set(state.column);
  draw();
  return element;
}

function weightsCard({ columns, modes, tags }) {
  const sorted = columns.toSorted((a, b) => b.weight - a.weight);
  const heaviest = Math.max(1, sorted[0].weight);
  const line = (column) =>
    bar(
      column.name,
      column.weight / heaviest,
      [format.fixed(column.weight), html("span.seen", column.likelihood)],
      "level",
    );
  return card(
    ".weights",
    "Column weights",
    null,
    html("div.bars", sorted.slice(0, COLUMNS_LISTED).map(line)),
    html(
      "p.hint",
      sorted.length > COLUMNS_LISTED && `The heaviest ${COLUMNS_LISTED} of ${format.count(sorted.length)}. `,
      tags && modes.includes("calibrated")
        ? "Each tag has weights of its own. These are the largest that any tag gives to each column."
        : modes.length > 1
          ? "A weight scales a column’s evidence. Columns that repeat each other share one between them. It is no ranking: a column with next to no evidence may keep 0.5, and a text’s is the mean over its channels."
          : "In a plain model every column has the weight 1.",
    ),
  );
}

function classesCard({ classes, tags }, pair) {
  const sorted = classes.toSorted((a, b) => b.rows - a.rows);
  return card(
    ".classes",
    tags ? "Rows with each tag" : "Rows in each class",
    null,
    html(
      "div.bars",
      sorted
        .slice(0, CLASSES_LISTED)
        .map(({ label, rows }) => bar(label, rows / sorted[0].rows, format.count(rows), sideOf(label, pair))),
    ),
    sorted.length > CLASSES_LISTED &&
      html("p.hint", `The largest ${CLASSES_LISTED} of ${format.count(sorted.length)}.`),
  );
}

export function browse(overview) {
  const names = overview.classes.map((each) => each.label);
  const pair = names.length === 2 && !overview.tags ? names : [];
  const charted = overview.columns.filter((column) => column.charted);
  const worded = overview.columns.some((column) => ["text", "category", "date"].includes(column.kind));
  const state = remembered(`browse:${overview.name}`, {
    query: "",
    searched: [],
    told: null,
    column: null,
    charted: [],
    paired: null,
    measure: "shares",
    mapped: null,
  });
  const search = worded && searchCard(overview, names, pair, state);
  return html(
    "div.browse",
    html("div.stack", search.element, charted.length > 0 && distributionCard(charted, names, pair, state)),
    html(
      "div.stack",
      worded && tellingCard(overview, names, pair, state, search),
      overview.columns.length > 0 && weightsCard(overview),
      classesCard(overview, pair),
    ),
    charted.length > 1 && !overview.tags && pairsCard(names, state),
  );
}
