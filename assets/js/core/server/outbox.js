/**
 * Actions on their way to the journal. One leaves only when the server says that it is on disk. Until then it is
 * also stored in the browser, by `unsent.js`.
 */
/** @import {Changed, Group} from "messages" */
/** @import {Unsent} from "./unsent.js" */
import { afterPaint } from "../base/dom.js";
import { changed, dataHandle, store } from "../base/store.js";
import { call, messageOf, newId } from "./api.js";
import { forget, keep, onDiscarded, stored } from "./unsent.js";

const BATCH = 100;
const RETRY_MS = 1000;

export const outbox = {
  /** @type {Unsent[]} */
  waiting: [],
  /** Why the last delivery failed. */
  error: "",
  /** False once the browser has refused to store an action, which then lives in this tab alone. */
  isStored: true,
  /** What this browser holds for people who are not signed in now. @type {Unsent[]} */
  ofOthers: [],
  /** @type {(reply: Changed) => void} */
  onDelivered: () => {},
  /** @type {(group: Group) => void} */
  onGroupKept: () => {},
};

/** @type {Promise<void> | null} */
let sending = null;
let [lastOrder, retry] = [0, 0];

/** @param {Omit<Unsent, "id" | "data" | "order" | "author">} fields */
export function post(fields) {
  lastOrder = Math.max(lastOrder + 1, Date.now());
  const action = { ...fields, data: dataHandle() ?? "", id: newId(), order: lastOrder, author: store.you.name };
  outbox.waiting.push(action);
  if (!keep(action)) outbox.isStored = false;
  changed();
  if (!outbox.error) afterPaint(flush);
  return action;
}

/** Resolves to whether everything for the open dataset is on disk. */
export async function flush() {
  clearTimeout(retry);
  const isDone = () => !outbox.waiting.some((action) => action.data === dataHandle());
  do await (sending ??= sendAll().finally(() => sending = null)); while (!isDone() && !outbox.error);
  return isDone();
}

/** Take over what a closed or reloaded tab left behind. @param {number} olderThanMs */
export function adopt(olderThanMs) {
  const known = new Set(outbox.waiting.map((action) => action.id));
  const all = stored();
  const own = all.filter(isOwn);
  outbox.ofOthers = all.filter((action) => !isOwn(action));
  // After the clock is set back, an action seems to come from the future.
  const left = own.filter((action) => !known.has(action.id) && Math.abs(Date.now() - action.order) >= olderThanMs);
  if (!left.length) return;
  outbox.waiting = [...outbox.waiting, ...left].sort((a, b) => a.order - b.order);
  lastOrder = Math.max(lastOrder, ...left.map((action) => action.order));
  flush();
}

const isOwn = (/** @type {Unsent} */ action) => action.author === store.you.name;

/** A dataset that fails does not hold up the others. */
async function sendAll() {
  /** @type {Map<string, string>} */
  const failures = new Map();
  if (outbox.isStored && !outbox.waiting.every(isOwn)) {
    outbox.waiting = outbox.waiting.filter(isOwn);
    outbox.ofOthers = stored().filter((action) => !isOwn(action));
  }
  for (let next; (next = outbox.waiting.find((action) => !failures.has(action.data)));) {
    const { data } = next;
    const own = outbox.waiting.filter((action) => action.data === data);
    const lastGroup = own[BATCH - 1]?.group; // A group is one action, so it travels whole.
    const actions = own.filter((action, n) => n < BATCH || (lastGroup && action.group === lastGroup));
    try {
      const reply = await call("act", { data, actions });
      outbox.waiting = outbox.waiting.filter((action) => !actions.includes(action));
      actions.forEach(forget);
      if (data === dataHandle()) outbox.onDelivered(reply);
      reply.groups.forEach(outbox.onGroupKept);
    } catch (error) {
      failures.set(data, messageOf(error));
    }
    changed();
  }
  outbox.error = failures.get(dataHandle() ?? "") ?? "";
  if (failures.size) retry = setTimeout(flush, RETRY_MS);
  changed();
}

onDiscarded((ids) => {
  const isLeft = (/** @type {Unsent} */ action) => !ids.includes(action.id);
  Object.assign(outbox, { waiting: outbox.waiting.filter(isLeft), ofOthers: outbox.ofOthers.filter(isLeft) });
  flush();
});

addEventListener("beforeunload", (event) => {
  if (outbox.waiting.length && !outbox.isStored) event.preventDefault();
});
