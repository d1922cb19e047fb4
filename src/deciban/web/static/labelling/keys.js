// Keys that act at once, wherever the focus is but in a box that takes typing.

import { button, html } from "../dom.js";
import { onSingleClick } from "../teach.js";

/** A digit goes by its place, since some layouts need Shift for it. So does a letter of another script. */
function nameKey({ key, code }) {
  if (code.startsWith("Digit") && key !== "/") return code.slice(5);
  return /^[ -~]+$/.test(key) || !code.startsWith("Key") ? key.toLowerCase() : code.slice(3).toLowerCase();
}

/** While `element` is on the page and `areOn()`, a key clicks the control within it that has that shortcut. */
export function listenForKeys(element, areOn) {
  function onkeydown(event) {
    if (!element.isConnected) return removeEventListener("keydown", onkeydown);
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !areOn()) return;
    if (event.key === "Escape") {
      event.preventDefault(); // A search box would be emptied.
      return element.focus();
    }
    if (event.target.closest("input:not([type=radio], [type=checkbox]), select")) return;
    if (event.key === "Enter" && event.target.closest("a, button, input") && !event.repeat) return;
    const control = element.querySelector(`[aria-keyshortcuts="${CSS.escape(nameKey(event))}"]`);
    if (!control?.checkVisibility()) return;
    event.preventDefault();
    // A key that is held down would label rows unseen.
    if (!event.repeat) control.matches("input") ? control.focus() : control.click();
  }
  addEventListener("keydown", onkeydown);
}

export const keycap = (key) => html("kbd", { "aria-hidden": "true" }, key);

export function keyButton(selector, key, act, ...children) {
  const element = button(selector, onSingleClick(act), keycap(key), children);
  element.setAttribute("aria-keyshortcuts", key.toLowerCase());
  return element;
}
