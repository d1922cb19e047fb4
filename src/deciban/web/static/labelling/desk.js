// Where the work is done: one row, the ways to answer it, and what the last answer was.

import { button, card, fill, html, named } from "../dom.js";
import * as format from "../format.js";
import { remembered } from "../state.js";
import { choices } from "./choices.js";
import { keyButton, listenForKeys } from "./keys.js";
import { drawCells, drawGuess } from "./row.js";

function describeStep({ action, label, old_label, excerpt }) {
  const what = {
    label: () => ["labelled ", html("b", named(label)), old_label !== null && [", not ", named(old_label)]],
    keep: () => ["kept ", html("b", named(label))],
    skip: () => "skipped",
    unskip: () => "brought back the skipped rows",
    rename: () => ["renamed ", named(old_label), " to ", html("b", named(label))],
  }[action]();
  return [html("span", "Last: ", what), excerpt && html("bdi.excerpt", excerpt)];
}

function drawEnd({ skipped }, unskip) {
  if (skipped === 0) return html("p.cell.alone", "Every row has a label.");
  return html(
    "div.end",
    html("p.cell.alone", `No rows are left but ${format.count(skipped)} that you skipped.`),
    button("button", unskip, "Bring them back"),
  );
}

export function deskCard(modelName, { choose, skip, undo, unskip, leave, search }) {
  const settings = remembered("keys", { areOn: true });
  let shown = null;

  const cells = html("div.row", { tabindex: 0, role: "group", "aria-label": "The row", "aria-live": "polite" });
  const guess = html("div.guess", { "aria-live": "polite" });
  const accept = keyButton("button.primary", "Enter", () => choose(shown.guess.label), "Accept");
  const keep = keyButton("button", "K", () => choose(shown.label), "Keep");
  const skipper = keyButton("button", "S", skip, "Skip");
  const classes = choices(modelName, choose);
  const answers = html("div.answering", html("div.moves", accept, keep, skipper), classes.element);
  const undoer = keyButton("button", "U", undo, "Undo");
  const history = html("p.history");
  const outcome = html("span.outcome", { role: "status" });
  const back = keyButton("button.quiet", "B", leave, "Back to suggestions");
  const keys = html("input", { type: "checkbox", checked: settings.areOn, onchange: switchKeys });
  const searcher = keyButton("button.quiet", "/", search, "Search");
  const tools = html("div.tools", back, searcher, html("label.hint", keys, "Keys"));
  const element = card(
    ".desk",
    "Loading…",
    tools,
    html("div.sides", html("div.question", cells, guess), answers),
    html("div.undoing", undoer, history, outcome),
  );
  element.tabIndex = -1;
  answers.hidden = back.hidden = true;

  function switchKeys() {
    element.classList.toggle("keyless", !(settings.areOn = keys.checked));
  }
  switchKeys();
  listenForKeys(element, () => settings.areOn);

  /** Enter should now accept, unless the keyboard has come to a button that is still there to be pressed again. */
  function takeFocus() {
    const { activeElement } = document;
    const stays = [accept, skipper, undoer].includes(activeElement) && activeElement.matches(":focus-visible:enabled");
    if (!stays && (element.contains(activeElement) || activeElement === document.body)) {
      element.focus({ preventScroll: true });
    }
  }

  return {
    element,
    focus: () => element.focus(),
    takeFocus,
    show({ row, progress }, { action, isPicked }) {
      shown = row;
      const title = row && `${isPicked ? "Row" : "Suggested: row"} ${format.count(row.number)}`;
      element.querySelector("h2").textContent = title ?? "Done";
      fill(cells, row ? drawCells(row) : drawEnd(progress, unskip));
      cells.scrollTop = 0;
      fill(guess, row && drawGuess(row));
      answers.hidden = !row;
      back.hidden = !isPicked;
      accept.disabled = !row?.guess;
      keep.hidden = !row || row.label === null;
      classes.show(
        progress.classes.map((each) => each.label),
        row?.guess,
      );
      fill(outcome, action && (action.name === "undo" ? "Undone" : "Saved"));
      if (!document.activeElement.matches("input")) takeFocus();
      // On a phone the buttons are below the row, which may now be out of sight.
      if (element.contains(document.activeElement) && cells.getBoundingClientRect().top < 0) element.scrollIntoView();
    },
    follow({ last }) {
      if (!last && document.activeElement === undoer) element.focus({ preventScroll: true });
      undoer.disabled = !last;
      fill(history, last ? describeStep(last) : "Nothing to undo");
    },
  };
}
