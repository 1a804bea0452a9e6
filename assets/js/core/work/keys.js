/** The keyboard. Commands run strictly in order: while one waits for the server, later keys wait for it. */
import { blur } from "../base/dom.js";
import { store, toast } from "../base/store.js";
import { messageOf, Refused } from "../server/api.js";
import { current } from "./cases.js";
import { digitsOf, wasUnknownAt } from "./digits.js";
import * as label from "./labelling.js";
import { focusOn, goTo, refresh } from "./list.js";

/** @typedef {() => unknown} Command */

export const KEY_HELP = [
  [
    "1–9",
    "Answer with the option beside that digit, and go to the next question. Choosing gold's top option confirms it",
  ],
  ["Y  N", "The same, for a yes-or-no question"],
  ["Shift + digit", "Build an even split"],
  ["H", "Harden: give gold's top option all the weight"],
  ["A", "Take the model's distribution"],
  [".", "Find an option by typing. There, Enter answers with it, and Shift+Enter goes to its weight"],
  ["M", "Many at once: list the nearest unlabelled cases, strike the strays, and answer the rest"],
  ["L", "List the cases that are most like this one"],
  ["S", "Fill the rest with a model's answers, or go to the spot check for that"],
  ["↑  ↓", "Previous or next question"],
  ["←  →", "Previous or next case"],
  ["Enter", "Mark the case reviewed, and go to the next"],
  ["F  C", "Flag; write a note"],
  ["U  Shift+U", "Undo; redo"],
  ["Q  X", "Edit the question; replace text in the case, move it or drop it"],
  ["E", "Unfold the whole state"],
  ["G", "Unfold or fold long guidelines"],
  ["Space  Shift+Space", "Scroll the state"],
  ["Ctrl+S", "Write the corrections to the file"],
  ["/  R", "Search; refresh the list"],
  ["T", "Go to the next tab"],
  ["[  ]", "On the Tokens tab: point at the previous or next token"],
  ["?", "Show these keys"],
];

/** Keys that move may repeat, and work wherever a case shows. @type {Record<string, Command>} */
const MOVES = {
  ArrowUp: () => focusOn(store.focus - 1),
  ArrowDown: () => focusOn(store.focus + 1),
  ArrowLeft: () => goTo(store.cursor - 1),
  ArrowRight: () => goTo(store.cursor + 1),
};

/** The Review tab adds the keys that need its elements. @type {Record<string, Command>} */
export const reviewKeys = {
  y: () => label.answerNoul(true),
  n: () => label.answerNoul(false),
  h: label.harden,
  a: label.takeModel,
  f: label.toggleFlag,
  u: () => label.undo(),
  U: () => label.undo({ redo: true }),
  r: refresh,
  Enter: label.reviewAndGoOn,
};

/** @type {Record<string, Command>} */
export const pageKeys = {};

export const screen = { isReviewing: () => false };

/** Keys that put the focus in a text box. */
const typingKeys = () => ["c", "/", ".", ...store.you.role === "owner" ? ["q", "x"] : []];

/** @type {Command[]} */
const queue = [];
let isWaiting = false;
/** What was typed for a text box that is still waiting its turn to open. @type {string | null} */
let typedAhead = null;
/** After a move has failed, answers would land on a case that they were not meant for. */
let isStalled = false;
let ignoredUntil = 0;

/** How long it takes to notice that the screen has changed unasked. */
export const SURPRISE_MS = 1000;

/** Keys that are still waiting their turn are dropped too. @param {number} ms */
export function ignoreKeysFor(ms) {
  ignoredUntil = performance.now() + ms;
}

/** @param {Command} command */
export function run(command) {
  queue.push(command);
  drain();
}

/** Run something that later keys need not wait for. @param {Command} command */
export async function runAside(command) {
  try {
    await command();
  } catch (error) {
    toast(messageOf(error), true);
  }
}

