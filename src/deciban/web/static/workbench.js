// Ask about one row, and see the answer, the odds axis and the working. The lessons use it too.

import { answerCard, MODES } from "./answers.js";
import { post, Refusal } from "./api.js";
import { oddsAxis } from "./axis.js";
import { button, card, fill, html } from "./dom.js";
import { familiarityCard } from "./familiarity.js";
import { choice, picker, presets } from "./inputs.js";
import { combinationsCard } from "./pairs.js";
import { legend, rowForm } from "./row-form.js";
import { settingsCard } from "./settings.js";
import { remembered } from "./state.js";
import { refresher } from "./status.js";
import { tagPicker, tagsCard, tagsChooser } from "./tags.js";
import { teachCard } from "./teach.js";
import { workingTable } from "./working.js";

const CAVEATS = {
  other_alpha: "Its weights were chosen for another alpha",
  unfitted: "Standard weights, not fitted to these rows",
};

const namesOf = (overview) => overview.classes.map((each) => each.label);

/** The two classes of the axis: the best two, until the user pins others in `state.pair`. */
function pairChooser(names, state, changed) {
  let shown = [];
  function pin(pair) {
    state.pair = pair;
    changed();
  }
  const choose = (end) => (name) => pin(name === shown[1 - end] ? shown.toReversed() : shown.with(end, name));
  const ends = [picker("Class on the left", names, choose(0)), picker("Class on the right", names, choose(1))];
  const release = button("button.quiet", () => pin(null), "Best two");
  const element = html(
    "div.pair",
    html("span.caption", "Compare"),
    ends[0].element,
    html("span.caption", "with"),
    ends[1].element,
    release,
  );
  return {
    element,
    offer(others) {
      element.hidden = others.length < 3;
      for (const end of ends) end.offer(others);
    },
    show(pair) {
      shown = pair;
      ends.forEach((end, i) => end.set(pair[i]));
      release.classList.toggle("idle", !state.pair);
    },
  };
}

/**
 * `onmodel` hears of the model's size after every answer. A `lesson` has the name of a `toy` set in place of the
 * served model, and `examples`, which are presets of a row and settings. It may fix the `sides` of the axis, offer
 * a `smoothingSwitch`, put a card `aside`, and give a `remark` on each answer.
 */
