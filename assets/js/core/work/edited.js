/** Follows an edit that was made elsewhere: by someone else, in another tab, or from the command line. */
/** @import {Question} from "./cases.js" */
import { store, toast } from "../base/store.js";
import { optionWords } from "../base/words.js";
import { Refused } from "../server/api.js";
import { current, isBehindAnEdit } from "./cases.js";
import { ignoreKeysFor, run as inTurn, SURPRISE_MS } from "./keys.js";
import { endSplit } from "./labelling.js";
import { showAgain } from "./list.js";

const RETRY_MS = 3000;
const NOT_USED = "Keys of the last moment were not used.";

let isDue = false;

/** Call after every change. */
export function followEdits() {
  if (isDue || !isBehindAnEdit() || store.isListing || store.isEditing || store.trouble) return;
  isDue = true;
  inTurn(() =>
    catchUp().then(() => isDue = false, (error) => {
      setTimeout(() => isDue = false, RETRY_MS);
      if (error instanceof Refused) throw error;
    })
  );
}

async function catchUp() {
  if (!isBehindAnEdit()) return;
  const before = current();
  const isSameCase = await showAgain();
  const now = current();
  if (!before || (isSameCase && now?.content === before.content)) return;
  if (isSameCase && before.questions.every((old, n) => keepsKeys(old, now?.questions[n]))) {
    return toast("An edit has just changed this case. Your answers are kept.");
  }
  endSplit();
  ignoreKeysFor(SURPRISE_MS); // They were meant for what showed before.
  toast(
    isSameCase
      ? `The questions have changed, and with them what the keys mean. ${NOT_USED}`
      : `An edit has just been made, and case ${before.id} is no longer in this list. ${NOT_USED}`,
    true,
  );
}

/** It does if one option was renamed, or if some were added at the end. @param {Question} old @param {Question | undefined} now */
function keepsKeys(old, now) {
  if (old.id !== now?.id || old.type !== now.type || now.keys.length < old.keys.length) return false;
  const others = old.keys.filter((_, n) => optionWords(old, n)[0] !== optionWords(now, n)[0]);
  return others.length <= Number(now.keys.length === old.keys.length);
}