function drain() {
  while (!isWaiting && queue.length) {
    const result = queue.shift()?.();
    if (!(result instanceof Promise)) continue;
    isWaiting = true;
    result.catch((error) => {
      const dropped = queue.splice(0).length; // They were meant for a screen that never came.
      typedAhead = null;
      isStalled = !(error instanceof Refused);
      if (isStalled) sayStalled();
      else toast(messageOf(error) + (dropped ? " The keys typed after that were not used." : ""), true);
    }).finally(() => {
      isWaiting = false;
      drain();
    });
  }
}

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const name = nameOf(event);
  if ((event.ctrlKey || event.metaKey) && !event.altKey && name === "s") {
    event.preventDefault();
    if (document.activeElement?.matches("input.weight")) blur(); // A weight being typed is saved too.
    if (!event.repeat) run(() => void runAside(label.save));
    return;
  }
  if (
    name === "Escape" && document.activeElement?.matches("main :is(textarea, input, select):not(dialog *, .review *)")
  ) blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || isForAnother(event)) return;
  if (typedAhead !== null) {
    event.preventDefault();
    typedAhead = event.key === "Backspace"
      ? typedAhead.slice(0, -1)
      : typedAhead + ([...event.key].length === 1 ? event.key : "");
    return;
  }
  const command = (["review", "tokens"].includes(store.tab) ? MOVES[name] : null) ??
    (screen.isReviewing() ? reviewCommand(event, name) : null) ?? pageKeys[name];
  if (!command) return;
  event.preventDefault();
  if (event.repeat && (!(name in MOVES || /[ [\]]$/.test(name)) || isWaiting)) return;
  const pressedAt = performance.now();
  if (pressedAt < ignoredUntil) return;
  if (isStalled && !(name in MOVES)) return sayStalled();
  isStalled = false;
  const isSplitting = event.shiftKey && digitOf(event) !== null;
  const opensBox = typingKeys().includes(name) && command === reviewKeys[name];
  if (opensBox) typedAhead = "";
  run(() => {
    if (pressedAt < ignoredUntil && !opensBox) return;
    if (!isSplitting) label.endSplit();
    const result = command();
    if (opensBox) handOverTyping();
    return result;
  });
}

function handOverTyping() {
  const box = document.activeElement;
  if (typedAhead && (box instanceof HTMLInputElement || box instanceof HTMLTextAreaElement)) {
    box.setRangeText(typedAhead, box.selectionStart ?? 0, box.selectionEnd ?? 0, "end");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  typedAhead = null;
}

function sayStalled() {
  toast("The screen could not move on without the server, so keys are paused. Press an arrow key to go on.", true);
}

/** @param {KeyboardEvent} event @param {string} name @returns {Command | undefined} */
function reviewCommand(event, name) {
  const digit = digitOf(event);
  // Some layouts type `/` as Shift+7. That is a search, unless there is a seventh option to mean.
  if (digit === null || (name === "/" && digit > (label.focused()?.keys.length ?? 0))) return reviewKeys[name];
  const pressedAt = performance.now();
  return () => useDigit(digit, event.shiftKey ? label.addToSplit : label.answer, pressedAt);
}

/** @param {number} digit @param {(n: number) => void} deed @param {number} pressedAt */
function useDigit(digit, deed, pressedAt) {
  const [shown, question] = [current(), label.focused()];
  if (!shown || !question) return;
  if (wasUnknownAt(shown, question, pressedAt)) {
    ignoreKeysFor(0);
    return toast(
      "Digits follow the probe here, so the keys that were typed before this case showed were not used.",
      true,
    );
  }
  const n = digitsOf(shown, question)?.[digit - 1] ?? digit - 1;
  if (n >= 0) deed(n);
}

/** @param {KeyboardEvent} event */
export function digitOf(event) {
  const match = /^(Digit|Numpad)([1-9])$/.exec(event.code);
  return match && (match[1] === "Digit" || event.key === match[2]) ? Number(match[2]) : null;
}

/** A letter is named by its label if that is Latin, else by its place. Caps Lock changes nothing. @param {KeyboardEvent} event */
export function nameOf({ key = "", code, shiftKey }) {
  if (key === " ") return shiftKey ? "Shift+ " : " ";
  const letter = /^[a-z]$/i.test(key) ? key : /^\p{L}$/u.test(key) && /^Key([A-Z])$/.exec(code)?.[1];
  if (!letter) return key;
  return shiftKey && letter.toUpperCase() === "U" ? "U" : letter.toLowerCase();
}

/** @param {KeyboardEvent} event */
function isForAnother({ target, key }) {
  if (!(target instanceof HTMLElement)) return false;
  if (target.closest("input, textarea, select, [contenteditable], dialog") || document.querySelector("dialog[open]")) {
    return true;
  }
  const isPressable = target.closest("button, a, summary") !== null;
  return isPressable && (key === "Enter" || key === " " || (target.role === "tab" && key in MOVES));
}
