// The classes so far, and the form that renames one or joins it to another.

import { button, card, fill, html, named } from "../dom.js";
import * as format from "../format.js";
import { nameBox, picker } from "../inputs.js";

export function classesCard({ list, rename }) {
  let classes = [];
  let old = "";
  let typed = "";

  const sizes = html("ul.sizes");
  const from = picker("Class to rename", [], (name) => ((old = name), describe()), "Choose a class");
  const to = nameBox("New name", [], (name) => ((typed = name.trim()), describe()), "A new name, or a class");
  const submit = html("button");
  const warning = html("p.hint");
  const caption = html("span.caption", "Rename a class, or join two");
  const form = html("form.renaming", { onsubmit }, caption, from.element, to.element, submit);
  const element = card(".classes", "Classes", null, sizes, form, warning);
  element.hidden = true;

  const find = (name) => classes.find((each) => each.label === name);

  function describe() {
    submit.textContent = find(typed) && typed !== old ? "Join" : "Rename";
    submit.disabled = !find(old) || !typed || typed === old;
    const isForGood = find(old) && !find(old).is_all_here;
    warning.textContent = isForGood ? "If this class has rows from outside the pile, Undo cannot take this back." : "";
  }

  function onsubmit(event) {
    event.preventDefault();
    rename(old, typed);
    from.element.focus();
    from.set((old = ""));
    to.set((typed = ""));
    describe();
  }

  return {
    element,
    follow(found) {
      // Drawing the same list again would take the focus from it.
      if (JSON.stringify(found.classes) === JSON.stringify(classes)) return;
      classes = found.classes;
      const names = classes.map((each) => each.label);
      from.offer(names);
      to.offer(names);
      element.hidden = classes.length === 0;
      fill(
        sizes,
        classes.map(({ label, rows }) =>
          html("li", button("button", () => list(label), named(label), html("span.hint", format.count(rows)))),
        ),
      );
      describe();
    },
  };
}
