/** Labelled fields for a dialog. Each is an element whose `value` is that of its control. */
import { el } from "../base/dom.js";
import { newId } from "../server/api.js";

/**
 * @param {string} label @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
 * @returns {HTMLElement & {value: string}}
 */
function field(label, control) {
  control.ariaLabel = label; // Otherwise its name would take in its value.
  const value = { get: () => control.value, set: (/** @type {string} */ text) => control.value = text };
  return /** @type {any} */ (Object.defineProperty(
    el("label", "labelled", el("span", "", label), control),
    "value",
    value,
  ));
}

/** @param {string} label @param {Partial<HTMLInputElement>} [more] Such as `placeholder` or `type`. @param {string[]} [suggested] */
export function textField(label, value = "", more = {}, suggested = []) {
  const input = Object.assign(el("input"), { value, dir: "auto", autocomplete: "off" }, more);
  const element = field(label, input);
  if (suggested.length) {
    const list = Object.assign(el("datalist", "", ...suggested.map((its) => new Option(its))), { id: newId() });
    input.setAttribute("list", list.id);
    element.append(list);
  }
  return element;
}

/** @param {string} label */
export const longField = (label, value = "", placeholder = "") =>
  field(label, Object.assign(el("textarea"), { value, placeholder, rows: 2, dir: "auto" }));

/** @param {string} label @param {[value: string, text: string][]} choices @param {string} [chosen] */
export const choiceField = (label, choices, chosen) =>
  field(
    label,
    el("select", "chip", ...choices.map(([value, text]) => new Option(text, value, false, value === chosen))),
  );

/** @param {string} label @returns {HTMLElement & {readonly value: boolean}} */
export function checkField(label, checked = false) {
  const box = Object.assign(el("input"), { type: "checkbox", checked });
  const element = el("label", "ticked small", box, label);
  return /** @type {any} */ (Object.defineProperty(element, "value", { get: () => box.checked }));
}
