/** Labelled fields for a dialog. Each is an element whose `value` is that of its control. */
import { el } from "../base/dom.js";

/**
 * @template Value
 * @param {HTMLElement} label @param {() => Value} get @returns {HTMLElement & {readonly value: Value}}
 */
const withValue = (label, get) => /** @type {any} */ (Object.defineProperty(label, "value", { get }));

/** @param {string} label @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control */
const field = (label, control) =>
  withValue(el("label", "labelled", el("span", "", label), control), () => control.value);

/** @param {string} label @param {Partial<HTMLInputElement>} [more] Such as `placeholder` or `type`. */
export const textField = (label, value = "", more = {}) =>
  field(label, Object.assign(el("input"), { value, dir: "auto", autocomplete: "off" }, more));

/** @param {string} label */
export const longField = (label, value = "") =>
  field(label, Object.assign(el("textarea"), { value, rows: 2, dir: "auto" }));

/** @param {string} label @param {[value: string, text: string][]} choices @param {string} [chosen] */
export const choiceField = (label, choices, chosen) =>
  field(
    label,
    el("select", "chip", ...choices.map(([value, text]) => new Option(text, value, false, value === chosen))),
  );

/** @param {string} label */
export function checkField(label, checked = false) {
  const box = Object.assign(el("input"), { type: "checkbox", checked });
  return withValue(el("label", "row small", box, label), () => box.checked);
}
