/** A table's options can change under a labeler. A key that was meant for the old ones must not answer with the new. */
/** @import {Question} from "../core/work/cases.js" */
import { dataHandle, onChange, store, toast } from "../core/base/store.js";
import { FIRST_OPTIONS } from "../core/widgets/option-list.js";
import { current } from "../core/work/cases.js";
import { ignoreKeysFor, SURPRISE_MS } from "../core/work/keys.js";
import { endSplit } from "../core/work/labelling.js";

export function guardKeys() {
  const scope = () => `${dataHandle()} ${store.listedEdits}`; // `edited.js` sees to what an edit changes.
  let last = { data: scope(), questions: /** @type {Question[]} */ ([]) };
  onChange(() => {
    const questions = current()?.questions;
    if (!questions?.[0]?.isColumn) return;
    const hasShifted = last.data === scope() && !last.questions.every((old, n) => keepsKeys(old, questions[n]));
    last = { data: scope(), questions };
    if (!hasShifted) return;
    endSplit();
    if (document.querySelector("dialog.setup[open]")) return; // It is their own change.
    ignoreKeysFor(SURPRISE_MS);
    toast("The questions have changed, and with them what the keys mean. Keys of the last moment were not used.", true);
  });
}

/** Options that are added at the end change no key. @param {Question} old @param {Question | undefined} now */
function keepsKeys(old, now) {
  const isSame = old.id === now?.id && old.type === now.type;
  return isSame && old.keys.slice(0, FIRST_OPTIONS).every((key, n) => key === now.keys[n]);
}
