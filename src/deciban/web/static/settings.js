// What-if controls: they change how the counts are read, and never the model.

import { button, card, fill, html, named } from "./dom.js";
import { choice, slider } from "./inputs.js";

const COUNTINGS = [
  ["multinomial", "Counts"],
  ["binarized", "Presence"],
  ["bernoulli", "Absence too"],
];

/** `settings` holds only what the user has changed; `changed` is called after each change to it. */
export function settingsCard(overview, changed, { smoothingSwitch = false } = {}) {
  let settings = {};
  let priorClass = null;
  const change = (name) => (value) => {
    settings = { ...settings, [name]: value };
    changed();
  };
  const alpha = slider("Smoothing (alpha)", { min: 0, max: 10, step: 0.1, most: 1e6, hint: "Added to every count, so that a count of zero rules nothing out." }, change("alpha"));
  const smoothing = choice("Smoothing", [[false, "Off"], [true, "On"]], (on) => change("alpha")(on ? 1 : 0));
  const prior = slider("Prior", { min: 0.5, max: 99.5, step: 0.5, least: 0.0001, most: 99.9999, unit: "%" }, (value) =>
    change("prior")({ label: priorClass, probability: value / 100 }),
  );
  const counting = choice("The plain answer reads words by", COUNTINGS, change("counting"));
  const restore = button("button.quiet", () => ((settings = {}), changed()), "Restore");
  const hasText = overview.columns.some((column) => column.kind === "text");
  return {
    element: card(".settings", "What if", restore, smoothingSwitch && smoothing.element, alpha.element, prior.element, hasText && counting.element),
    get: () => settings,
    set: (given) => (settings = given),
    /** Show the settings that an answer was reached with. */
    show(used) {
      const now = { ...used, ...settings };
      priorClass = now.prior.label;
      fill(prior.caption, "Prior of ", named(priorClass));
      prior.set(now.prior.probability * 100);
      alpha.set(now.alpha);
      smoothing.set(now.alpha > 0);
      counting.set(now.counting);
      restore.classList.toggle("idle", !Object.keys(settings).length);
    },
  };
}
