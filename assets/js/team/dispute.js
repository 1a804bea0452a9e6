/** One decision with every answer or correction side by side. The owner takes one, or the vote shares. */
/** @import {Card} from "messages" */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, prose } from "../core/base/dom.js";
import { optionWords, short, term } from "../core/base/words.js";
import { openCases } from "../core/work/tabs.js";
import { stateElement } from "../review/state-view.js";

/** @typedef {{text: string, tone: string}} Outcome */

const ROWS = 12;

/**
 * @param {Card} card @param {Outcome | undefined} outcome
 * @param {(question: Question, name: string, gold: number[]) => void} take
 */
export function disputeElement(card, outcome, take) {
  const shown = card.case;
  const question = /** @type {Question} */ (shown.questions.find((its) => its.id === card.question));
  const sides = sidesOf(question);
  const options = [...question.keys.keys()].filter((n) =>
    question.keys.length <= ROWS || sides.some(([, p]) => p[n] > 0)
  );
  const weight = (/** @type {number} */ p) => p === 1 ? "●" : p ? short(p) : "";
  const taker = (/** @type {[string, number[]]} */ [name, p]) =>
    Object.assign(button("chip", () => take(question, name, p), "take"), { ariaLabel: `Take ${name}` });
  const rows = [
    el("tr", "", el("td"), ...sides.map(([name]) => el("th", "", prose("", name)))),
    ...options.map((n) =>
      el(
        "tr",
        "",
        el("td", "", prose("", optionWords(question, n)[0])),
        ...sides.map(([, p]) => el("td", "", weight(p[n]))),
      )
    ),
    el("tr", "", el("td"), ...sides.map((side) => el("td", "", taker(side)))),
  ];
  const open = () => openCases(`${term("case.ref", shown.ref)} ${term("question", question.id)}`);
  return el(
    "article",
    card.isWaiting ? "wide panel dispute" : "wide panel dispute ruled",
    el(
      "div",
      "",
      el(
        "div",
        "row",
        button("plain link", open, prose("", shown.id)),
        question.rivals.length > 0 && el("span", "badge bad", "conflict"),
      ),
      Object.assign(el("div", "stated", stateElement(shown.state, null)), { tabIndex: 0 }),
    ),
    el(
      "div",
      "",
      el("b", "", prose("", question.text)),
      question.reason && el("p", "quiet small", question.reason),
      Object.assign(el("div", "sheet", el("table", "", ...rows)), { tabIndex: 0 }),
      outcome && Object.assign(el("p", `notice ${outcome.tone}`, outcome.text), { role: "status" }),
    ),
  );
}

/** People are in the order of their names, on every card. @param {Question} question @returns {[name: string, weights: number[]][]} */
function sidesOf({ answers, rivals, gold, keys }) {
  /** @param {[string, number[] | null][]} sides @returns {[string, number[]][]} */
  const known = (sides) => sides.flatMap(([name, p]) => p ? [[name, p]] : []);
  const byName = (/** @type {[string, number[]][]} */ sides) => sides.sort(([a], [b]) => a.localeCompare(b));
  const given = byName(known(answers));
  const shares = keys.map((_, n) => given.reduce((sum, [, p]) => sum + p[n], 0) / given.length);
  return [
    ...byName(known(rivals.map(({ author, gold }) => [`${author}'s correction`, gold]))),
    ...given,
    ...known([["vote shares", given.length > 1 ? shares : null], ["the gold", gold]]),
  ];
}
