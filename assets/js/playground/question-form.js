/** One question of the form, with its prediction beside the original's. Typing changes the form in place. */
/** @import {Cell, Played, QuestionForm} from "messages" */
import { button, el, fill, setText, showText, textBox, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { plural, shortened, TYPE_NAMES, withQuotes } from "../core/base/words.js";
import { findOptions, OptionList } from "../core/widgets/option-list.js";
import { WeightEditor } from "../core/widgets/weight-editor.js";
import { goldOf, insertOption, putBackOption, removeOption, setGold, wordsOf } from "./options.js";

const BLANK = /** @returns {Cell} */ () => ["", false];
const LONG_NAME = 20;

/** @typedef {{element: HTMLElement, bars: HTMLElement[], numbers: HTMLElement[]}} OptionRow */

/** @param {string} id @param {string} type @returns {QuestionForm} */
export function blankQuestion(id, type = "choice") {
  const keys = { noul: ["false", "true"], score: ["0", "1", "2"] }[type] ?? ["", ""];
  return { id, type, instructions: BLANK(), options: keys.map((key) => [key, BLANK(), ""]) };
}

export class QuestionEditor {
  element = el("article", "panel card play-card");
  #problems = Object.assign(el("div"), { role: "alert" });
  #search = Object.assign(el("input"), { ariaLabel: "Find an option", oninput: changed });
  #unfold = button("plain more", () => (this.#list.isUnfolded = true, changed()));
  #noneFound = el("p", "quiet small", "No option has these words.");
  #clearGold = button("plain more", () => this.#setGold(null), "remove the gold");
  #redraw = whenChanged();
  /** So that changing the type back brings the options back. @type {Map<string, QuestionForm>} */
  #asOtherTypes = new Map();
  /** @type {OptionList<OptionRow>} */
  #list;
  #weights;
  #form;
  #onEdit;
  #onRemove;

  /** @param {QuestionForm} form @param {() => void} onEdit @param {() => void} onRemove */
  constructor(form, onEdit, onRemove) {
    this.#form = form;
    this.#onEdit = onEdit;
    this.#onRemove = onRemove;
    this.#weights = this.#newWeights();
    this.#list = this.#newList();
    this.#build();
  }

  /** Whether its gold boxes hold something that the form does not. */
  get hasUnkeptWeights() {
    return this.#weights.isUnkept;
  }

  /** @param {Played | undefined} played @param {boolean} isFresh Whether it is about the form as it is now. */
  update(played, isFresh) {
    const [form, list] = [this.#form, this.#list];
    const gold = goldOf(form);
    // Just after an option has come or gone, the last answer's places are those of other options.
    const keys = played?.now?.keys.length === form.options.length ? played.now.keys : [];
    const answers = [played?.now, played?.before].map((side) => {
      const weights = new Map(side?.keys.map((key, n) => [key, side.answer?.p?.[n]]));
      return keys.map((key) => weights.get(key));
    });
    const found = list.isLong && this.#search.value.trim() ? findOptions(wordsOf(form), this.#search.value) : null;
    list.show(gold, answers.map((weights) => weights.map((p) => p ?? 0)), found);
    this.#weights.show(gold);
    showText(this.#unfold, list.folded && !found ? `Show ${plural(list.folded, "more option")}` : "");
    this.#noneFound.hidden = found?.length !== 0;
    this.#clearGold.hidden = !gold;
    this.element.classList.toggle("stale", !isFresh);
    this.#redraw([played, list.listed], () => {
      this.#drawProblems(played);
      for (const [n, { bars, numbers }] of list.rows) {
        for (const [slot, { [n]: p }] of answers.entries()) {
          bars[slot].style.cssText = p === undefined ? "visibility: hidden" : `width: ${100 * p}%`;
          setText(numbers[slot], p?.toFixed(2) ?? "");
        }
      }
    });
  }

  /** @param {Played | undefined} played */
  #drawProblems(played) {
    const problems = [...played?.problems ?? [], played?.now?.answer?.error];
    const isRecorded = played?.now?.isRecorded || played?.before?.isRecorded;
    fill(this.#problems, [
      ...problems.map((text) => text && el("p", "notice bad", withQuotes(text))),
      isRecorded && el("p", "quiet small", `Recorded earlier with ${store.recordedBy}, until the live model answers.`),
    ]);
    this.element.classList.toggle("recorded", Boolean(played?.now?.isRecorded));
  }

  #newWeights() {
    return new WeightEditor(this.#form.options.length, (gold) => this.#setGold(gold));
  }

  #newList() {
    return new OptionList(this.#form.type, this.#form.options.length, (n) => this.#row(n));
  }

  /** @param {number[] | null} gold */
  #setGold(gold) {
    setGold(this.#form, gold);
    this.#onEdit();
  }

  /** @param {() => void} change */
  #reshape(change) {
    change();
    if (this.#form.type === "score") this.#form.options.forEach((option, n) => option[0] = String(n));
    this.#weights = this.#newWeights();
    this.#list = Object.assign(this.#newList(), { isUnfolded: this.#list.isUnfolded });
    this.#build();
    this.#onEdit();
  }

  /** @param {string} type */
  #retype(type) {
    const form = this.#form;
    this.#asOtherTypes.set(form.type, structuredClone(form));
    const keepsOptions = form.type !== "noul" && type !== "noul" && form.options.length > 0;
    if (type === "score") { for (const option of form.options) option[1][0] ||= option[0]; }
    Object.assign(form, { type, extra: null, textOnly: false, removed: [] });
    if (!keepsOptions) form.options = blankQuestion("", type).options;
    Object.assign(form, this.#asOtherTypes.get(type), { id: form.id, instructions: form.instructions });
  }

  #addOption() {
    const n = this.#form.options.length;
    this.#search.value = "";
    this.#reshape(() => insertOption(this.#form, n, ["", BLANK(), ""]));
    this.#list.reveal(n).element.querySelector("textarea")?.focus();
  }

  /** @param {string} label @param {string} value @param {(value: string) => void} set */
  #textBox(label, value, set) {
    return textBox(label, value, (text) => (set(text), this.#onEdit()));
  }

  /** @param {string} label @param {string} value @param {(value: string) => void} set */
  #nameBox(label, value, set) {
    const box = this.#textBox(label, value, set);
    box.onkeydown = (event) => void (event.key === "Enter" && !event.isComposing && event.preventDefault());
    return box;
  }

  #build() {
    const form = this.#form;
    const kinds = Object.entries({ [form.type]: form.type || "no type", ...TYPE_NAMES }).map(([value, text]) =>
      new Option(text, value)
    );
    const type = Object.assign(el("select", "chip", ...kinds), { value: form.type, ariaLabel: "Type" });
    type.onchange = () => {
      this.#reshape(() => this.#retype(type.value));
      this.element.querySelector("select")?.focus();
    };
    const [, removed] = form.removed?.at(-1) ?? [];
    const removedName = removed && shortened((form.type === "choice" && removed[0]) || removed[1][0], 40);
    this.#search.placeholder = `Type to find one of ${plural(form.options.length, "option")}`;
    this.element.classList.toggle("long-names", form.options.some(([key]) => key.length > LONG_NAME));
    fill(this.element, [
      el(
        "div",
        "play-head",
        this.#nameBox("Question id", form.id, (id) => form.id = id),
        type,
        button("plain small", this.#onRemove, "remove"),
      ),
      this.#textBox("Instructions", form.instructions[0], (text) => form.instructions[0] = text),
      this.#list.isLong && this.#search,
      this.#list.element,
      this.#noneFound,
      this.#weights.notice,
      el(
        "div",
        "row option-tools",
        this.#unfold,
        form.type !== "noul" &&
          button("plain more", () => this.#addOption(), form.type === "score" ? "+ level" : "+ option"),
        removed && button("plain more", () => this.#reshape(() => putBackOption(form)), `Put back “${removedName}”`),
        this.#clearGold,
      ),
      form.extra &&
      el(
        "label",
        "quiet small",
        "Also passed on",
        this.#textBox("Further fields, as JSON", form.extra, (text) => form.extra = text),
      ),
      form.pasted &&
      el("p", "notice", `As pasted: ${form.pasted.replaceAll("`", "")} The form shows what could be read.`),
      this.#problems,
    ]);
  }

  /** @param {number} n @returns {OptionRow} */
  #row(n) {
    const { type, options: { [n]: option } } = this.#form;
    const bars = ["model", "second"].map((name) => el("div", `fill ${name}`));
    const numbers = [el("span", "model"), el("span", "second")];
    const name = type === "noul" ? ["no", "yes"][n] : type === "score" && String(n);
    const remove = button("plain", () => this.#reshape(() => removeOption(this.#form, n)), "✕");
    const element = el(
      "div",
      "play-option",
      name ? el("span", "name", name) : this.#nameBox("Name", option[0], (key) => option[0] = key),
      this.#textBox("Description", option[1][0], (text) => option[1][0] = text),
      Object.assign(this.#weights.box(n, "Gold"), { placeholder: "Gold" }),
      el("div", "bars", ...bars),
      el("div", "numbers", ...numbers),
      type !== "noul" && Object.assign(remove, { ariaLabel: "Remove the option" }),
    );
    return { element, bars, numbers };
  }
}
