/** The two dialogs in which a labeler types: a note, and the name of an option. */
/** @import {Case} from "../core/types.js" */
import { current } from "../core/cases.js";
import { blur, button, el, fill, prose } from "../core/dom.js";
import { reviewKeys, run } from "../core/keys.js";
import { answer, focused, writeNote } from "../core/labelling.js";
import { optionWords } from "../core/words.js";

const SHOWN = 12;

/** @param {import("./index.js").Parts} parts */
export function mountPrompts(parts) {
  mountNote(parts["note-dialog"], parts["note-text"], parts["note-keep"]);
  mountFinder(parts["find-dialog"], parts["find-text"], parts.found);
  parts.note.onclick = () => run(reviewKeys.c);
}

/** Closing the dialog keeps the draft until another case gets a note. @param {HTMLDialogElement} dialog @param {HTMLInputElement} box @param {HTMLElement} keep */
function mountNote(dialog, box, keep) {
  /** @type {Case | undefined} */
  let about;
  reviewKeys.c = () => {
    if (about?.ref !== current()?.ref) box.value = "";
    about = current();
    if (about) dialog.showModal();
  };
  keep.onclick = () => {
    if (about && box.value.trim()) writeNote(box.value.trim(), about);
    box.value = "";
    closeNow(dialog);
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    keep.click();
  };
}

/** @param {HTMLDialogElement} dialog @param {HTMLInputElement} box @param {HTMLElement} list */
function mountFinder(dialog, box, list) {
  /** @type {number[]} */
  let found = [];
  let chosen = 0;

  /** @param {number | undefined} n */
  function pick(n) {
    if (n === undefined) return;
    closeNow(dialog);
    run(() => answer(n));
  }

  function draw() {
    const question = focused();
    if (!question) return;
    const typed = box.value.trim().toLowerCase();
    const rank = (/** @type {number} */ n) => {
      const [name, description] = optionWords(question, n).map((text) => text.toLowerCase());
      const hasAll = typed.split(/\s+/).every((word) => `${name} ${description}`.includes(word));
      return [name === typed, name.startsWith(typed), name.includes(typed), hasAll].indexOf(true);
    };
    const ranked = question.keys.map((_, n) => [rank(n), n]).filter(([place]) => place >= 0);
    found = ranked.sort((a, b) => a[0] - b[0]).slice(0, SHOWN).map(([, n]) => n);
    chosen = Math.max(0, Math.min(chosen, found.length - 1));
    const choices = found.map((n, place) => {
      const [name, description] = optionWords(question, n);
      return button(place === chosen ? "chosen" : "", () => pick(n), prose("", name), prose("quiet", description));
    });
    fill(list, choices.length ? choices : [el("p", "quiet", "No option has these words.")]);
  }

  reviewKeys["."] = () => {
    [box.value, chosen] = ["", 0];
    draw();
    if (focused()) dialog.showModal();
  };
  box.oninput = () => {
    chosen = 0;
    draw();
  };
  box.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    chosen += step;
    step ? draw() : pick(found[chosen]);
  };
}

/** The focus would otherwise linger in the closed dialog until the next frame, and take the next key. @param {HTMLDialogElement} dialog */
function closeNow(dialog) {
  dialog.close();
  blur();
}
