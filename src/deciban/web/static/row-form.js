// The row being asked about: one control for each column, showing the evidence that it gave.

import { fill, freshId, html, named } from "./dom.js";
import * as format from "./format.js";
import { picker } from "./inputs.js";
import { numberBox } from "./number-box.js";

/** Evidence of this many decibans gets the full tint. */
const FULL_TINT = 10;
const PLACEHOLDERS = { counts: "Places in the row, and counts: 3 17:2", vector: "Paste a vector: [0.1, -0.2]" };

export function mark(text, { decibans, known, strange }) {
  const strength = Math.sqrt(Math.min(1, Math.abs(Number(decibans)) / FULL_TINT)) || 0;
  const kinds = [format.side(decibans), !known && "unknown", strange && "strange"].filter(Boolean).join(" ");
  return html("mark", { class: kinds, style: { "--strength": strength.toFixed(2) } }, text);
}

/** What the marks on the words of `cells` mean. */
export function legend([left, right], cells) {
  const key = (kind, ...text) => html("span", html("mark", { class: kind }, text));
  const strange = cells.some((cell) => cell.marks.some((each) => each.strange));
  return [
    key("left", "for ", named(left)),
    key("right", "for ", named(right)),
    key("level unknown", "new word"),
    strange && key("level strange", "stands out"),
  ];
}

/** A text area cannot tint its words, so a copy of the text that can lies exactly behind it. */
function textField(id, column, alone, changed) {
  const placeholder = PLACEHOLDERS[column.kind] ?? "Type or paste a text";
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
      pieces.push(
        characters.slice(at, each.start).join(""),
        mark(characters.slice(each.start, each.end).join(""), each),
      );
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
  return {
    element: list.element,
    get: () => value,
    set: (given) => list.set((value = given)),
    follow: ({ values }) => list.offer(values),
  };
}

function numberField(id, column, changed) {
  const range = html("input", {
    type: "range",
    ...column.range,
    "aria-label": `${column.name}, slider`,
    hidden: !column.range,
  });
  const box = numberBox(id, { optional: true, unit: column.unit }, (value) => {
    moveSlider(value);
    changed();
  });
  function moveSlider(value) {
    range.value = value;
    range.classList.toggle("blank", value === "");
  }
  function set(value) {
    box.set(value);
    moveSlider(value);
  }
  range.addEventListener("input", () => {
    set(range.value);
    changed();
  });
  return { element: [html("div.number", range, box.element), box.problem], get: box.get, set };
}

function dateField(id, changed) {
  const day = html("input", { type: "date", id, min: "1000-01-01", max: "9999-12-31", oninput: changed });
  const time = html("input", { type: "time", "aria-label": "Time of day", oninput: changed });
  return {
    element: html("div.date", day, time),
    get: () => (day.value && day.validity.valid ? [day.value, time.value].filter(Boolean).join("T") : ""),
    set: (value) => ([day.value, time.value = ""] = String(value).split("T")),
  };
}

function control(column, id, alone, changed) {
  if (column.kind === "category") return categoryField(id, column, changed);
  if (column.kind === "number") return numberField(id, column, changed);
  if (column.kind === "date") return dateField(id, changed);
  return textField(id, column, alone, changed);
}

function field(column, alone, changed) {
  const id = freshId();
  const input = control(column, id, alone, changed);
  const badge = html("span.badge");
  const heading = html("div.field-heading", html("label.caption", { for: id }, named(column.name)), badge);
  input.set("");
  return { name: column.name, kind: column.kind, input, badge, element: html("div.field", heading, input.element) };
}

export function rowForm(columns, changed) {
  const element = html("div.fields");
  let fields = [];

  /** Add and remove fields to suit the columns. The others stay in the page, with their focus and their text. */
  function follow(wanted) {
    const old = new Map(fields.map((each) => [each.name, each]));
    fields = wanted.map((column) => {
      const kept = old.get(column.name);
      if (kept?.kind !== column.kind) return field(column, wanted.length === 1, changed);
      old.delete(column.name);
      kept.input.follow?.(column);
      return kept;
    });
    for (const gone of old.values()) gone.element.remove();
    fields.forEach(
      (each, i) => each.element.parentNode || element.insertBefore(each.element, element.children[i] ?? null),
    );
  }

  follow(columns);
  return {
    element,
    follow,
    get: () => Object.fromEntries(fields.map((f) => [f.name, f.input.get()]).filter(([, value]) => value !== "")),
    set(row) {
      for (const { name, input } of fields) input.set(Object.hasOwn(row, name) ? row[name] : "");
    },
    /** Show the evidence of `cells`, which answer `row`. */
    paint(row, cells) {
      const byName = new Map(cells.map((cell) => [cell.column, cell]));
      for (const { name, input, badge } of fields) {
        const cell = byName.get(name);
        input.paint?.(Object.hasOwn(row, name) ? row[name] : "", cell?.marks ?? []);
        badge.className = `badge ${cell?.known ? format.side(cell.decibans) : "level"}`;
        fill(
          badge,
          cell?.strange && [html("span.strange", "stands out"), " "],
          cell && (cell.known ? format.factor(cell.decibans) : "unknown"),
        );
      }
    },
  };
}