export function workbench(overview, { onmodel, lesson }) {
  const { toy, examples, sides, smoothingSwitch, aside } = lesson ?? {};
  const hasTags = overview.tags;
  // A lesson teaches the textbook first.
  const inOrder = (byMode) => (lesson ? byMode.toReversed() : byMode);
  const modeNames = inOrder(Object.keys(MODES));
  const state = remembered(lesson ? `lessons:${toy}` : `ask:${overview.name}`, {
    row: examples?.[0].row ?? {},
    settings: examples?.[0].settings ?? {},
    example: 0,
    mode: modeNames[0],
    pair: null,
    tag: null,
    opened: [],
  });
  const element = html("div.workbench");
  const answers = html("div.answers");
  const remark = html("p.hint.remark");
  const key = html("p.legend");
  let wantsExample = false;
  let wasTaught = false;

  /** Fit the controls to the model. None is replaced, so the user can go on typing while another program changes it. */
  function follow(model) {
    overview = model;
    const names = namesOf(model);
    if (state.pair?.some((name) => !names.includes(name))) state.pair = null;
    if (!names.includes(state.tag)) state.tag = null;
    form.follow(model.columns);
    state.row = form.get();
    settings?.follow(model);
    teacher?.follow(model);
    pair.offer(names);
    modes.element.hidden = model.modes.length < 2;
    key.hidden = !model.columns.some((column) => column.kind === "text");
    rowCard.querySelector("h2").textContent = !key.hidden && model.columns.length === 1 ? "Your text" : "Your row";
  }

  async function catchUp() {
    const { model } = await post("explore/overview", { toy });
    const changed = model.shape !== overview.shape;
    if (changed) follow(model);
    return changed;
  }

  async function ask(row) {
    try {
      const result = await post("explore/answer", {
        toy,
        row,
        mode: state.mode,
        pair: state.pair ?? sides,
        tag: state.tag,
        ...state.settings,
      });
      if (result.shape !== overview.shape) await catchUp();
      return result;
    } catch (error) {
      // The request may have named a class that has just gone.
      if (error instanceof Refusal && (await catchUp())) return ask(state.row);
      throw error;
    }
  }

  function show(row, result) {
    const cardOf = (answer) => {
      const caveat = answer.mode === "calibrated" && CAVEATS[result.caveat];
      const heading = { ...MODES[answer.mode], ...(caveat && { about: caveat }), column: overview.label };
      if (!hasTags) return answerCard(answer, result.walk.pair, heading);
      tagsToTeach.suggest(answer.labels);
      return tagsCard(answer, result.walk.pair[1], heading, pair.pin);
    };
    fill(answers, inOrder(result.answers).map(cardOf));
    answers.querySelector(`[data-mode="${result.mode}"]`).classList.add("explained");
    fill(remark, lesson?.remark(result.answers));
    fill(key, legend(result.walk.pair, result.cells));
    form.paint(row, result.cells);
    familiarity.show(lesson ? null : result.familiarity);
    settings?.show(result.settings);
    modes.set(result.mode);
    pair.show(result.walk.pair);
    axis.show(result.walk);
    combinations.show(result.combinations);
    working.show(result);
    onmodel?.({ ...overview, rows: result.rows, features: result.features });
  }

  const refresh = refresher(element, async () => {
    if (wasTaught) {
      wasTaught = false;
      await catchUp();
    }
    if (wantsExample) {
      const { row } = await post("explore/example", { turn: state.example++ });
      if (wantsExample) setRow(row);
      wantsExample = false;
    }
    const { row } = state;
    show(row, await ask(row));
  });

  function noteRow() {
    state.row = form.get();
    teacher?.allow(Object.keys(state.row).length > 0);
  }
  function setRow(row) {
    form.set(row);
    noteRow();
  }
  function edited() {
    wantsExample = false;
    noteRow();
    chips?.release();
    refresh();
  }
  function taught() {
    wasTaught = true;
    refresh();
  }
  function takeExample() {
    wantsExample = true;
    refresh();
  }
  function clear() {
    form.set({});
    edited();
  }
  function chooseMode(mode) {
    state.mode = mode;
    refresh();
  }
  function choosePreset(preset) {
    setRow(preset.row);
    state.settings = preset.settings ?? {};
    refresh();
  }

  const form = rowForm(overview.columns, edited);
  const settings = hasTags ? null : settingsCard(state, edited, { smoothingSwitch });
  const pair = (hasTags ? tagPicker : pairChooser)(namesOf(overview), state, refresh);
  const tagsToTeach = hasTags ? tagsChooser((label) => teacher.teach(label)) : undefined;
  const teacher = overview.can_learn ? teachCard(overview.name, form.get, taught, tagsToTeach) : null;
  const modes = choice(
    "Explain the answer that is",
    modeNames.map((mode) => [mode, MODES[mode].title]),
    chooseMode,
  );
  const familiarity = familiarityCard();
  const axis = oddsAxis(html("div.choosers", modes.element, pair.element));
  const combinations = combinationsCard();
  const working = workingTable(state);
  const chips = examples && presets(examples, state, choosePreset);
  const tools = html(
    "div.tools",
    !lesson && button("button.quiet", takeExample, "Example"),
    button("button.quiet", clear, "Clear"),
  );
  const rowCard = card(".row", "", tools, form.element, key);
  fill(
    element,
    chips?.element,
    html("div.asking", rowCard, teacher?.element, settings?.element, aside),
    html("div.showing", answers, remark, familiarity.element, axis.element, combinations.element, working.element),
  );
  setRow(state.row);
  follow(overview);
  refresh();
  return element;
}
