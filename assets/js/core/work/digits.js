/** Which option a digit means. That is settled when a case comes on screen, and holds until it leaves. */
/** @import {Case, Question} from "./cases.js" */
import { dataHandle } from "../base/store.js";
import { hintFor } from "./advice.js";

const DIGITS = 9;
const RECENT = 3;

/** @typedef {{keys: string[], options: number[], since: number}} Dealt `options` are places in `keys`. */

let onScreen = { data: dataHandle(), ref: "", id: "", dealt: /** @type {Map<string, Dealt | null>} */ (new Map()) };
/** @type {(typeof onScreen)[]} */
let recent = [];

/**
 * The options that the digits stand for, if those are not simply the first nine. One that has gone is -1.
 * @param {Case} shown @param {Question} question
 */
export function digitsOf(shown, question) {
  const dealt = dealtFor(shown, question);
  if (!dealt) return null;
  const isRenamed = (/** @type {number} */ n) =>
    dealt.keys.length === question.keys.length && !dealt.keys.includes(question.keys[n]);
  return dealt.options.map((n) => isRenamed(n) ? n : question.keys.indexOf(dealt.keys[n]));
}

/** Whether a digit that was pressed at this time was pressed before its meaning showed. @param {Case} shown @param {Question} question @param {number} time */
export const wasUnknownAt = (shown, question, time) => time < (dealtFor(shown, question)?.since ?? 0);

/** @param {Case} shown @param {Question} question */
function dealtFor({ ref, id }, question) {
  // An edit can change a case's ref or its id while it stays on screen.
  const isSame = (/** @type {typeof onScreen} */ its) =>
    its.data === dataHandle() && (its.ref === ref || its.id === id);
  let { dealt } = onScreen;
  if (!isSame(onScreen)) {
    recent = [...recent, onScreen].slice(-RECENT);
    // Whoever goes back to mend a slip expects the digits as they were, though a hint may have come since.
    dealt = new Map([...recent.findLast(isSame)?.dealt ?? []].filter(([, its]) => !its));
  }
  onScreen = { data: dataHandle(), ref, id, dealt };
  if (!dealt.has(question.id)) {
    const hint = question.type === "choice" && question.keys.length > DIGITS && hintFor(ref, question);
    const options = hint && [...hint.keys()].sort((a, b) => hint[b] - hint[a]).slice(0, DIGITS);
    dealt.set(question.id, options ? { keys: question.keys, options, since: performance.now() } : null);
  }
  return /** @type {Dealt | null} */ (dealt.get(question.id));
}
