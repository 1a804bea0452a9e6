/** What an edit would do: how much, some examples with their differences marked, and what to know first. */
/** @import {EditExample, EditPreview} from "messages" */
import { differences } from "../base/difference.js";
import { el, fill, prose } from "../base/dom.js";
import { plural, withQuotes } from "../base/words.js";

/** @param {EditPreview} preview */
export function previewOf({ told, cases, decisions, examples, notes }) {
  const hasCount = told.includes(` ${plural(cases, "case")}`);
  const counts = `${hasCount ? "" : `${plural(cases, "case")}, `}${plural(decisions, "decision")}`;
  return [
    el("p", "", prose("", withQuotes(told)), " ", el("b", "", counts)),
    ...notes.map((note) => el("p", "notice", withQuotes(note))),
    examples.length > 0 && el("table", "", ...examples.map(example)),
  ];
}

/** @param {EditExample} example */
function example([about, text, ...sides]) {
  const cell = el("td", "", text && el("div", "quiet", prose("", text)), ...markedChange(...sides));
  return el("tr", "", el("th", "", prose("", about)), cell);
}

/** The old text and the new, with the words in which they differ marked. @param {string[]} sides */
export function markedChange(...sides) {
  const [old, now] = sides.map((side) => side.match(/[\p{L}\p{N}\p{M}_]+|./gsu) ?? []);
  const [gone, come] = differences(old, now);
  return [marked("del", old, gone), old.length > 0 && now.length > 0 && " → ", marked("ins", now, come)];
}

/** @param {"del" | "ins"} tag @param {string[]} words @param {boolean[]} isOwn For each word. */
function marked(tag, words, isOwn) {
  const side = prose("", "");
  /** @type {string[]} */
  const runs = [];
  for (const [n, word] of words.entries()) {
    n && isOwn[n] === isOwn[n - 1] ? runs[runs.length - 1] += word : runs.push(word);
  }
  fill(side, runs.map((run, n) => isOwn[0] === (n % 2 === 0) ? el(tag, "", run) : run));
  return side;
}
