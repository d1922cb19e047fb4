// The labelling screen. A key only notes the move that the user wants, and `send` makes the server take it. The move
// stays noted until the server has it on disk, so a reload or a restart loses none, and sending one twice is harmless.

import { post, Refusal } from "../api.js";
import { html, randomId } from "../dom.js";
import { remembered } from "../state.js";
import { refresher } from "../status.js";
import { classesCard } from "./classes.js";
import { deskCard } from "./desk.js";
import { exportCard } from "./export.js";
import { finderCard } from "./finder.js";
import { progressCard } from "./progress.js";

const MILLISECONDS_WHILE_BUSY = 500;
/** Another tab may be at work. */
const MILLISECONDS_WHILE_IDLE = 3000;

export function labelling(modelName) {
  // `trail` holds the ids of the rows that the user has picked to go through, from the one in view on.
  const state = remembered(`labelling:${modelName}`, { tab: null, trail: [], move: null });
  state.tab ??= randomId();
  let row = null;
  let last = null;
  let moves = 0;

  /** No move is taken while another is under way: it would be for a row that the user has yet to see. */
  function move(action, trail = state.trail) {
    if (state.move) return;
    state.move = { action, trail };
    desk.takeFocus();
    send();
  }
  const moveOn = (action) => row && move(action && { ...action, id: row.id }, state.trail.slice(1));

  const desk = deskCard(modelName, {
    choose: (label) => moveOn(label === row?.label ? { name: "keep" } : { name: "label", label }),
    skip: () => moveOn(row?.label === null ? { name: "skip" } : null),
    undo: () => last && move({ name: "undo", step: last.number }, last.id ? [last.id, ...state.trail] : state.trail),
    unskip: () => move({ name: "unskip" }),
    leave: () => move(null, []),
    search: () => finder.focus(),
  });
  const finder = finderCard(modelName, (ids) => {
    move(null, ids);
    desk.focus();
  });
  const classes = classesCard({
    list: finder.listClass,
    rename: (old_label, label) => move({ name: "rename", old_label, label }),
  });
  const progress = progressCard();
  const exporter = exportCard(modelName);
  const element = html(
    "div.labelling",
    desk.element,
    finder.element,
    html("div.stack", progress.element, classes.element, exporter.element),
  );

  function follow(found) {
    last = found.last;
    for (const card of [desk, progress, classes, exporter]) card.follow(found);
  }

  const send = refresher(desk.element, async () => {
    const sent = state.move;
    const { action, trail } = sent ?? state;
    try {
      const answer = await post("label/move", { tab: state.tab, action, show: trail[0] });
      state.trail = trail;
      if (state.move === sent) state.move = null;
      moves += 1;
      row = answer.row;
      desk.show(answer, { action, isPicked: trail.length > 0 });
      follow(answer.progress);
      finder.refresh(row?.id);
      watch(MILLISECONDS_WHILE_BUSY);
    } catch (error) {
      if (error instanceof Refusal) state.move = null;
      throw error;
    }
  });

  // The figures follow the work in the background. The row and its guess never change under the user's hand.
  let timer;
  function watch(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(() => element.isConnected && poll(), milliseconds);
  }
  const poll = refresher(progress.element, async () => {
    const before = moves;
    const found = await post("label/progress", { tab: state.tab });
    if (moves === before) follow(found);
    watch(found.is_busy ? MILLISECONDS_WHILE_BUSY : MILLISECONDS_WHILE_IDLE);
  });

  send();
  return element;
}
