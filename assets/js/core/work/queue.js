/** A labeler's queue. The server says which cases come next, and whether the one on screen has gone to someone else. */
/** @import {Queue} from "messages" */
import { changed, store } from "../base/store.js";
import { call } from "../server/api.js";
import { outbox } from "../server/outbox.js";
import { current } from "./cases.js";
import { ignoreKeysFor, run as inTurn, SURPRISE_MS } from "./keys.js";
import { goTo } from "./list.js";
import { setMembers } from "./members.js";

/** The last case that the labeler was told about. */
let told = "";

/**
 * The cases up to the one on screen stay, and the server decides those after it.
 * @param {Queue} queue From position `at` on. @param {number} at
 */
export function acceptQueue({ refs, hasLost }, at) {
  const passed = store.members.slice(0, Math.max(store.cursor, at) + 1);
  const members = [...passed, ...refs.filter((ref) => !passed.includes(ref))];
  if (String(members.slice(at)) !== String(store.members.slice(at))) setMembers(members, 0, members.length);
  if (hasLost) inTurn(() => store.cursor === at && told !== members[at] ? giveUp(members[at]) : undefined);
}

/** @param {string} ref */
async function giveUp(ref) {
  const gone = `While you were away, case ${current()?.id} went to someone else`;
  const isTyping = document.activeElement?.matches("main :is(input, textarea)") ||
    document.querySelector("dialog[open]");
  const hasBegun = isTyping || outbox.waiting.some((action) => action.ref === ref);
  told = ref;
  if (hasBegun) return tell(`${gone} too. Your answers to it are kept.`);
  if (store.cursor === store.members.length - 1) return tell(`${gone}, and no other case is free for you now.`);
  ignoreKeysFor(SURPRISE_MS); // A key that was meant for the case that has gone must not land on the next.
  await goTo(store.cursor + 1);
  tell(`${gone}. This is your next case.`);
}

/** The labeler may be away, so the notice stays until their next key or click. @param {string} text */
function tell(text) {
  const shown = store.toast = { text, isBad: false };
  const dismiss = () =>
    setTimeout(() => {
      if (store.toast === shown) store.toast = null;
      changed();
    }, 4000);
  for (const event of ["keydown", "pointerdown"]) addEventListener(event, dismiss, { once: true, capture: true });
  changed();
}

addEventListener("pagehide", () => {
  if (store.sort === "queue") call("claim", { leave: true }).catch(() => {});
});
