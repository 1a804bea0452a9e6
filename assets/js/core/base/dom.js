/** Building elements. Text only ever enters the page as text nodes. */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, children);
  return element;
}

/** An SVG element. @param {string} tag @param {Record<string, string | number>} attributes @param {(Node | string)[]} children */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, children) {
  const fragment = new DocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  element.replaceChildren(fragment);
}

/** A user's text, in its own writing direction. @param {string} className @param {string} text */
export function prose(className, text) {
  const element = el("span", className, text);
  element.dir = "auto";
  return element;
}

/** The same, for text with names such as `card_not_working`, which may wrap between their words. @param {string} className @param {string} text */
export function wrappable(className, text) {
  const [first, ...rest] = text.split(/(?<=[_./:])(?=\p{L})/u);
  const element = prose(className, first);
  for (const part of rest) element.append(document.createElement("wbr"), part);
  return element;
}

/** @param {string} className @param {() => unknown} onClick @param {Child[]} children */
export function button(className, onClick, ...children) {
  const element = el("button", className, ...children);
  element.type = "button";
  element.onclick = () => void onClick();
  return element;
}

/** It grows with its text, so that a long one shows whole. @param {string} label @param {string} value @param {(value: string) => void} set */
export function textBox(label, value, set) {
  const box = Object.assign(el("textarea"), { value, rows: 1, ariaLabel: label, placeholder: label, dir: "auto" });
  box.oninput = () => set(box.value);
  return box;
}

/** @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Show the element with this text, or hide it if there is none. @param {HTMLElement} element @param {string | null | undefined} text */
export function showText(element, text) {
  if (element.hidden !== !text) element.hidden = !text;
  setText(element, text ?? "");
}

/** @typedef {HTMLInputElement & HTMLDialogElement & HTMLFormElement} Part */
/** @typedef {Record<string, Part>} Parts */

/** A template's elements, by their `data-part`. @param {Element} root @returns {Parts} */
export function partsOf(root) {
  const parts = /** @type {NodeListOf<Part>} */ (root.querySelectorAll("[data-part]"));
  return Object.fromEntries([...parts].map((part) => [part.dataset.part, part]));
}

/** Returns a function that runs `draw` only when its key differs from the last one. */
export function whenChanged() {
  /** @type {unknown[] | undefined} */
  let last;
  return (/** @type {unknown[]} */ key, /** @type {() => void} */ draw) => {
    if (last?.length === key.length && key.every((value, n) => value === last?.[n])) return;
    last = key;
    draw();
  };
}

/** Put off work that a key press need not wait for. A hidden tab does not paint, so a timer stands by. @param {() => void} work */
export function afterPaint(work) {
  let isDone = false;
  const once = () => {
    if (!isDone) work();
    isDone = true;
  };
  requestAnimationFrame(() => setTimeout(once));
  setTimeout(once, 100);
}

/** Hand the keyboard back to the page. */
export function blur() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** @param {string} text */
export async function copy(text) {
  if (!navigator.clipboard) throw new Error("The browser allows copying only on localhost or HTTPS.");
  await navigator.clipboard.writeText(text);
}
