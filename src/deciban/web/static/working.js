// The working: what each piece of evidence added to the scores of the two compared classes.

import { card, columnOf, fill, html, named, table } from "./dom.js";
import * as format from "./format.js";

const ABOUT = {
  product:
    "A class’s raw score is its prior times one likelihood for each feature. Dividing each score by the sum of them all gives the probabilities. A log score is the natural logarithm of a raw score.",
  sum: "Each feature adds to a class’s log score according to its counts. These terms are weighted, so they are not simple fractions. A bias is a fitted correction to the prior, and a number’s count takes in its neighbours. The gaps between the sums give the probabilities.",
  meaning: " The encoder reads each word in its sentence, so even a word that the model has never met has a meaning.",
  shared:
    " Open a line to see what it is made of. Pairs and runs of letters are shared among the words that they cover, and combinations among their columns.",
};

/** For each likelihood: what its fraction counts above the line, what below it, and what alpha is added for. */
const COUNTED = {
  multinomial: [
    "times the class used the word",
    "all words that the class used",
    "the vocabulary, or different words in all the rows",
  ],
  binarized: [
    "the class’s rows with the word",
    "the class’s words, each counted once a row",
    "the vocabulary, or different words in all the rows",
  ],
  bernoulli: ["the class’s rows with the word", "the class’s rows", "present or absent"],
  categorical: ["the class’s rows with the value", "the class’s rows", "the column’s different values"],
};

export const fraction = ([above, below]) => html("span.fraction", `${format.count(above)}/${format.count(below)}`);

/** The right-hand class of the axis comes first here, because it is the numerator of the odds. */
export const both = (cell) => [1, 0].map(cell);

function derivation(fractions, pair) {
  const [above, below, size] = COUNTED[fractions[0].likelihood];
  const several = fractions[0].likelihood === "categorical";
  const sum = (each, i) => {
    const { count, total, fraction: parts } = each.sides[i];
    const [c, a, t, n] = [count, each.alpha, total, each.size].map(format.count);
    const name = [
      several && columnOf(each.column),
      html("bdi", each.feature),
      " in ",
      named(pair[i], i ? "right" : "left"),
    ];
    return html("li", name, " is ", html("span.sum", `(${c} + ${a}) ÷ (${t} + ${a} × ${n}) = `, fraction(parts)));
  };
  return html(
    "div.derivation",
    html("p", html("b", "Likelihood = (count + alpha) ÷ (total + alpha × size)")),
    html("p", `Count: ${above}. Total: ${below}. Size: ${size} (${fractions.map((each) => each.size).join(", ")}).`),
    html(
      "ul",
      fractions.map((each) => both((i) => sum(each, i))),
    ),
  );
}

function termRow(term, plain, opener = (name) => name) {
  const value = ({ likelihood, log, fraction: parts }) =>
    plain && likelihood !== null
      ? [parts && fraction(parts), " ", html("span.decimal", format.number(likelihood))]
      : format.fixed(log, 3);
  const cell = (side) =>
    html(
      "td",
      html("span.side", html("span.count", side.count !== null && format.count(side.count)), html("span", value(side))),
    );
  const name = [term.column !== null && columnOf(term.column), html("bdi.feature", term.feature)];
  return html(
    "tr",
    html("th", { scope: "row" }, opener(name), term.note && [" ", html("span.tag", term.note)]),
    both((i) => cell(term.sides[i])),
    html("td.factor", { class: format.side(term.decibans) }, format.factor(term.decibans)),
  );
}

/** A piece's line, and the lines that it opens into. `state.opened` lists those that are open. */
function pieceRows(term, plain, state) {
  if (!term.inside.length) return termRow(term, plain);
  const key = JSON.stringify([term.column, term.feature]);
  const inside = term.inside.map((each) => termRow(each, plain));
  const toggle = html("button.opener", { type: "button" });
  function draw() {
    const open = state.opened.includes(key);
    toggle.setAttribute("aria-expanded", String(open));
    for (const row of inside) Object.assign(row, { className: "inside", hidden: !open });
  }
  toggle.addEventListener("click", () => {
    state.opened = state.opened.includes(key) ? state.opened.filter((each) => each !== key) : [...state.opened, key];
    draw();
  });
  draw();
  const opener = (name) => {
    fill(toggle, html("span", name));
    return toggle;
  };
  return [termRow(term, plain, opener), inside];
}

export function workingTable(state) {
  const body = html("div");

  function show({ working, walk, fractions }) {
    const plain = working.product;
    const total = (name, values, spell, last) =>
      html(
        "tr",
        html("th", { scope: "row" }, name),
        both((i) => html("td", spell(values[i]))),
        html("td.factor", last),
      );
    const units = () =>
      html("span.side", html("span.count", "Count"), html("span", plain ? "Likelihood" : "Log score"));
    const head = html(
      "tr",
      html("th", { scope: "col" }, "Feature"),
      both((i) => html("th.class", { scope: "col", class: i ? "right" : "left" }, named(walk.pair[i]), units())),
      html("th", { scope: "col" }, "Factor"),
    );
    const terms = html(
      "tbody",
      termRow(working.prior, plain),
      working.terms.map((term) => pieceRows(term, plain, state)),
    );
    terms.firstChild.classList.add("prior");
    const totals = html(
      "tfoot",
      plain &&
        total("Raw score", working.scores, (score) =>
          score === null ? "too small for a float" : format.number(score),
        ),
      working.meaning !== null && total("Of which, from meaning", [], () => "", format.factor(working.meaning)),
      total("Log score", working.log_scores, format.fixed),
      working.calibration !== null && total("Calibration", [], () => "", format.factor(working.calibration)),
      total("Probability", working.probabilities, format.percent, format.odds(walk.steps.at(-1).total)),
    );
    const opens = working.terms.some((term) => term.inside.length);
    const others = working.others !== null && ` The other classes hold ${format.percent(working.others)}.`;
    fill(
      body,
      fractions.length > 0 && derivation(fractions, walk.pair),
      table("The working", head, terms, totals),
      html("p.hint", plain ? ABOUT.product : ABOUT.sum, opens && ABOUT.shared, working.meaning !== null && ABOUT.meaning, others),
    );
  }

  return { element: card(".working.terms", "The working", null, body), show };
}
