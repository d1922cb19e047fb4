// The row being asked about: one control for each column, showing the evidence that it gave.

import { fill, freshId, html } from "./dom.js";
import * as format from "./format.js";
import { picker } from "./inputs.js";

/** Evidence of this many decibans gets the full tint. */
const FULL_TINT = 10;

function mark(text, { decibans, known }) {
  const strength = Math.sqrt(Math.min(1, Math.abs(Number(decibans)) / FULL_TINT)) || 0;
  return html("mark", { class: `${format.side(decibans)} ${known ? "" : "unknown"}`, style: { "--strength": strength.toFixed(2) } }, text);
}

/** A text area cannot tint its words, so a copy of the text that can lies exactly behind it. */
function textField(id, column, alone, changed) {
  const placeholder = column.kind === "counts" ? "Places in the row, and counts: 3 17:2" : "Type or paste a text";
  const area = html("textarea", { id, rows: alone ? 4 : 2, spellcheck: "false", dir: "auto", placeholder });
  const tints = html("div.tints", { "aria-hidden": "true", dir: "auto" });
  let painted = { characters: [], marks: [] };

  // Marks count code points. Until the next answer, those before the first change still hold.
  function draw() {
    const characters = Array.from(area.value);
    let same = 0;
    while (same < characters.length && characters[same] === painted.characters[same]) same++;
    const pieces = [];
    let at = 0;
    for (const each of painted.marks) {
      if (each.start < at || each.end > same) continue;
      pieces.push(characters.slice(at, each.start).join(""), mark(characters.slice(each.start, each.end).join(""), each));
      at = each.end;
    }
    fill(tints, pieces, `${characters.slice(at).join("")}\n`);
  }
  area.addEventListener("input", () => {
    draw();
    changed();
  });
  return {
    element: html("div.editor", html("div", tints, area)),
    get: () => area.value,
    set(value) {
      area.value = value;
      draw();
    },
    paint(text, marks) {
      painted = { characters: Array.from(text), marks };
      draw();
    },
  };
}

function categoryField(id, column, changed) {
  let value = "";
  const list = picker(column.name, column.values, (chosen) => ((value = chosen), changed()), "(left blank)");
  (list.element.querySelector("input") ?? list.element).id = id;
  return { element: list.element, get: () => value, set: (given) => list.set((value = given)) };
}

function numberField(id, column, changed) {
  const box = html("input", { type: "number", id, step: "any", placeholder: "blank" });
  const range = html("input", { type: "range", ...column.range, "aria-label": `${column.name}, slider`, hidden: !column.range });
  const follow = () => {
    range.value = box.value;
    range.classList.toggle("blank", box.value === "");
  };
  box.addEventListener("input", () => (follow(), changed()));
  range.addEventListener("input", () => ((box.value = range.value), follow(), changed()));
  return {
    element: html("div.number", range, box),
    get: () => (box.value === "" ? "" : box.valueAsNumber),
    set: (value) => ((box.value = value), follow()),
  };
}

function dateField(id, changed) {
  const day = html("input", { type: "date", id, min: "1000-01-01", max: "9999-12-31", oninput: changed });
  const time = html("input", { type: "time", "aria-label": "Time of day", oninput: changed });
  return {
    element: html("div.date", day, time),
    get: () => (day.value && day.validity.valid ? [day.value, time.value].filter(Boolean).join("T") : ""),
    set: (value) => ([day.value, time.value = ""] = value.split("T")),
  };
}

function field(column, id, alone, changed) {
  if (column.kind === "category") return categoryField(id, column, changed);
  if (column.kind === "number") return numberField(id, column, changed);
  if (column.kind === "date") return dateField(id, changed);
  return textField(id, column, alone, changed);
}

export function rowForm(columns, changed) {
  const alone = columns.length === 1;
  const fields = columns.map((column) => {
    const id = freshId();
    const control = field(column, id, alone, changed);
    const badge = html("span.badge");
    const label = html("label.caption", { for: id }, html("bdi", column.name));
    const heading = html("div.field-heading", { class: alone && control.paint ? "unseen" : "" }, label, badge);
    return { name: column.name, control, badge, element: html("div.field", heading, control.element) };
  });
  return {
    element: html("div.fields", fields.map((each) => each.element)),
    get: () => Object.fromEntries(fields.map((f) => [f.name, f.control.get()]).filter(([, value]) => value !== "")),
    set(row) {
      for (const { name, control } of fields) control.set(Object.hasOwn(row, name) ? row[name] : "");
    },
    /** Show the evidence of `cells`, which answer `row`. */
    paint(row, cells) {
      const byName = new Map(cells.map((cell) => [cell.column, cell]));
      for (const { name, control, badge } of fields) {
        const cell = byName.get(name);
        control.paint?.(Object.hasOwn(row, name) ? row[name] : "", cell?.marks ?? []);
        badge.className = `badge ${cell?.known ? format.side(cell.decibans) : "level"}`;
        badge.textContent = !cell ? "" : cell.known ? format.factor(cell.decibans) : "unknown";
      }
    },
  };
}
