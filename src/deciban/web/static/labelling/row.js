// The row to be labelled, with the model's guess and the evidence behind it.

import { columnOf, html, named } from "../dom.js";
import * as format from "../format.js";
import { mark } from "../row-form.js";

const CAVEATS = {
  unfamiliar: "This row is unlike those labelled so far.",
  no_evidence: "Nothing in this row is known yet, so this is only the commonest class.",
  tie: "It is a tie.",
};

/** The direction of most of the letters. A browser goes by the first, such as the R of “RT” before Arabic. */
export function findDirection(text) {
  const count = (letters) => text?.match(letters)?.length ?? 0;
  return 2 * count(/[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu) > count(/\p{L}/gu) ? "rtl" : "ltr";
}

/** Marks count code points. */
function tint({ text, marks, hidden }) {
  if (!text) return html("span.hint", "(empty)");
  const characters = Array.from(text);
  const pieces = [];
  let at = 0;
  for (const each of marks) {
    if (each.start < at) continue;
    const word = characters.slice(each.start, each.end).join("");
    pieces.push(characters.slice(at, each.start).join(""), mark(word, { ...each, known: true }));
    at = each.end;
  }
  const rest = hidden > 0 && html("span.hint", ` … and ${format.plural(hidden, "more character")}`);
  return [pieces, characters.slice(at).join(""), rest];
}

function tableCell(cell) {
  const factor = cell.decibans !== null && format.factor(cell.decibans);
  const badge = html("span.badge", { class: format.side(cell.decibans) }, factor);
  return html(
    "div",
    { class: cell.text?.length > 40 ? "wide" : "" },
    html("dt.caption", named(cell.column)),
    html("dd", html("span.cell", { dir: findDirection(cell.text) }, tint(cell)), badge),
  );
}

export function drawCells({ cells }) {
  if (cells.length === 1) return html("p.cell.alone", { dir: findDirection(cells[0].text) }, tint(cells[0]));
  return html("dl.cells", cells.map(tableCell));
}

export function drawGuess({ guess, cells, label }) {
  const given = label !== null && html("p", "Its label is ", html("b", named(label)), ". Without it, the model says:");
  if (!guess) return html("p.hint", "The model starts to guess once it has rows of two classes.");
  const [, chance] = guess.ranking.find(([name]) => name === guess.label);
  const reasons = guess.reasons.map(({ column, text }) =>
    html("li", cells.length > 1 && column && columnOf(column), html("bdi", text)),
  );
  return [
    given,
    html("p.verdict", named(guess.label, "right"), " ", html("span.chance", format.percent(chance))),
    reasons.length > 0 && html("div.reasons", html("span.hint", "Because of"), html("ul", reasons)),
    html(
      "p.legend",
      html("span", html("mark.right", "for ", named(guess.label))),
      html("span", html("mark.left", "for ", named(guess.against))),
      guess.meaning !== null && html("span.hint", `From meaning: ${format.factor(guess.meaning)}`),
      html("span.hint", CAVEATS[guess.status]),
    ),
  ];
}
