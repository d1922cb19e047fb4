// The rows that this tab has taught a model. A click only notes what the user wants, and `send` makes the server
// agree. Each row has an id, so a second click, a lost reply or a reload never counts it twice.

import { post, Refusal } from "./api.js";
import { randomId } from "./dom.js";
import { remembered } from "./state.js";

/**
 * A correction has an `id`, a `row` and the wanted `label`, which is null once it is undone. It is `pending` until
 * the server has said so. `saved` is the server's last word on it.
 */
export function corrections(modelName) {
  const state = remembered(`corrections:${modelName}`, { list: [] });
  const find = (id) => state.list.find((each) => each.id === id);
  const update = (id, fields) =>
    (state.list = state.list.map((each) => (each.id === id ? { ...each, ...fields } : each)));

  async function sendOne({ id, row, label }) {
    try {
      const saved = await post("explore/correct", { id, row, label });
      update(id, { saved, pending: find(id).label !== label });
    } catch (error) {
      if (error instanceof Refusal) {
        update(id, { label: find(id).saved?.label, pending: false });
        state.list = state.list.filter((each) => each.saved || each.pending);
      }
      throw error;
    }
  }

  return {
    list: () => state.list,
    /** A row that is taught again moves to its new class. */
    teach(row, label) {
      const same = state.list.find((each) => JSON.stringify(each.row) === JSON.stringify(row));
      if (same?.label === label) return;
      const others = state.list.filter((each) => each !== same && (each.label !== null || each.pending));
      state.list = [...others, { id: randomId(), saved: null, ...same, row, label, pending: true }];
    },
    undo(id) {
      if (find(id).label !== null) update(id, { label: null, pending: true });
    },
    /** Resolves to whether there was anything to send. */
    async send() {
      const next = () => state.list.find((each) => each.pending);
      const any = Boolean(next());
      while (next()) await sendOne(next());
      return any;
    },
  };
}
