// The only place where elements are made. A string always becomes a text node, so nothing is ever parsed as HTML.

const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const $ = (id) => document.getElementById(id);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Control characters spelt out, so that none hides or reorders the text around it. */
function legible(text) {
  const spell = (code) => (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
  return text.replaceAll("\r\n", "\n").replace(CONTROL, (sign) => spell(sign.charCodeAt(0)));
}

function nodes(children) {
  const all = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child) all.append(child instanceof Node ? child : legible(String(child)));
  }
  return all;
}

/** `h("button.primary", {onclick}, "Run")`. Children may be nested in lists, and empty ones are left out. */
export function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  element.append(nodes(children));
  return element;
}

/** Replace an element's children. If one had the focus, the new one with its `name` gets it. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(nodes(children));
  if (focused) parent.querySelector(`[name="${CSS.escape(focused)}"]`)?.focus();
}

export const button = (selector, onclick, properties, ...children) =>
  h(`button${selector}`, { type: "button", onclick, ...properties }, children);

/** A form that stays on the page. */
export const submitting = (handle) => (event) => {
  event.preventDefault();
  handle();
};

/** `options` are pairs of a value and its words. */
export function offer(select, options, chosen) {
  fill(select, options.map(([value, words]) => h("option", { value, selected: value === chosen }, words)));
}
