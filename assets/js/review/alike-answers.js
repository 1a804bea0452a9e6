/** The answers of "many at once". Each key means what it meant on the case. */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, fill, wrappable } from "../core/base/dom.js";
import { even } from "../core/base/weights.js";
import { goldWords, optionWords, shortened } from "../core/base/words.js";
import { findOptions, FIRST_OPTIONS } from "../core/widgets/option-list.js";
import { digitOf } from "../core/work/keys.js";

export class AlikeAnswers {
  /** @type {Question | undefined} */
  #question;
  /** The option of each digit. @type {number[]} */
  #digits = [];
  /** What the box has found, and which of those Enter takes. @type {number[]} */
  #found = [];
  #chosen = 0;
  #element;
  #box;
  #give;

  /** @param {HTMLElement} element @param {HTMLInputElement} box @param {(gold: number[]) => void} give @param {() => void} leaveBox */
  constructor(element, box, give, leaveBox) {
    this.#element = element;
    this.#box = box;
    this.#give = give;
    box.oninput = () => this.#find(0);
    box.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
      event.preventDefault();
      if (step) return this.#find(this.#chosen + step);
      if (event.key === "Enter") return this.#answer(this.#found[this.#chosen]);
      leaveBox();
      this.#drawKeys();
    };
  }

  /** @param {Question} question @param {number[] | null} digits As `digitsOf` gives them. */
  show(question, digits) {
    this.#question = question;
    this.#digits = digits ?? [...question.keys.keys()].slice(0, FIRST_OPTIONS);
    this.#drawKeys();
  }

  /** Returns whether the key is one of these. @param {KeyboardEvent} event @param {string} name */
  onKey(event, name) {
    const [digit, gold] = [digitOf(event), this.#question?.gold];
    if (name === ".") this.#openBox();
    else if (digit !== null && !event.shiftKey) this.#answer(this.#digits[digit - 1]);
    else if (this.#question?.type === "noul" && ["n", "y"].includes(name)) this.#answer(Number(name === "y"));
    else if (name === "Enter" && gold) this.#give(gold);
    else return false;
    return true;
  }

  /** @param {number | undefined} n */
  #answer(n) {
    if (this.#question && n !== undefined && n >= 0) this.#give(even(this.#question.keys.length, [n]));
  }

  #drawKeys() {
    const question = this.#question;
    if (!question) return;
    const { gold, type, keys } = question;
    this.#box.hidden = true;
    fill(this.#element, [
      gold && chip("Enter", goldWords(question, gold), () => this.#give(gold), true),
      ...this.#digits.map((n, place) =>
        n >= 0 &&
        chip(type === "noul" ? "NY"[n] : String(place + 1), optionWords(question, n)[0], () => this.#answer(n))
      ),
      keys.length > this.#digits.length && chip(".", "find another", () => this.#openBox()),
    ]);
  }

  #openBox() {
    Object.assign(this.#box, { hidden: false, value: "" }).focus();
    this.#find(0);
  }

  /** @param {number} chosen */
  #find(chosen) {
    const question = this.#question;
    if (!question) return;
    const options = question.keys.map((_, n) => optionWords(question, n));
    this.#found = findOptions(options, this.#box.value).slice(0, FIRST_OPTIONS);
    this.#chosen = Math.max(0, Math.min(chosen, this.#found.length - 1));
    const chips = this.#found.map((n, place) =>
      chip(place === this.#chosen ? "Enter" : "", options[n][0], () => this.#answer(n), place === this.#chosen)
    );
    fill(this.#element, chips.length ? chips : [el("span", "quiet small", "No option has these words.")]);
  }
}

/** @param {string} key @param {string} text @param {() => void} onClick */
function chip(key, text, onClick, isChosen = false) {
  const name = wrappable("", shortened(text, 60));
  return button(isChosen ? "chip chosen" : "chip", onClick, key && el("kbd", "", key), name);
}
