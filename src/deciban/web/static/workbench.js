// Ask about one row, and see the answer, the odds axis and the working. The lessons use it too.

import { answerCard, MODES } from "./answers.js";
import { post, refresher } from "./api.js";
import { oddsAxis } from "./axis.js";
import { button, card, fill, html, named } from "./dom.js";
import { choice, picker, presets, problemLine } from "./inputs.js";
import { rowForm } from "./row-form.js";
import { settingsCard } from "./settings.js";
import { teachCard } from "./teach.js";
import { workingTable } from "./working.js";

const CAVEATS = { other_alpha: "Its weights were chosen for another alpha", unfitted: "Cautious standard weights, not fitted to these rows" };

/** The two classes of the axis: the best two, until the user pins others. */
function pairChooser(names, changed) {
  let shown = [];
  let pinned = null;
  const pin = (end) => (name) => {
    pinned = name === shown[1 - end] ? shown.toReversed() : shown.with(end, name);
    changed();
  };
  const ends = [picker("Class on the left", names, pin(0)), picker("Class on the right", names, pin(1))];
  const release = button("button.quiet", () => ((pinned = null), changed()), "Best two");
  return {
    element: html("div.pair", html("span.caption", "Compare"), ends[0].element, html("span.caption", "with"), ends[1].element, release),
    get: () => pinned,
    show(pair) {
      shown = pair;
      ends.forEach((end, i) => end.set(pair[i]));
      release.classList.toggle("idle", !pinned);
    },
  };
}

function legend([left, right]) {
  const key = (kind, ...text) => html("span", html("mark", { class: kind }, text));
  return [key("left", "for ", named(left)), key("right", "for ", named(right)), key("level unknown", "unknown")];
}

/**
 * `toy` names a lesson's data in place of the served model. `examples` are presets of a row and settings.
 * `sides` fixes the left and the right class. `memory` keeps the row between visits, and `onanswer` hears of every answer.
 */
export function workbench(overview, { toy, examples, memory = {}, smoothingSwitch, sides, onanswer, aside } = {}) {
  // A lesson teaches the textbook first.
  const inOrder = (byMode) => (toy ? byMode.toReversed() : byMode);
  let mode = inOrder(overview.modes)[0];
  let examplesTaken = 0;
  const element = html("div.workbench");
  const problem = problemLine();
  const answers = html("div.answers");
  const key = html("p.legend");
  const names = overview.classes.map((each) => each.label);

  const refresh = refresher(element, problem, async () => {
    const row = (memory.row = form.get());
    teacher?.allow(Object.keys(row).length > 0);
    const result = await post("explore/answer", { toy, row, mode, pair: pair?.get() ?? sides, ...settings.get() });
    const heading = ({ mode }) => ({ ...MODES[mode], ...(mode === "calibrated" && result.caveat && { about: CAVEATS[result.caveat] }) });
    fill(answers, inOrder(result.answers).map((answer) => answerCard(answer, result.walk.pair, heading(answer))));
    answers.querySelector(`[data-mode="${result.mode}"]`).classList.add("explained");
    fill(key, legend(result.walk.pair));
    form.paint(row, result.cells);
    settings.show(result.settings);
    modes.set(result.mode);
    pair?.show(result.walk.pair);
    axis.show(result.walk);
    working.show(result);
    onanswer?.(result);
  });
  const edited = () => (chips?.release(), refresh());

  async function takeExample() {
    try {
      form.set((await post("explore/example", { turn: examplesTaken++ })).row);
      refresh();
    } catch (error) {
      problem.textContent = error.message;
    }
  }

  const form = rowForm(overview.columns, edited);
  const settings = settingsCard(overview, edited, { smoothingSwitch });
  const pair = names.length > 2 ? pairChooser(names, refresh) : null;
  const teacher = overview.can_learn && !overview.columns.some((column) => column.kind === "counts") ? teachCard(overview, form.get, refresh) : null;
  const modes = choice("Explain the answer that is", inOrder(overview.modes).map((m) => [m, MODES[m].title]), (m) => ((mode = m), refresh()));
  const axis = oddsAxis(html("div.choosers", overview.modes.length > 1 && modes.element, pair?.element));
  const working = workingTable();
  const chips = examples && presets(examples, (preset) => (form.set(preset.row), settings.set(preset.settings ?? {}), refresh()));

  const hasText = overview.columns.some((column) => column.kind === "text");
  const tools = html(
    "div.tools",
    !toy && button("button.quiet", takeExample, "Example"),
    button("button.quiet", () => (form.set({}), edited()), "Clear"),
  );
  const title = hasText && overview.columns.length === 1 ? "Your text" : "Your row";
  fill(
    element,
    chips?.element,
    html("div.asking", card(".row", title, tools, form.element, hasText && key, problem), teacher?.element, settings.element, aside),
    html("div.showing", answers, axis.element, working.element),
  );
  if (chips) {
    chips.choose(0);
  } else {
    form.set(memory.row ?? {});
    refresh();
  }
  return element;
}
