// Correcting an answer, and undoing that. Forgetting subtracts exactly the counts that learning added.

import { corrections } from "./corrections.js";
import { button, card, fill, html, named } from "./dom.js";
import * as format from "./format.js";
import { nameBox } from "./inputs.js";
import { refresher } from "./status.js";

const FEW_CLASSES = 4;

/** The first half of a double click may move the page, and the second then lands on another button. */
export const onSingleClick = (act) => (event) => event.detail < 2 && act();

/** A box that takes any class or a new name, and with `quick` a button for each of a few. `offer` gives the classes. */
export function classChooser(onchoose, { quick = true, placeholder = "A class, or a new name" } = {}) {
  let names = [];
  let typed = "";
  // A name in other capitals is a slip far more often than a new class.
  const known = () =>
    names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === typed.toLowerCase());
  const chips = html("div.chips");
  const learn = html("button");
  const box = nameBox(
    "Class to learn",
    names,
    (name) => {
      typed = name.trim();
      nameButton();
    },
    placeholder,
  );
  function nameButton() {
    learn.textContent = typed && !known() ? "Add class" : "Learn";
    learn.disabled = !typed;
  }
  const onsubmit = (event) => {
    event.preventDefault();
    onchoose(known() ?? typed);
  };
  return {
    element: html(
      "fieldset.class-chooser",
      { "aria-label": "The right class" },
      chips,
      html("form.tools", { onsubmit }, box.element, learn),
    ),
    clear() {
      box.element.querySelector("input").value = typed = "";
    },
    offer(others) {
      names = others;
      box.offer(names);
      fill(
        chips,
        quick &&
          names.length <= FEW_CLASSES &&
          names.map((name) =>
            button(
              "button",
              onSingleClick(() => onchoose(name)),
              html("span", "It is ", named(name)),
            ),
          ),
      );
      nameButton();
    },
  };
}

function outcome({ label, pending, saved }, name = named) {
  if (pending) return label === null ? "Not undone yet" : ["Not saved yet as ", name(label)];
  if (label === null) return "Taken out of the model";
  const chances = [saved.before, saved.after].filter((chance) => chance !== null).map(format.percent);
  return [
    "Learnt as ",
    name(saved.label),
    chances.length > 0 && `: ${chances.join(" → ")}`,
    saved.notes.map((note) => html("p", note)),
  ];
}

/** `changed` is called after each change to the model. A model of tags has a `chooser` of its own. */
export function teachCard(modelName, currentRow, changed, chooser = null) {
  const taught = corrections(modelName);
  const list = html("ul.corrections", { "aria-live": "polite" });
  const hint = html("p.hint");
  function teach(label) {
    taught.teach(currentRow(), label);
    save();
  }
  chooser ??= classChooser(teach);
  const element = card(".teach", "Correct it", null, chooser.element, hint, list);
  const send = refresher(element, async () => {
    try {
      if (await taught.send()) changed();
    } finally {
      draw();
    }
  });
  function save() {
    draw();
    send();
  }

  // An undone line stays until the next correction, so that the focus has somewhere to be.
  function line(each) {
    const undone = each.label === null;
    const undo = () => {
      taught.undo(each.id);
      save();
    };
    return html(
      "li",
      { class: undone ? "undone" : "" },
      html("bdi.excerpt", Object.values(each.row).join(", ").slice(0, 200)),
      html(
        "button",
        { type: "button", id: each.id, onclick: onSingleClick(undo), "aria-disabled": undone && "true" },
        undone ? "Undone" : "Undo",
      ),
      html("div.hint", outcome(each, chooser.name)),
    );
  }

  function draw() {
    const focused = list.contains(document.activeElement) && document.activeElement.id;
    fill(list, taught.list().map(line).reverse());
    if (focused) document.getElementById(focused)?.focus();
  }

  save();
  return {
    element,
    teach,
    allow: (allowed) => (chooser.element.disabled = !allowed),
    follow({ classes, is_calibrated }) {
      chooser.offer(classes.map((each) => each.label));
      fill(
        hint,
        "This adds the row’s counts to the model file.",
        is_calibrated && " A new class ends its calibration, which Undo does not bring back.",
      );
    },
  };
}
