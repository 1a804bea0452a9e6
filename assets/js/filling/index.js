/** Fill, from Review: a button that follows the spot check, its key, and the step from one round to the next. */
import { button, el, setText } from "../core/base/dom.js";
import { onChange, store, toast } from "../core/base/store.js";
import { number } from "../core/base/words.js";
import { ignoreKeysFor, reviewKeys, run, runAside, screen, SURPRISE_MS } from "../core/work/keys.js";
import { advance, currentCheck, goToItsCases, isAmongItsCases, work } from "./check.js";
import { FillDialog } from "./dialog.js";

/** @param {HTMLElement} root */
export function mountFilling(root) {
  const [dialog, words] = [new FillDialog(), el("span")];
  const opener = button("plain small fill-button", () => run(() => dialog.open()), el("kbd", "", "S"), " ", words);
  Object.assign(opener, { hidden: true, ariaHasPopup: "dialog" });
  const slot = root.querySelector('[data-slot="fill"]');
  slot?.append(opener);
  slot?.closest("main")?.append(dialog.element);
  let awaited = 0;

  reviewKeys.s = () => {
    if (store.you.role !== "owner") return;
    const isAtTheEnd = store.cursor === store.members.length - 1; // Some were passed over, then.
    return currentCheck()?.awaited && (!isAmongItsCases() || isAtTheEnd) ? goToItsCases() : dialog.open();
  };

  /** @param {string} check @param {number} accuracy */
  async function nextRound(check, accuracy) {
    const report = await advance({ check, accuracy });
    if (!isAmongItsCases() || !screen.isReviewing() || document.querySelector("dialog[open]")) return;
    if (!report.awaited) return dialog.open(report);
    ignoreKeysFor(SURPRISE_MS);
    run(goToItsCases);
    toast(report.sentence);
  }

  onChange(() => {
    const check = currentCheck();
    opener.hidden = store.you.role !== "owner" || !(check || store.learning);
    const state = check?.awaited ? `${number(check.awaited)} to answer` : "see the verdict";
    setText(words, work.isBusy ? "spot check: working…" : check ? `spot check: ${state}` : "fill the rest…");
    const isRoundOver = awaited > 0 && check?.awaited === 0;
    awaited = check?.awaited ?? 0;
    if (isRoundOver && isAmongItsCases() && !work.isBusy) runAside(() => nextRound(check.id, check.accuracy));
  });
}
