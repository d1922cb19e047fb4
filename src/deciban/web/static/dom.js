// Building elements. Strings only ever become text nodes or attribute values, so users' markup stays text.

let serial = 0;

export const freshId = () => `e${++serial}`;

/** Unlike `freshId`, this differs between tabs and reloads. */
export const randomId = () => `page-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "class") element.classList.add(...value.split(" ").filter(Boolean));
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

/** `html("p.note", {title: "…"}, child, …)`; the attributes may be left out, and so are empty children. */
export function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

export const fill = (element, ...children) => element.replaceChildren(...present(children));

export const button = (selector, onclick, ...children) => html(selector, { type: "button", onclick }, children);

export const icon = (path) =>
  svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: path }));

/** A titled panel; `tools` sit to the right of the title. */
export const card = (selector, title, tools, ...children) =>
  html(`section.card${selector}`, html("header", html("h2", title), tools), children);

/** Names longer than this get a layout with more room. */
const SHORT_NAME = 16;

/** A name from the user's data, kept from reordering the words around it. It wraps between its words. */
export function named(text, side = "") {
  const words = text.split(/(?<=[_/.:])|(?<=\p{Ll})(?=\p{Lu})/u).map((word, i) => [i > 0 && html("wbr"), word]);
  return html("bdi.name", { class: `${side} ${text.length > SHORT_NAME ? "long" : ""}` }, words);
}

/** What stands before a cell's value, to say which column it is from. */
export const columnOf = (name) => html("span.column", named(name), ": ");

/** A table that scrolls sideways, also by keyboard, when the screen is too narrow for it. */
export const table = (label, head, ...bodies) =>
  html("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, html("table", html("thead", head), bodies));
