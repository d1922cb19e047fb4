// Correcting an answer, and undoing that. Forgetting subtracts exactly the counts that learning added.

import { post } from "./api.js";
import { button, card, fill, html, named } from "./dom.js";
import * as format from "./format.js";
import { picker, problemLine } from "./inputs.js";

const FEW_CLASSES = 4;

/** Corrections of this visit, oldest first. They outlive the view, so that a look at another loses no undo. */
const corrections = [];

export function teachCard(overview, currentRow, changed) {
  const names = overview.classes.map((each) => each.label);
  const problem = problemLine();
  const list = html("ul.corrections", { "aria-live": "polite" });
  const actions = html("fieldset.teach-actions", { "aria-label": "The right class" });
  let working = false;

  // A second click while the first is on its way would learn, or forget, the row twice.
  const once = (work) => async () => {
    if (working) return;
    working = true;
    element.setAttribute("aria-busy", "true");
    try {
      await work();
      problem.textContent = "";
    } catch (error) {
      problem.textContent = error.message;
    }
    changed();
    draw();
    working = false;
    element.setAttribute("aria-busy", "false");
  };

  async function teach(label) {
    if (!names.includes(label)) throw new Error("Choose one of the model’s classes.");
    const row = currentRow();
    const chance = async () => (await post("predict", { rows: [row] })).decisions[0].probabilities?.[label] ?? null;
    const before = await chance();
    await post("learn", { rows: [row], labels: [label] });
    const correction = { row, label, before, after: null };
    corrections.push(correction);
    correction.after = await chance();
  }

  async function undo(correction) {
    await post("forget", { rows: [correction.row], labels: [correction.label] });
    corrections.splice(corrections.indexOf(correction), 1);
    element.focus();
  }

  function draw() {
    const line = (each) =>
      html(
        "li",
        html(
          "div",
          html("bdi.excerpt", Object.values(each.row).join(", ").slice(0, 200)),
          html("span.hint", "Learnt as ", named(each.label), `: ${format.percent(each.before)} → ${format.percent(each.after)}`),
        ),
        button("button", once(() => undo(each)), "Undo"),
      );
    fill(list, corrections.map(line).reverse());
  }

  if (names.length <= FEW_CLASSES) {
    fill(actions, names.map((name) => button("button", once(() => teach(name)), "It is ", named(name))));
  } else {
    let chosen = "";
    const classes = picker("Class to learn", names, (name) => (chosen = name), "The right class");
    fill(actions, classes.element, button("button", once(() => teach(chosen)), "Learn"));
  }
  const hint = html("p.hint", "This adds the row’s counts to the model file.");
  const element = card(".teach", "Correct it", null, actions, hint, problem, list);
  element.tabIndex = -1;
  draw();
  return { element, allow: (allowed) => (actions.disabled = !allowed) };
}
