/** One question of the form, with its prediction beside the original's. Typing changes the form in place. */
/** @import {Cell, QuestionForm, Played} from "./types.js" */
import { button, el, fill, prose, setText, whenChanged } from "../core/dom.js";
import { store } from "../core/store.js";

const TYPES = { noul: "yes or no", choice: "choice", score: "score" };
const BLANK = /** @returns {Cell} */ () => ["", false];

/** @param {string} id @param {string} type @returns {QuestionForm} */
export function blankQuestion(id, type = "choice") {
  const keys = { noul: ["false", "true"], score: ["0", "1", "2"] }[type] ?? ["", ""];
  return { id, type, instructions: BLANK(), options: keys.map((key) => [key, BLANK(), ""]) };
}

export class QuestionEditor {
  element = el("article", "panel card play-card");
  #problems = Object.assign(el("div"), { role: "alert" });
  /** @type {{bars: HTMLElement[], numbers: HTMLElement[]}[]} */
  #rows = [];
  #redraw = whenChanged();
  /** So that changing the type back brings the options back. @type {Map<string, QuestionForm>} */
  #asOtherTypes = new Map();
  #form;
  #onEdit;
  #onRemove;

  /** @param {QuestionForm} form @param {() => void} onEdit @param {() => void} onRemove */
  constructor(form, onEdit, onRemove) {
    this.#form = form;
    this.#onEdit = onEdit;
    this.#onRemove = onRemove;
    this.#build();
  }

  /** @param {Played | undefined} played @param {boolean} isFresh Whether it is about the form as it is now. */
  update(played, isFresh) {
    this.element.classList.toggle("stale", !isFresh);
    this.#redraw([played, this.#rows], () => {
      const problems = [...played?.problems ?? [], played?.now?.answer?.error];
      fill(this.#problems, problems.map((text) => text && el("p", "notice bad", text.replace(/`([^`]*)`/g, "“$1”"))));
      const isRecorded = Boolean(played?.now?.isRecorded || played?.before?.isRecorded);
      this.element.classList.toggle("recorded", Boolean(played?.now?.isRecorded));
      if (isRecorded) {
        this.#problems.append(
          el("p", "quiet small", `Recorded earlier with ${store.recordedBy}, until the live model answers.`),
        );
      }
      for (const [n, { bars, numbers }] of this.#rows.entries()) {
        for (const [slot, side] of [played?.now, played?.before].entries()) {
          const p = side?.answer?.p?.[side.keys.indexOf(played?.now?.keys[n] ?? "")];
          bars[slot].style.cssText = p === undefined ? "visibility: hidden" : `width: ${100 * p}%`;
          setText(numbers[slot], p?.toFixed(2) ?? "");
        }
      }
    });
  }

  /** @param {() => void} change */
  #reshape(change) {
    change();
    if (this.#form.type === "score") this.#form.options.forEach((option, n) => option[0] = String(n));
    this.#build();
    this.#onEdit();
  }

  /** @param {string} label @param {string} value @param {(value: string) => void} set */
  #input(label, value, set, className = "") {
    const input = Object.assign(el("input", className), { value, ariaLabel: label, placeholder: label, dir: "auto" });
    input.oninput = () => {
      set(input.value);
      this.#onEdit();
    };
    return input;
  }

  /** A text with a line break needs a box that can hold one. @param {string} label @param {Cell} cell */
  #cell(label, cell) {
    const box = Object.assign(el("textarea"), {
      value: cell[0],
      rows: 1,
      ariaLabel: label,
      placeholder: label,
      dir: "auto",
    });
    box.oninput = () => {
      cell[0] = box.value;
      this.#onEdit();
    };
    return box;
  }

  #build() {
    const form = this.#form;
    const kinds = Object.entries({ [form.type]: form.type || "no type", ...TYPES }).map(([value, text]) =>
      new Option(text, value)
    );
    const type = Object.assign(el("select", "chip", ...kinds), { value: form.type, ariaLabel: "Type" });
    type.onchange = () => {
      this.#reshape(() => {
        const before = structuredClone(form);
        this.#asOtherTypes.set(form.type, before);
        const isKept = form.type !== "noul" && type.value !== "noul" && form.options.length > 0;
        if (type.value === "score") { for (const option of form.options) option[1][0] ||= option[0]; }
        Object.assign(form, { type: type.value, extra: null, textOnly: false });
        if (!isKept) form.options = blankQuestion("", type.value).options;
        Object.assign(form, this.#asOtherTypes.get(type.value), { id: form.id, instructions: form.instructions });
      });
      this.element.querySelector("select")?.focus();
    };
    const add = () => {
      this.#reshape(() => form.options.push(["", BLANK(), ""]));
      /** @type {HTMLElement} */ (this.element.querySelector(".play-option:last-child :is(input, textarea)")).focus();
    };
    this.#rows = [];
    fill(this.element, [
      el(
        "div",
        "play-head",
        this.#input("Question id", form.id, (id) => form.id = id),
        type,
        button("plain small", this.#onRemove, "remove"),
      ),
      this.#cell("Instructions", form.instructions),
      el("div", "", ...form.options.map((option, n) => this.#option(option, n))),
      form.type !== "noul" && button("plain more", add, form.type === "score" ? "+ level" : "+ option"),
      form.extra && el("p", "quiet small", "Also passed on: ", prose("", form.extra)),
      form.pasted &&
      el("p", "notice", `As pasted: ${form.pasted.replaceAll("`", "")} The form shows what could be read.`),
      this.#problems,
    ]);
  }

  /** @param {QuestionForm["options"][0]} option @param {number} n */
  #option(option, n) {
    const { type, options } = this.#form;
    const [bars, numbers] = [["model", "second"].map((name) => el("div", `fill ${name}`)), [
      el("span", "model"),
      el("span", "second"),
    ]];
    this.#rows.push({ bars, numbers });
    const name = type === "noul" ? ["no", "yes"][n] : type === "score" && String(n);
    const remove = Object.assign(button("plain", () => this.#reshape(() => options.splice(n, 1)), "✕"), {
      ariaLabel: "Remove the option",
    });
    return el(
      "div",
      "play-option",
      name ? el("span", "name", name) : this.#input("Name", option[0], (key) => option[0] = key),
      this.#cell("Description", option[1]),
      this.#input("Gold", option[2], (weight) => option[2] = weight, "gold"),
      el("div", "bars", ...bars),
      el("div", "numbers", ...numbers),
      type !== "noul" && remove,
    );
  }
}
