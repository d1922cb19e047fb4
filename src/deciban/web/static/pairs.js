// Columns in combination: the pairs that matter in the model, and the combinations that mattered for one row.

import { post } from "./api.js";
import { button, card, fill, html, named, table } from "./dom.js";
import * as format from "./format.js";
import { choice, picker } from "./inputs.js";
import { refresher } from "./status.js";

/** A share of fewer rows is mostly noise. */
const FEW_ROWS = 10;

/** What a heat map can show in its cells. Each is named for its field of the server's answer. */
const MEASURES = {
  shares: {
    title: "Share of rows",
    spell: (share) => `${Math.round(100 * share)}%`,
    about: (label) => ["The share of ", label, " among the training rows of each cell."],
  },
  decibans: {
    title: "What the pair adds",
    spell: format.factor,
    about: (label) => ["The factor on the odds of ", label, ", beyond what each value says alone, before weighting."],
  },
};

function heatMap(map, measure, classes) {
  const { columns, values, rows } = map;
  const isSolid = (i, j) => rows[i][j] >= FEW_ROWS;
  const strongest = Math.max(...map[measure].flatMap((line, i) => line.filter((_, j) => isSolid(i, j)).map(Math.abs)));
  // Of two classes, each keeps the colour that it has everywhere else.
  const [towards, away] = classes.length === 2 && classes[0] === map.label ? ["left", "right"] : ["right", "left"];

  function cell(i, j) {
    if (!rows[i][j]) return html("td");
    const value = map[measure][i][j];
    const [text, title] = [MEASURES[measure].spell(value), format.plural(rows[i][j], "row")];
    if (!isSolid(i, j)) return html("td.few", { title }, `(${text})`);
    const style = { "--strength": Math.abs(value) / strongest || 0 };
    return html("td", { title, style, class: value < 0 ? away : towards }, text);
  }
  const head = [
    html("tr", html("td"), html("th", { scope: "colgroup", colspan: values[1].length }, html("b", named(columns[1])))),
    html(
      "tr",
      html("th", { scope: "col" }, html("b", named(columns[0]))),
      values[1].map((value) => html("th", { scope: "col" }, named(value))),
    ),
  ];
  const line = (value, i) =>
    html(
      "tr",
      html("th", { scope: "row" }, named(value)),
      values[1].map((_, j) => cell(i, j)),
    );
  return [
    table("Heat map", head, html("tbody", values[0].map(line))),
    html(
      "p.hint",
      MEASURES[measure].about(named(map.label, towards)),
      ` A cell of under ${FEW_ROWS} rows is in brackets.`,
    ),
  ];
}

/** It stays hidden if no pair matters. `state` keeps the `paired` columns, the `measure` and the `mapped` class. */
export function pairsCard(classes, state) {
  const list = html("ol.pair-list");
  const map = html("div.heat-map");
  let pairs;

  function change(field, value) {
    state[field] = value;
    draw();
  }
  const measures = choice(
    "Show",
    Object.entries(MEASURES).map(([name, { title }]) => [name, title]),
    (name) => change("measure", name),
    { captioned: false },
  );
  const classPicker = picker("Class in the heat map", classes, (name) => change("mapped", name));
  const hint = html("p.hint", "Decibans are how much better a pair predicts a row than its two columns do alone.");
  const element = card(
    ".pairs",
    "Columns that matter together",
    html("div.tools", measures.element, classPicker.element),
    html("div.pairs-body", html("div", list, hint), map),
  );
  element.hidden = true;

  const line = ({ columns, decibans }) =>
    html(
      "li",
      button("button.link", () => change("paired", columns), html("span", named(columns[0]), " with ", named(columns[1]))),
      html("span", `${format.fixed(decibans)} db`),
    );
  const draw = refresher(element, async () => {
    if (!pairs) {
      ({ pairs } = await post("explore/pairs"));
      fill(list, pairs.map(line));
      element.hidden = !pairs.length;
    }
    if (!pairs.length) return;
    const chosen = pairs.find(({ columns }) => columns.every((name) => state.paired?.includes(name))) ?? pairs[0];
    const label = classes.includes(state.mapped) ? state.mapped : null;
    const result = await post("explore/heat-map", { columns: chosen.columns, label });
    list.querySelectorAll("button").forEach((each, i) => each.setAttribute("aria-pressed", String(pairs[i] === chosen)));
    measures.set(state.measure);
    classPicker.set(result.label);
    fill(map, heatMap(result, state.measure, classes));
  });
  draw();
  return element;
}

/** The strongest combinations of one row. Their evidence is already in the steps of the odds axis. */
export function combinationsCard() {
  const list = html("ul");
  const hint = html("p.hint", "Each is already in the factors above, shared equally among its columns.");
  const element = card(".combinations", "Of which, in combination", null, list, hint);
  element.hidden = true;
  const line = ({ text, decibans }) =>
    html("li", html("bdi", text), html("span", { class: format.side(decibans) }, format.factor(decibans)));
  return {
    element,
    show(combinations) {
      element.hidden = !combinations.length;
      fill(list, combinations.map(line));
    },
  };
}
