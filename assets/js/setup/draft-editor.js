/** One of a table's questions. Typing changes its draft in place. */
/** @import {OptionDraft, QuestionDraft} from "messages" */
import { button, el, fill, showText, textBox, wrappable } from "../core/base/dom.js";
import { changed } from "../core/base/store.js";
import { plural, TYPE_NAMES, withQuotes } from "../core/base/words.js";

/** @returns {OptionDraft} */
const option = (key = "", description = "") => ({ key, description, guidelines: "" });

/** @param {string} column @returns {QuestionDraft} */
export function blankDraft(column) {
  return { column, type: "choice", instructions: "", options: [option(), option()], guidelines: "", isOpen: false };
}

export class DraftEditor {
  #options = el("div", "draft-options");
  #remark = Object.assign(el("p", "notice"), { role: "status", hidden: true });
  /** So that changing the type or the source of the options back brings them back. @type {Map<string, OptionDraft[]>} */
  #earlier = new Map();
  #asks;
  #found;

  /**
   * @param {QuestionDraft} draft @param {string[] | undefined} found Its column's labels, if it is a question already.
   * @param {() => void} onRemove @param {() => void} onEdit Leads to the edits, which take the labels along.
   */
  constructor(draft, found, onRemove, onEdit) {
    this.draft = draft;
    this.#found = found ?? [];
    this.#asks = box("Question", draft, "instructions", "The question, as in: Which team should take this?");
    this.#asks.className = "asks";
    const type = el("select", "chip", ...Object.entries(TYPE_NAMES).map(([value, text]) => new Option(text, value)));
    Object.assign(type, { value: draft.type, ariaLabel: "Type" });
    type.onchange = () => this.#become(/** @type {QuestionDraft["type"]} */ (type.value), draft.isOpen);
    const column = Object.assign(el("input"), { value: draft.column, readOnly: Boolean(found), dir: "auto" });
    column.oninput = () => (draft.column = column.value, changed());
    this.element = el(
      "article",
      "panel draft",
      this.#asks,
      el(
        "div",
        "row",
        type,
        el("label", "row grow small quiet", "answered in the column", column),
        button("plain small", onRemove, "remove"),
      ),
      box("Guidelines", draft, "guidelines", "Guidelines for labelers (optional)"),
      this.#remark,
      this.#options,
      found && button("plain more", onEdit, "Rename, merge or remove, with the labels…"),
    );
    this.#drawOptions();
  }

