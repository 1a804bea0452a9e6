/** Keeps asking for predictions, the model's state and other people's changes: one request at a time. */
import { acceptModels, changed, dataHandle, store } from "../base/store.js";
import { isStarting } from "../base/words.js";
import { call, messageOf } from "../server/api.js";
import { askForGpu } from "../server/gpu.js";
import { adopt } from "../server/outbox.js";
import { wishForAdvice } from "./advice.js";
import { acceptNews, current, isBehindAnEdit } from "./cases.js";
import { run as inTurn } from "./keys.js";
import { refresh, show, showAgain } from "./list.js";
import { acceptSize } from "./members.js";
import { acceptQueue } from "./queue.js";
import { followAdvice } from "./useful.js";

const PREDICTED_CASES = 4;
const WAIT_MS = { moved: 80, busy: 200, starting: 400, idle: 1500 };
const ABANDONED_MS = 20_000;

let [timer, isPolling, polledFor] = [0, false, ""];

const wish = () => ({
  refs: store.members.slice(store.cursor, store.cursor + PREDICTED_CASES).flat(),
  focus: store.focus,
});
const runs = () => String(store.models.map((model) => model.run));
const sightOf = (/** @type {typeof store.you} */ you) => String([you.name, you.role === "owner", you.isBlind]);
const wishKey = () => JSON.stringify([dataHandle(), runs(), wish(), store.list.listing]);

/** Poll soon if the labeler has moved on. */
export function follow() {
  if (isPolling || !store.dataset || polledFor === wishKey()) return;
  isPolling = true;
  clearTimeout(timer);
  timer = setTimeout(poll, WAIT_MS.moved);
}

async function poll() {
  const [data, run] = [dataHandle(), runs()];
  [isPolling, polledFor] = [true, wishKey()];
  let wait = WAIT_MS.idle;
  try {
    const [members, at, isQueue] = [store.members, store.cursor, store.sort === "queue" && !store.isListing];
    const growing = store.list.isGrowing && { listing: store.list.listing, split: store.split };
    const reply = await call("poll", {
      ...wish(),
      ...growing,
      learn: wishForAdvice(current()),
      isQueue,
      ...isQueue && { holding: members.slice(at), split: store.split, where: store.where },
    });
    const isOfThisList = members === store.members;
    if (reply.queue && isOfThisList) acceptQueue(reply.queue, at);
    if (sightOf(reply.you) !== sightOf(store.you)) return location.reload(); // What the page holds is not for it now.
    Object.assign(store, { you: reply.you, journal: reply.journal });
    if (data === dataHandle()) acceptNews(reply.news);
    if (members === store.members && store.dataset?.table && reply.table) {
      store.dataset.table.awaitsScan = reply.table.awaitsScan;
      if (reply.table.shape !== store.dataset.table.shape && !store.isListing && !isBehindAnEdit()) inTurn(showAgain);
    }
    if (reply.listing?.listing === store.list.listing) {
      acceptSize(reply.listing);
      store.dataset = reply.listing.dataset ?? store.dataset;
    }
    if ((reply.hasLostOrder || (growing && !reply.listing)) && members === store.members && !isBehindAnEdit()) {
      if (store.sort !== "useful") inTurn(refresh);
      else if (!store.isListing) inTurn(() => show({})); // The case on screen stays.
    }
    if (run === runs()) {
      acceptModels(reply.models);
      for (const [slot, known] of store.predictions.entries()) {
        for (const [input, prediction] of reply.predictions[slot]) if (!known.has(input)) known.set(input, prediction);
      }
    }
    Object.assign(store, { trouble: "", fetched: reply.fetched });
    askForGpu(reply.wantsGpu);
    if (isOfThisList && !reply.hasLostOrder && !isBehindAnEdit()) await followAdvice(reply.learning);
    const isLearning = reply.learning && (reply.learning.isBusy || !["ready", "failed"].includes(reply.learning.phase));
    const isWorking = reply.fetched || store.isOpening || store.list.isGrowing || store.models.some(isStarting) ||
      isLearning;
    if (isWorking) wait = WAIT_MS.starting;
    if (reply.isBusy || (store.list.isSearching && store.list.indexing === null)) wait = WAIT_MS.busy;
    if (wait === WAIT_MS.idle) adopt(ABANDONED_MS);
  } catch (error) {
    store.trouble = messageOf(error);
  }
  isPolling = false;
  timer = setTimeout(poll, wait);
  changed();
}
