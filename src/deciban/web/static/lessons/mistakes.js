// Three ways to get smoothing wrong, each beside the right way.

import { answerCard } from "../answers.js";
import { post, refresher } from "../api.js";
import { card, fill, html, named, table } from "../dom.js";
import * as format from "../format.js";
import { presets, problemLine, slider } from "../inputs.js";
import { fraction } from "../working.js";

const RIGHT = "(count + 1) ÷ (words + vocabulary)";
const MISTAKES = [
  {
    title: "Too much",
    mistake: "too_much",
    text: "free money meeting now",
    formula: "A large alpha in place of 1",
    note: "A large alpha drowns the real counts. Every factor sinks towards 1, and the prior decides whatever the text says.",
  },
  {
    title: "The numerator alone",
    mistake: "numerator",
    text: "free meeting",
    formula: "(count + 1) ÷ words",
    note: "Add 1 above the line and nothing below it, and the likelihoods sum to more than 1. The class with fewer words gains most, on every word.",
  },
  {
    title: "Scoring unknown words",
    mistake: "unknown",
    text: "urgent invoice attached",
    formula: "An unknown word is scored as a count of 0",
    note: "A word that neither class has used says nothing. Smooth it anyway, and it votes for the class with fewer words, whose denominator is smaller.",
  },
];

function factors(title, { terms, sums }, prior, pair) {
  const both = (cell) => [1, 0].map(cell);
  const head = html(
    "tr",
    html("th", { scope: "col" }, "Word"),
    both((i) => html("th.class", { scope: "col", class: i ? "right" : "left" }, named(pair[i]))),
    html("th", { scope: "col" }, "Factor"),
  );
  const line = ({ word, fractions, decibans }) =>
    html(
      "tr",
      html("th", { scope: "row" }, named(word)),
      fractions ? both((i) => html("td", fraction(fractions[i]))) : html("td.hint", { colspan: 2 }, "skipped"),
      html("td.factor", { class: format.side(decibans) }, format.factor(decibans)),
    );
  const total = html("tr", html("th", { scope: "row" }, "Sum over the vocabulary"), both((i) => html("td", format.fixed(sums[i]))), html("td"));
  return card(".working", title, null, table(title, head, html("tbody", line(prior), terms.map(line)), html("tfoot", total)));
}

function view() {
  let chosen;
  let alpha = 20;
  const element = html("div.workbench");
  const problem = problemLine();
  const answers = html("div.answers");
  const tables = html("div.beside");
  const box = html("input", { type: "text", maxlength: 300, "aria-label": "Your text", oninput: () => refresh() });
  const refresh = refresher(element, problem, async () => {
    const { mistake, formula } = chosen;
    const { right, wrong, prior, pair } = await post("lessons/mistakes", { mistake, alpha, text: box.value });
    fill(answers, answerCard(right.answer, pair, { title: "Right", about: RIGHT }), answerCard(wrong.answer, pair, { title: "Mistaken", about: formula }));
    fill(tables, factors("The right likelihoods", right, prior, pair), factors("The mistaken likelihoods", wrong, prior, pair));
  });
  const excess = slider("The mistaken alpha", { min: 1, max: 100, step: 1, most: 10000 }, (value) => ((alpha = value), refresh()));
  excess.set(alpha);
  const chips = presets(MISTAKES, (mistake) => {
    chosen = mistake;
    box.value = mistake.text;
    excess.element.hidden = mistake.mistake !== "too_much";
    refresh();
  });
  const hint = html("p.hint", "The model is that of the eight mails in the spam lesson.");
  fill(element, chips.element, html("div.asking", card(".settings", "Your text", null, box, excess.element, hint, problem)), html("div.showing", answers, tables));
  chips.choose(0);
  return element;
}

export const mistakes = {
  name: "mistakes",
  tab: "Mistakes",
  title: "Three smoothing mistakes",
  opening: [
    "Smoothing is one line of code, and there are three popular ways to get it wrong. None of them raises an error. Each quietly leans the answer one way, and in each example here that is enough to change the class.",
  ],
  point:
    "Keep alpha small beside the counts. What you add above the line, add below it once for each word of the vocabulary, so that a class’s likelihoods still sum to 1. And skip the words that the model has never seen.",
  view,
};
