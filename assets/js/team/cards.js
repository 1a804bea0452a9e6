/** The decisions to adjudicate. A card keeps its place until the page is turned, and always shows the latest answers. */
/** @import {Card} from "messages" */
/** @import {Question} from "../core/work/cases.js" */
/** @import {Outcome} from "./dispute.js" */
import { keyed } from "../core/base/weights.js";
import { goldWords } from "../core/base/words.js";
import { call, messageOf } from "../core/server/api.js";
import { acceptChange } from "../core/work/cases.js";
import { disputeElement } from "./dispute.js";

const CHANGED = { text: "This has changed since you first saw it.", tone: "" };
const NOT_RULED = { text: "Nothing was ruled, because this had just changed. Look at it again.", tone: "bad" };

const keyOf = (/** @type {Card} */ card) => JSON.stringify([card.case.ref, card.question]);

export class Cards {
  /** @type {Map<string, {card: Card, element: HTMLElement, asOf: number}>} */
  #shown = new Map();
  #box;
  #onRuled;

  /** @param {HTMLElement} box @param {() => void} onRuled */
  constructor(box, onRuled) {
    this.#box = box;
    this.#onRuled = onRuled;
  }

  /** @returns {[ref: string, question: string][]} */
  get decisions() {
    return [...this.#shown.keys()].map((key) => JSON.parse(key));
  }

  get waiting() {
    return [...this.#shown.values()].filter(({ card }) => card.isWaiting).length;
  }

  clear() {
    this.#shown.clear();
    this.#box.replaceChildren();
  }

  /** @param {Card[]} cards @param {number} asOf When they were asked for. A ruling since then is newer. */
  show(cards, asOf) {
    const keys = new Set(cards.map(keyOf));
    for (const [key, { element }] of this.#shown) {
      if (!keys.has(key) && this.#shown.delete(key)) element.remove();
    }
    for (const card of cards) {
      const old = this.#shown.get(keyOf(card));
      const isSame = old && old.card.mark === card.mark && old.card.isWaiting === card.isWaiting;
      if (!old || (!isSame && old.asOf < asOf)) this.#draw(card, old && CHANGED);
    }
  }

  /** @param {Card} card @param {Outcome} [outcome] */
  #draw(card, outcome) {
    const old = this.#shown.get(keyOf(card));
    const element = disputeElement(card, outcome, (...choice) => this.#rule(card, ...choice));
    old ? old.element.replaceWith(element) : this.#box.append(element);
    this.#shown.set(keyOf(card), { card, element, asOf: Date.now() });
  }

  /** @param {Card} card @param {Question} question @param {string} name @param {number[]} weights */
  async #rule(card, question, name, weights) {
    const redraw = (/** @type {Card} */ now, /** @type {Outcome} */ outcome) =>
      this.#shown.has(keyOf(card)) && this.#draw(now, outcome);
    const gold = keyed(question.keys, weights);
    try {
      const reply = await call("rule", {
        ref: card.case.ref,
        question: question.id,
        mark: card.mark,
        gold,
      });
      acceptChange(reply);
      const took = { text: `Took ${name}: ${goldWords(question, weights)}.`, tone: "good" };
      redraw(reply.cards[0] ?? card, reply.isMade ? took : NOT_RULED);
      this.#onRuled();
    } catch (error) {
      redraw(card, { text: `This ruling may not be kept. ${messageOf(error)}`, tone: "bad" });
    }
  }
}
