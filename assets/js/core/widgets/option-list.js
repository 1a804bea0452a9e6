/** A question's rows, in Review and in the Playground. Of many options, the likely ones come first and most are folded away. */
import { el, fill } from "../base/dom.js";
import { changed } from "../base/store.js";
import { leaders } from "../base/weights.js";

/** These have a digit, so they are always listed. */
export const FIRST_OPTIONS = 9;
/** A score's levels are worth seeing in their order for a little longer. */
const MOST_LEVELS = 11;

/** @template {{element: HTMLElement}} Row */
export class OptionList {
  element = el("div", "options");
  /** The rows that have been built so far, by option. @type {Map<number, Row>} */
  rows = new Map();
  /** A new array whenever the rows on screen change. @type {number[]} */
  listed = [];
  isLong;
  isUnfolded = false;
  /** The options that are lifted to the top. Once lifted, an option stays, so that rows do not jump. @type {number[]} */
  #lifted = [];
  /** Rows must not move while someone types in them. */
  #isTyping = false;
  #layout = "";
  #leading;
  #count;
  #makeRow;

  /**
   * @param {string} type @param {number} count @param {(n: number) => Row} makeRow
   * @param {number[] | null} leading Of a long list: those that have the digits in place of the first, and so stay on top.
   */
  constructor(type, count, makeRow, leading = null) {
    this.#leading = leading?.filter((n) => n >= 0);
    this.isLong = count > (type === "score" ? MOST_LEVELS : FIRST_OPTIONS);
    this.#count = count;
    this.#makeRow = makeRow;
    this.#arrange([], [...Array(this.isLong ? 0 : count).keys()]);
    if (!this.isLong) return;
    const follow = (/** @type {EventTarget | null} */ focus) => {
      this.#isTyping = focus instanceof Element && focus.matches("input, textarea") && this.element.contains(focus);
      changed();
    };
    this.element.addEventListener("focusin", ({ target }) => follow(target));
    this.element.addEventListener("focusout", ({ relatedTarget }) => follow(relatedTarget));
  }

  /** How many options are out of sight. */
  get folded() {
    return this.#count - this.listed.length;
  }

  /**
   * @param {number[] | null} gold
   * @param {(number[] | null | undefined)[]} others The model's weights, then any more that are worth a look.
   * @param {number[] | null} [found] Only these, in place of the usual.
   */
  show(gold, [predicted, ...others], found = null) {
    if (!this.isLong || this.#isTyping) return;
    if (found) return this.#arrange([], found);
    const likely = [
      leaders(gold, 3),
      leaders(predicted, 3, 0),
      ...others.map((its) => leaders(its, 2)),
      leaders(gold, 12),
    ];
    this.#lifted = [...new Set([...likely.flat(), ...this.#lifted])];
    this.#arrangeAsUsual();
  }

  /** List this option, wherever it is. @param {number} n */
  reveal(n) {
    if (!this.listed.includes(n)) {
      this.#lifted.push(n);
      this.#arrangeAsUsual();
    }
    return this.#row(n);
  }

  #arrangeAsUsual() {
    const top = [...new Set([...this.#leading ?? [], ...this.#lifted])];
    const rest = [...Array(this.isUnfolded ? this.#count : this.#leading ? 0 : FIRST_OPTIONS).keys()];
    this.#arrange(top, rest.filter((n) => !top.includes(n)));
  }

  /** @param {number[]} lifted @param {number[]} rest */
  #arrange(lifted, rest) {
    const layout = `${lifted};${rest}`;
    if (layout === this.#layout) return;
    [this.#layout, this.listed] = [layout, [...lifted, ...rest]];
    const elements = (/** @type {number[]} */ options) => options.map((n) => this.#row(n).element);
    const divider = lifted.length > 0 && rest.length > 0 &&
      el("p", "divider quiet small", "The others, in their order");
    fill(this.element, [...elements(lifted), divider, ...elements(rest)]);
  }

  /** @param {number} n */
  #row(n) {
    const row = this.rows.get(n) ?? this.#makeRow(n);
    this.rows.set(n, row);
    return row;
  }
}

/** The options that have these words, the closest first. @param {[name: string, description: string][]} options @param {string} text */
export function findOptions(options, text) {
  const plain = (/** @type {string} */ words) => words.toLowerCase().replaceAll("_", " ").trim();
  const typed = plain(text);
  const ranks = options.map((words) => {
    const [name, description] = words.map(plain);
    const hasAll = typed.split(/\s+/).every((word) => `${name} ${description}`.includes(word));
    return [name === typed, name.startsWith(typed), name.includes(typed), hasAll].indexOf(true);
  });
  return [...ranks.keys()].filter((n) => ranks[n] >= 0).sort((a, b) => ranks[a] - ranks[b]);
}
