/** The rows of "many at once", and which of them are struck. */
/** @import {Near} from "messages" */
import { el, fill, prose } from "../core/base/dom.js";
import { goldWords, short } from "../core/base/words.js";

/** @typedef {{near: Near, element: HTMLElement, isAnswered: boolean, isStruck: boolean}} Row */

export class AlikeList {
  /** @type {Row[]} */
  #rows = [];
  #cursor = 0;
  #element;
  #onChange;

  /** @param {HTMLElement} element @param {() => void} onChange */
  constructor(element, onChange) {
    this.#element = element;
    this.#onChange = onChange;
  }

  /** Those that an answer would go to. */
  get chosen() {
    return this.#rows.filter((row) => !row.isAnswered && !row.isStruck).map((row) => row.near);
  }

  /** While the nearest are being found, and if they cannot be. */
  get isEmpty() {
    return !this.#rows.length;
  }

  focus() {
    this.#element.focus();
  }

  /** @param {Near[]} rows @param {string} questionId */
  show(rows, questionId) {
    this.#rows = rows.map((near, n) => {
      const question = near.case.questions.find(({ id }) => id === questionId);
      const answer = question?.gold && prose("badge", `stays ${goldWords(question, question.gold)}`);
      const likeness = el("span", "quiet small likeness", n ? short(near.likeness) : "this");
      const element = el("div", "alike-row", likeness, prose("text", near.text), answer);
      Object.assign(element, { id: `alike-${n}`, role: "option", title: near.case.id });
      element.onclick = () => this.#strike(this.#cursor = n, n + 1);
      return { near, element, isAnswered: Boolean(answer), isStruck: false };
    });
    fill(this.#element, this.#rows.map((row) => row.element));
    this.#moveTo(this.#rows[0]?.isAnswered ? 1 : 0);
  }

  /** Returns whether the key is one of the list's. @param {string} name */
  onKey(name) {
    const places = { ArrowUp: this.#cursor - 1, ArrowDown: this.#cursor + 1, Home: 0, End: Infinity };
    const place = /** @type {Record<string, number>} */ (places)[name];
    if (place !== undefined) this.#moveTo(place);
    else if (name === " ") this.#strike(this.#cursor, this.#cursor + 1);
    else if (name === "x") this.#strike(this.#cursor, this.#rows.length);
    else return false;
    return true;
  }

  /** If all of them are struck already, they come back. @param {number} from @param {number} to */
  #strike(from, to) {
    const rows = this.#rows.slice(from, to).filter((row) => !row.isAnswered);
    const isStruck = !rows.every((row) => row.isStruck);
    for (const row of rows) row.isStruck = isStruck;
    this.#moveTo(this.#cursor);
  }

  /** @param {number} place */
  #moveTo(place) {
    this.#cursor = Math.max(0, Math.min(place, this.#rows.length - 1));
    for (const [n, { element, isAnswered, isStruck }] of this.#rows.entries()) {
      element.ariaSelected = String(!isAnswered && !isStruck);
      element.classList.toggle("struck", isStruck);
      element.classList.toggle("here", n === this.#cursor);
    }
    const here = this.#rows[this.#cursor]?.element;
    if (here) this.#element.setAttribute("aria-activedescendant", here.id);
    here?.scrollIntoView({ block: "nearest" });
    this.#onChange();
  }
}
