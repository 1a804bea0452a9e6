/** The two dialogs in which a labeler types: a note, and the name of an option. */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Case} from "../core/work/cases.js" */
import { blur, button, el, fill, prose, wrappable } from "../core/base/dom.js";
import { number, optionWords } from "../core/base/words.js";
import { findOptions } from "../core/widgets/option-list.js";
import { current } from "../core/work/cases.js";
import { reviewKeys, run } from "../core/work/keys.js";
import { answer, focused, writeNote } from "../core/work/labelling.js";

const SHOWN = 12;

/** @param {Parts} parts @param {(n: number) => void} typeWeight */
export function mountPrompts(parts, typeWeight) {
  mountNote(parts["note-dialog"], parts["note-text"], parts["note-keep"]);
  mountFinder(parts["find-dialog"], parts["find-text"], parts.found, typeWeight);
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

/** @param {HTMLDialogElement} dialog @param {HTMLInputElement} box @param {HTMLElement} list @param {(n: number) => void} typeWeight */
function mountFinder(dialog, box, list, typeWeight) {
  /** Keys, since a table's options may change while the dialog is open. @type {string[]} */
  let found = [];
  let chosen = 0;

  /** @param {string} key @param {boolean} isForWeight */
  function pick(key, isForWeight = false) {
    const n = focused()?.keys.indexOf(key) ?? -1;
    if (n < 0) return draw();
    closeNow(dialog);
    run(() => isForWeight ? typeWeight(n) : answer(n));
  }

  function draw() {
    const question = focused();
    if (!question) return;
    const matches = findOptions(question.keys.map((_, n) => optionWords(question, n)), box.value);
    found = matches.slice(0, SHOWN).map((n) => question.keys[n]);
    chosen = Math.max(0, Math.min(chosen, found.length - 1));
    const choices = matches.slice(0, SHOWN).map((n, place) => {
      const [name, description] = optionWords(question, n);
      return button(
        place === chosen ? "chosen" : "",
        () => pick(question.keys[n]),
        wrappable("", name),
        prose("quiet", description),
        question.optionGuidelines[n] && prose("guidelines", question.optionGuidelines[n]),
      );
    });
    const more = matches.length > SHOWN ? `And ${number(matches.length - SHOWN)} more. ` : "";
    const advice = `${more}Enter answers with it, and Shift+Enter goes to its weight.`;
    fill(list, [...choices, el("p", "quiet small", choices.length ? advice : "No option has these words.")]);
    choices[chosen]?.scrollIntoView({ block: "nearest" });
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
    step ? draw() : pick(found[chosen], event.shiftKey);
  };
}

/** The focus would otherwise linger in the closed dialog until the next frame, and take the next key. @param {HTMLDialogElement} dialog */
function closeNow(dialog) {
  dialog.close();
  blur();
}
