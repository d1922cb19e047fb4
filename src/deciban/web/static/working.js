// The working: every term that the model added up, for the two compared classes.

import { card, columnOf, fill, html, named, table } from "./dom.js";
import * as format from "./format.js";

const ABOUT = {
  product: "A class’s raw score is its prior times one likelihood for each feature. Dividing each score by the sum of them all gives the probabilities.",
  sum: "Each feature adds to a class’s log score according to its counts. These terms are weighted, so they are not simple fractions. A bias is a fitted correction to the prior, and a number’s count takes in its neighbours. The gaps between the sums give the probabilities.",
  shared: " On the odds axis, a word also has its share of the pairs and runs of characters that cover it.",
};

export const fraction = ([above, below]) => html("span.fraction", `${format.count(above)}/${format.count(below)}`);

/** The right-hand class of the axis comes first here, because it is the numerator of the odds. */
const both = (cell) => [1, 0].map(cell);

function termRow(term, plain) {
  const value = ({ likelihood, log, fraction: parts }) =>
    plain && likelihood !== null ? [parts && fraction(parts), html("span.decimal", format.number(likelihood))] : format.fixed(log, 3);
  return html(
    "tr",
    html(
      "th",
      { scope: "row" },
      term.column !== null && columnOf(term.column),
      html("bdi.feature", term.feature),
      term.times !== 1 && html("span.tag", `${format.count(term.times)} times`),
      term.view && html("span.tag", term.view),
    ),
    both((i) => [html("td.count", term.sides[i].count !== null && format.count(term.sides[i].count)), html("td", value(term.sides[i]))]),
    html("td.factor", { class: format.side(term.decibans) }, format.factor(term.decibans)),
  );
}

export function workingTable() {
  const body = html("div");

  function show({ working, walk }) {
    const plain = working.product;
    const total = (name, values, spell, last) =>
      html("tr", html("th", { scope: "row" }, name), both((i) => html("td", { colspan: 2 }, spell(values[i]))), html("td.factor", last));
    const head = [
      html(
        "tr",
        html("th", { rowspan: 2, scope: "col" }, "Feature"),
        both((i) => html("th.class", { colspan: 2, scope: "colgroup", class: i ? "right" : "left" }, named(walk.pair[i]))),
        html("th", { rowspan: 2, scope: "col" }, "Factor"),
      ),
      html("tr", both(() => [html("th.count", { scope: "col" }, "Count"), html("th", { scope: "col" }, plain ? "Likelihood" : "Log score")])),
    ];
    const terms = html("tbody", termRow(working.prior, plain), working.terms.map((term) => termRow(term, plain)));
    terms.firstChild.classList.add("prior");
    const totals = html(
      "tfoot",
      plain && total("Raw score", working.scores, (score) => (score === null ? "too small for a float" : format.number(score))),
      total("Log score", working.log_scores, format.fixed),
      working.calibration !== null && total("Calibration", [], () => "", format.factor(working.calibration)),
      total("Probability", working.probabilities, format.percent, format.odds(walk.steps.at(-1).total)),
    );
    fill(
      body,
      table("The working", head, terms, totals),
      html("p.hint", plain ? ABOUT.product : ABOUT.sum, working.terms.some((term) => term.view) && ABOUT.shared, working.others !== null && ` The other classes hold ${format.percent(working.others)}.`),
    );
  }

  return { element: card(".working", "The working", null, body), show };
}
