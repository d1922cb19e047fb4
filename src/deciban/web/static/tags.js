// The parts of the workbench that differ for a model of tags: the answer, the tag to explain, and the tags to teach.

import { bar } from "./answers.js";
import { button, fill, html, named } from "./dom.js";
import * as format from "./format.js";
import { nameBox, picker } from "./inputs.js";

/** Up to so many tags each have a button to teach them by. */
const FEW_TAGS = 12;

const listOf = (tags, side) => tags.map((tag, i) => [i > 0 && ", ", named(tag, side)]);

/** The tags in a correction's label, for people. */
function nameTags(label) {
  const tags = JSON.parse(label);
  return tags.length ? listOf(tags) : "having no tags";
}

/** `answer` has the row's `labels`, and the `top` tags with their cut-offs. A click on one explains it. */
export function tagsCard(answer, explained, { title, about }, onexplain) {
  function line({ label, probability, cutoff }) {
    const row = bar(label, probability, format.percent(probability), answer.labels.includes(label) ? "right" : "level");
    const mark = { title: `Cut-off: ${format.percent(cutoff)}`, style: { left: `${100 * cutoff}%` } };
    row.querySelector(".bar-track").append(html("span.cutoff", mark));
    const choice = { type: "button", "aria-pressed": String(label === explained), onclick: () => onexplain(label) };
    fill(row.querySelector(".bar-label"), html("button.link", choice, named(label)));
    return row;
  }
  const isBlank = answer.status === "no_evidence";
  return html(
    "section.card.answer.tags",
    { "data-mode": answer.mode, "data-status": answer.status },
    html("header", html("h2", title), html("p.hint", about)),
    html("p.verdict", isBlank ? "No evidence" : answer.labels.length ? listOf(answer.labels, "right") : "No tags"),
    html("div.bars", answer.top.map(line)),
    html(
      "p.status",
      isBlank
        ? "Nothing here is known to the model, so each tag has its share of the rows."
        : "A row gets each tag whose bar passes its mark, the cut-off.",
    ),
  );
}

/** The tag of the axis: the likeliest, until the user pins another in `state.tag`. */
export function tagPicker(names, state, changed) {
  function pin(tag) {
    state.tag = tag;
    changed();
  }
  const list = picker("Tag to explain", names, pin);
  const release = button("button.quiet", () => pin(null), "Likeliest");
  return {
    element: html("div.pair", html("span.caption", "Explain"), list.element, release),
    pin,
    offer: list.offer,
    show([, tag]) {
      list.set(tag);
      release.classList.toggle("idle", !state.tag);
    },
  };
}

/** Buttons that switch tags on and off, a box for any other, and one that teaches them all. */
export function tagsChooser(onchoose) {
  let names = [];
  let chosen = [];
  let typed = "";
  // The model's answer is the starting point, until the user changes it.
  let isEdited = false;
  const chips = html("div.chips");
  const add = html("button.quiet", { disabled: true }, "Add");
  const onname = (name) => (add.disabled = !(typed = name.trim()));
  const box = nameBox("Tag to add", names, onname, "Another tag, or a new name");
  const teach = button("button", () => {
    isEdited = false;
    onchoose(JSON.stringify(chosen.toSorted()));
  });

  function draw(focused) {
    const shown = [...new Set([...(names.length <= FEW_TAGS ? names : []), ...chosen, ...(focused ? [focused] : [])])];
    const chip = (tag) =>
      html(
        "button.chip",
        { type: "button", "aria-pressed": String(chosen.includes(tag)), onclick: () => set(tag, !chosen.includes(tag), tag) },
        named(tag),
      );
    fill(chips, shown.map(chip));
    chips.children[shown.indexOf(focused)]?.focus();
    teach.textContent = chosen.length ? `Learn with ${format.plural(chosen.length, "tag")}` : "Learn with no tags";
  }
  function set(tag, isOn, focused) {
    chosen = [...chosen.filter((each) => each !== tag), ...(isOn ? [tag] : [])];
    isEdited = true;
    draw(focused);
  }
  function onsubmit(event) {
    event.preventDefault();
    // A name in other capitals is a slip far more often than a new tag.
    set(names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed, true);
    box.set("");
    onname("");
  }
  return {
    element: html(
      "fieldset.class-chooser",
      { "aria-label": "The right tags" },
      chips,
      html("form.tools", { onsubmit }, box.element, add),
      html("div.tools", teach),
    ),
    offer(others) {
      box.offer((names = others));
      draw();
    },
    name: nameTags,
    suggest(tags) {
      if (!isEdited && String(tags) !== String(chosen)) {
        chosen = tags;
        draw();
      }
    },
  };
}