  focus() {
    this.#asks.focus();
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** @param {boolean} isFocused @param {[isUsable: boolean, text: string | null]} [remark] */
  update(isFocused, [isUsable, text] = [true, null]) {
    this.element.ariaCurrent = isFocused ? "true" : null;
    // What is merely still to be typed is no news, and a line that came and went would move the boxes.
    const isBegun = this.draft.instructions && this.draft.options.filter(isWritten).length > 1;
    showText(this.#remark, isBegun ? text && withQuotes(text) : "");
    this.#remark.classList.toggle("bad", !isUsable);
  }

  get #isOpen() {
    return this.draft.type === "choice" && this.draft.isOpen;
  }

  /** @param {QuestionDraft["type"]} type @param {boolean} isOpen */
  #become(type, isOpen) {
    const { draft } = this;
    const kind = () => `${draft.type} ${this.#isOpen}`;
    const [old, oldType] = [draft.options, draft.type];
    this.#earlier.set(kind(), old);
    Object.assign(draft, { type, isOpen });
    const carried = () => {
      if (type === "noul" || (oldType === "noul" && !this.#isOpen)) return [option(), option()];
      if (type === "score") return old.map((its) => ({ ...its, description: its.description || its.key }));
      if (this.#isOpen) return this.#found.map((key) => ({ ...old.find((its) => its.key === key) ?? option(key) }));
      return old.map((its) => oldType === "score" ? { ...its, key: its.description, description: "" } : { ...its });
    };
    draft.options = this.#earlier.get(kind()) ?? carried();
    this.#drawOptions();
  }

  /** @param {number} [focus] The option whose first box gets the keyboard. */
  #drawOptions(focus) {
    const { type, options } = this.draft;
    const open = Object.assign(el("input"), { type: "checkbox", checked: this.#isOpen });
    open.onchange = () => {
      this.#become(type, open.checked);
      this.#options.querySelector("input")?.focus();
    };
    const rows = options.map((_, n) => this.#row(n));
    const add = () => this.#drawOptions(options.push(option()) - 1);
    fill(this.#options, [
      type === "choice" && this.#found.length > 0 &&
      el(
        "label",
        "small",
        open,
        ` Take the options from the column, which gives ${plural(this.#found.length, "option")}.`,
        this.#isOpen && " Untick to add or describe some.",
      ),
      ...rows,
      type !== "noul" && !this.#isOpen &&
      el(
        "div",
        "row spread",
        button("plain more", add, type === "score" ? "+ level" : "+ option"),
        el("span", "quiet small", `Or paste a list, one to a line${type === "score" ? ", lowest first" : ""}.`),
      ),
    ]);
    if (focus !== undefined) rows[focus]?.querySelector("textarea")?.focus();
    changed();
  }

  /** @param {number} n */
  #row(n) {
    const { type, options } = this.draft;
    const its = options[n];
    const name = this.#isOpen
      ? its.key
      : { noul: ["no", "yes"][n], score: `level ${n}`, choice: `option ${n + 1}` }[type];
    const guidelines = box(`Guidelines for ${name}`, its, "guidelines", "Guidelines (optional)");
    if (this.#isOpen) return el("div", "draft-option found", wrappable("name", name), guidelines);
    const hint = type === "score" ? "What this level means" : "Description (optional)";
    const description = box(`Description of ${name}`, its, "description", hint);
    const key = type === "choice" ? box(`Name of ${name}`, its, "key", `Option ${n + 1}`) : null;
    if (type !== "noul") this.#takeLists(key ?? description, n);
    const remove = () => (options.splice(n, 1), this.#drawOptions(Math.min(n, options.length - 1)));
    // A level's labels are its number, so taking one from the middle would give them to the next.
    const isRemovable = type === "choice" || (type === "score" && n === options.length - 1);
    return el(
      "div",
      key ? "draft-option" : "draft-option fixed",
      key ?? el("span", "name", type === "score" ? String(n) : name),
      description,
      guidelines,
      isRemovable && Object.assign(button("plain", remove, "✕"), { ariaLabel: `Remove ${name}` }),
    );
  }

  /** Enter goes on to the next option, and pasted lines become options. @param {HTMLTextAreaElement} first @param {number} n */
  #takeLists(first, n) {
    const { type, options } = this.draft;
    first.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey || !first.value.trim()) return;
      if (n === options.length - 1) options.push(option());
      this.#drawOptions(n + 1);
    };
    first.onpaste = (event) => {
      const lines = event.clipboardData?.getData("text/plain").split(/[\r\n]+/).filter((line) => line.trim()) ?? [];
      if (lines.length < 2) return;
      event.preventDefault();
      const kept = options.slice(0, options.findLastIndex(isWritten) + 1);
      const known = new Set(type === "choice" ? kept.map(({ key }) => key) : []);
      const pasted = lines.map((line) => optionFrom(line, type)).filter(({ key }) => !known.has(key));
      this.draft.options = [...kept, ...pasted];
      this.#drawOptions(this.draft.options.length - 1);
    };
  }
}

/** @param {OptionDraft} option */
const isWritten = ({ key, description, guidelines }) => Boolean(key || description || guidelines);

/** A spreadsheet's cells, or `name: description`, with or without a bullet. @param {string} line @param {string} type */
function optionFrom(line, type) {
  const bare = line.trim().replace(/^[-*•]\s+/, "");
  const parts = bare.includes("\t") || type === "score" ? bare.split("\t") : bare.split(/: (.*)/s);
  const [key, description = "", guidelines = ""] = [...type === "score" ? [""] : [], ...parts.map((its) => its.trim())];
  return { key, description, guidelines };
}

/**
 * @template {string} Field
 * @param {string} label @param {Partial<Record<Field, string>>} owner @param {Field} field @param {string} placeholder
 */
function box(label, owner, field, placeholder) {
  const set = (/** @type {string} */ text) => (owner[field] = text, changed());
  return Object.assign(textBox(label, owner[field] ?? "", set), { placeholder });
}
