// The classes to choose from, each under a digit, with a box to find any other and one to name a new one.

import { fill, html, named } from "../dom.js";
import * as format from "../format.js";
import { remembered } from "../state.js";
import { classChooser } from "../teach.js";
import { keyButton, keycap } from "./keys.js";

const DIGITS = 9;

const simplify = (text) => text.toLowerCase().replace(/[_\s]+/g, " ");

/** A few classes keep their digits, so that the hand learns them. Of many, the likeliest get them. */
export function choices(modelName, choose) {
  const state = remembered(`digits:${modelName}`, { classes: [] });
  let chances = new Map();
  let listed = [];

  const list = html("div.choices", { role: "group", "aria-label": "Classes to choose from" });
  const box = html("input", {
    type: "text",
    dir: "auto",
    autocomplete: "off",
    "aria-label": "Find a class",
    "aria-keyshortcuts": "c",
    oninput: draw,
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && listed.length > 0 && choose(listed[0]),
  });
  const finding = html("div.keyed", keycap("C"), box);
  const chooser = classChooser(choose, { quick: false, placeholder: "A new class" });
  chooser.element.querySelector("input").setAttribute("aria-keyshortcuts", "n");

  function draw() {
    const words = simplify(box.value).split(" ");
    const isMany = state.classes.length > DIGITS;
    const ordered = isMany ? [...new Set([...chances.keys(), ...state.classes])] : state.classes;
    const isExact = (name) => simplify(name) === simplify(box.value.trim());
    listed = ordered
      .filter((name) => words.every((word) => simplify(name).includes(word)))
      .sort((a, b) => isExact(b) - isExact(a))
      .slice(0, DIGITS);
    finding.hidden = !isMany;
    box.placeholder = `Find one of ${format.count(state.classes.length)} classes`;
    const chance = (name) => chances.has(name) && html("span.hint", format.percent(chances.get(name)));
    fill(
      list,
      listed.map((name, i) => keyButton("button", String(i + 1), () => choose(name), named(name), chance(name))),
      isMany && listed.length === 0 && html("p.hint", "No class has that in its name."),
    );
  }

  return {
    element: [finding, list, html("div.keyed", keycap("N"), chooser.element)],
    show(names, guess) {
      const added = names.filter((name) => !state.classes.includes(name));
      // A class that is renamed keeps its digit.
      const kept = state.classes.flatMap((name) => (names.includes(name) ? [name] : added.splice(0, 1)));
      state.classes = [...kept, ...added];
      chances = new Map(guess?.ranking);
      // A quick user may be typing for this row already.
      if (document.activeElement !== box) box.value = "";
      if (!chooser.element.contains(document.activeElement)) chooser.clear();
      chooser.offer(names);
      draw();
    },
  };
}
