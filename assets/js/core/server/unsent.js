/**
 * The browser's store of actions that the server has not confirmed, with buttons to download or discard them.
 * Each has a key of its own, so that two tabs cannot overwrite each other's. The sign-in page uses this too.
 */
/** @import {Action} from "messages" */
import { button } from "../base/dom.js";
import { ifPossible } from "../base/storage.js";
import { plural } from "../base/words.js";

/** @typedef {Action & {data: string, order: number, author: string, case?: string, split?: string}} Unsent */

const PREFIX = "kevui.outbox.";
const DISCARDED = "kevui.discarded";

/** Returns whether the browser has stored it. @param {Unsent} action */
export const keep = (action) =>
  ifPossible(() => {
    localStorage.setItem(PREFIX + action.id, JSON.stringify(action));
    return true;
  }) ?? false;

/** @param {Unsent} action */
export const forget = (action) => ifPossible(() => localStorage.removeItem(PREFIX + action.id));

/** Oldest first. One that is damaged does not hide the others. @returns {Unsent[]} */
export function stored() {
  const own = (ifPossible(() => Object.entries(localStorage)) ?? []).filter(([key]) => key.startsWith(PREFIX));
  const actions = own.map(([, text]) => ifPossible(() => JSON.parse(text)));
  return actions.filter((action) => action?.id).sort((a, b) => a.order - b.order);
}

/** One for each author and dataset, since a file is imported into one dataset. @param {Unsent[]} actions */
export function bundles(actions) {
  const nameOf = (/** @type {Unsent} */ { data, author }) => `${data} ${author}`;
  return [...new Set(actions.map(nameOf))].map((name) => actions.filter((action) => nameOf(action) === name));
}

/** The buttons for one bundle. @param {Unsent[]} actions */
export const waysOut = (actions) => [
  button("chip", () => download(actions), "Download"),
  button("chip", () => discard(actions), "Discard"),
];

/** Every tab is told, this one too. Otherwise another tab would still send the actions. @param {(ids: string[]) => void} listener */
export function onDiscarded(listener) {
  new BroadcastChannel(DISCARDED).onmessage = ({ data }) => listener(data);
}

/** @param {Unsent[]} actions */
function discard(actions) {
  if (!confirm(`Discard ${plural(actions.length, "action")} by ${actions[0].author}? This cannot be undone.`)) return;
  actions.forEach(forget);
  new BroadcastChannel(DISCARDED).postMessage(actions.map(({ id }) => id));
}

/** @param {Unsent[]} actions */
function download(actions) {
  const href = URL.createObjectURL(new Blob(actions.map(lineOf), { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: `answers-${actions[0].author}.jsonl` }).click();
}

/**
 * The last choice on each decision is a line for `kevui answers`. All else follows a `#`, which that command skips.
 * @param {Unsent} action @param {number} position @param {Unsent[]} actions
 */
function lineOf(action, position, actions) {
  const { kind, ref, split, question, gold, author, note, flagged } = action;
  const id = action.case ?? ref.slice(ref.indexOf("/") + 1);
  const answer = gold && Object.fromEntries(gold.filter(([, weight]) => weight));
  const line = JSON.stringify({ case: id, split, question, labeler: author, answer, kind, note, flagged });
  const isAmended = actions.slice(position + 1).some((its) => its.gold && its.ref === ref && its.question === question);
  return answer && !isAmended ? `${line}\n` : `# ${line}\n`;
}
