// Other ways to a row: by a word, by its label, or because the model doubts that label.

import { post } from "../api.js";
import { button, card, fill, html, named } from "../dom.js";
import * as format from "../format.js";
import { choice } from "../inputs.js";
import { remembered } from "../state.js";
import { refresher } from "../status.js";
import { findDirection } from "./row.js";

const WAYS = [
  ["search", "Search"],
  ["doubts", "Doubted labels"],
];

function describeLabel({ label, suggested, probability }) {
  if (label === null) return null;
  const rival = suggested !== undefined && [" but ", named(suggested), ` at ${format.percent(probability)}`];
  return html("span.hint", html("span.tag", named(label)), rival);
}

/** `open` is given the id of a row, and those of the rows to go on to. */
export function finderCard(modelName, open) {
  const state = remembered(`finder:${modelName}`, { way: "search", text: "", label: null });
  let inView;

  const ways = choice("Find rows by", WAYS, (way) => change({ way }), { captioned: false });
  const box = html("input", {
    type: "search",
    dir: "auto",
    maxlength: 500,
    value: state.text,
    placeholder: "A word, to find rows of a rare class",
    "aria-label": "Search the pile",
    oninput: () => change({ text: box.value }),
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && openFirst(event),
  });
  const summary = html("p.hint.summary", { "aria-live": "polite" });
  const list = html("ul.rows");
  const element = card(".finder", "Find rows", ways.element, box, html("div.stack", summary, list));
  let opensFirst = false;

  function change(fields) {
    Object.assign(state, fields);
    refresh();
  }

  /** The list may still be for what was typed a moment ago. */
  function openFirst(event) {
    event.preventDefault();
    opensFirst = true;
    refresh();
  }

  function summarise({ count, rows }) {
    const first = count > rows.length ? ` These are the first ${rows.length}.` : "";
    if (state.way === "doubts") {
      if (count === 0) return "The model doubts no label.";
      return `The other rows speak against ${format.plural(count, "label")}. Some are only hard cases.${first}`;
    }
    if (state.label === null) return `${format.plural(count, "row")} found.${first}`;
    const clear = button("button.quiet", () => (change({ label: null }), box.focus()), "Search all rows");
    return [html("span", `${format.plural(count, "row")} labelled `, named(state.label), `.${first}`), clear];
  }

  function draw({ rows }) {
    const isSearch = state.way === "search" && state.label === null;
    const listNext = (i) => rows.slice(i + 1).filter((each) => !isSearch || each.label === null);
    const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
    const buttons = rows.map((row, i) => {
      const onclick = () => open([row, ...listNext(i)].map((each) => each.id));
      const attributes = { type: "button", onclick, "aria-current": row.id === inView && "true" };
      const excerpt = html("bdi.excerpt", { dir: findDirection(row.excerpt) }, row.excerpt || "(empty)");
      return html("button", attributes, excerpt, describeLabel(row));
    });
    fill(
      list,
      buttons.map((each) => html("li", each)),
    );
    buttons[focused]?.focus();
    if (opensFirst) buttons[0]?.click();
  }

  const refresh = refresher(element, async () => {
    const { way, text, label } = state;
    ways.set(way);
    box.hidden = way !== "search";
    const isAsked = way === "doubts" || text.trim() || label !== null;
    const found = isAsked ? await post(`label/${way}`, { text, label }) : { rows: [] };
    if (way !== state.way || text !== state.text || label !== state.label) return;
    fill(summary, isAsked ? summarise(found) : "Choose a row that you find, and the others follow one by one.");
    draw(found);
    opensFirst = false;
  });

  return {
    element,
    refresh(id) {
      inView = id;
      refresh();
    },
    focus() {
      change({ way: "search", label: null });
      box.hidden = false;
      box.select();
      box.focus();
    },
    listClass(label) {
      box.value = "";
      change({ way: "search", text: "", label });
      box.hidden = false;
      box.focus();
    },
  };
}
