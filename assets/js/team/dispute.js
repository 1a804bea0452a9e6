/** One decision with every answer or correction side by side. The owner takes one, or the vote shares. */
/** @import {Case, Question} from "../core/types.js" */
import { button, el, prose } from "../core/dom.js";
import { choose } from "../core/labelling.js";
import { openCases } from "../core/tabs.js";
import { goldWords, optionWords, short, term } from "../core/words.js";
import { stateElement } from "../review/state-view.js";

const ROWS = 12;

/** @param {Case} shown @param {string} id */
export function disputeElement(shown, id) {
  const question = shown.questions.find((its) => its.id === id);
  if (!question) return null;
  const sides = sidesOf(question);
  const options = [...question.keys.keys()].filter((n) =>
    question.keys.length <= ROWS || sides.some(([, p]) => p[n] > 0)
  );
  const outcome = Object.assign(el("p", "notice good"), { hidden: true, role: "status" });

  /** @param {string} name @param {number[]} gold */
  function take(name, gold) {
    if (!question) return;
    const entry = choose(question, gold, shown.ref);
    Object.assign(question, { gold, rivals: [], heads: entry?.kind === "correction" ? [entry.id] : question.heads });
    Object.assign(outcome, { hidden: false, textContent: `Took ${name}: ${goldWords(question, gold)}.` });
    element.classList.add("ruled");
  }

  const weight = (/** @type {number} */ p) => p === 1 ? "●" : p ? short(p) : "";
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
    el(
      "tr",
      "",
      el("td"),
      ...sides.map(([name, p]) =>
        el("td", "", Object.assign(button("chip", () => take(name, p), "take"), { ariaLabel: `Take ${name}` }))
      ),
    ),
  ];
  const element = el(
    "article",
    "wide panel dispute",
    el(
      "div",
      "",
      el(
        "div",
        "row",
        button("plain link", () => openCases(term("id", shown.id)), prose("", shown.id)),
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
      outcome,
    ),
  );
  return element;
}

/** @param {Question} question @returns {[name: string, weights: number[]][]} */
function sidesOf({ answers, rivals, gold, keys }) {
  const given = answers.flatMap(([who, p]) => p ? [/** @type {[string, number[]]} */ ([who, p])] : []);
  const shares = keys.map((_, n) => given.reduce((sum, [, p]) => sum + p[n], 0) / given.length);
  /** @type {[string, number[] | null][]} */
  const sides = [
    ...rivals.map(({ author, gold }) => /** @type {[string, number[] | null]} */ ([`${author}'s correction`, gold])),
    ...given,
    ["vote shares", given.length > 1 ? shares : null],
    ["the gold", gold],
  ];
  return sides.flatMap(([name, p]) => p ? [[name, p]] : []);
}
