// The controls that several views share.

import { button, fill, freshId, html } from "./dom.js";

/** Above this many choices a drop-down list is no use, and a picker takes typed names instead. */
const LONGEST_LIST = 200;

export const problemLine = () => html("p.problem", { role: "alert" });

/** A row of radio buttons; `options` is a list of [value, caption]. */
export function choice(label, options, onchange, { captioned = true } = {}) {
  const name = freshId();
  const radios = options.map(([value]) => html("input", { type: "radio", name, onchange: () => onchange(value) }));
  const group = html(
    "div.segments",
    { role: "radiogroup", "aria-label": label },
    options.map(([, caption], i) => html("label", radios[i], html("span", caption))),
  );
  return {
    element: captioned ? html("div.control", html("span.caption", label), group) : group,
    set(value) {
      radios.forEach((radio, i) => (radio.checked = options[i][0] === value));
    },
  };
}

/** A slider with a box for exact values. Typed values may go as far as `least` and `most`. */
export function slider(label, { min, max, step, least = min, most = max, unit, hint }, oninput) {
  const id = freshId();
  const caption = html("label.caption", { for: id, id: `${id}-caption` }, label);
  const range = html("input", { type: "range", min, max, step, "aria-labelledby": caption.id });
  const box = html("input", { type: "number", id, min: least, max: most, step: step === 1 ? 1 : "any" });
  range.addEventListener("input", () => {
    box.value = range.value;
    oninput(range.valueAsNumber);
  });
  box.addEventListener("input", () => {
    if (box.value === "" || !box.validity.valid) return;
    range.value = box.value;
    oninput(box.valueAsNumber);
  });
  return {
    element: html("div.control.slider", caption, html("span.exact", box, unit), range, hint && html("p.hint", hint)),
    caption,
    set(value) {
      range.value = value;
      if (document.activeElement !== box) box.value = Number(value.toPrecision(4));
    },
  };
}

/** Choose one of `names`, however many they are. `blank`, if given, captions the choice of none. */
export function picker(label, names, onchange, blank) {
  if (names.length <= LONGEST_LIST) {
    const options = [blank && html("option", { value: "" }, blank), names.map((n) => html("option", { value: n }, n))];
    const select = html("select", { "aria-label": label, onchange: () => onchange(select.value) }, options);
    return { element: select, set: (name) => (select.value = name) };
  }
  const known = new Set(names);
  const list = html("datalist", { id: freshId() });
  const box = html("input", { type: "text", list: list.id, "aria-label": label, placeholder: blank, autocomplete: "off" });
  box.addEventListener("focus", () => box.select());
  box.addEventListener("input", () => {
    const typed = box.value.toLowerCase();
    const matches = names.filter((name) => name.toLowerCase().includes(typed)).slice(0, 30);
    fill(list, matches.map((name) => html("option", { value: name })));
    if (blank || known.has(box.value)) onchange(box.value);
  });
  return {
    element: html("span.typed", box, list),
    set(name) {
      if (document.activeElement !== box) box.value = name;
    },
  };
}

/** Buttons that each set up an example, with a note on the one chosen. */
export function presets(list, onchoose) {
  const note = html("p.preset-note", { "aria-live": "polite" });
  const buttons = list.map((preset, i) => button("button.chip", () => choose(i), preset.title));
  function mark(chosen) {
    buttons.forEach((each, i) => each.setAttribute("aria-pressed", String(i === chosen)));
    note.textContent = list[chosen]?.note ?? "Your own example. Choose a button to return to the lesson’s.";
  }
  function choose(i) {
    mark(i);
    onchoose(list[i]);
  }
  return {
    element: html("div.presets", html("div.chips", { role: "group", "aria-label": "Examples" }, buttons), note),
    choose,
    release: () => mark(-1),
  };
}
