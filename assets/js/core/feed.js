/** Keeps asking for predictions, the model's state and other people's changes: one request at a time. */
/** @import {Model} from "./types.js" */
import { call, messageOf, pageId } from "./api.js";
import { acceptNews } from "./cases.js";
import { adopt } from "./outbox.js";
import { changed, context, store } from "./store.js";

const PREDICTED_CASES = 4;
const WAIT_MS = { moved: 80, busy: 200, starting: 400, idle: 1500 };
const ABANDONED_MS = 20_000;

let [timer, isPolling, polledFor] = [0, false, ""];

const wish = () => ({ refs: store.members.slice(store.cursor, store.cursor + PREDICTED_CASES), focus: store.focus });
const runs = () => String(store.models.map((model) => model.run));
const wishKey = () => JSON.stringify([context().data, runs(), wish()]);

/** @param {Model[]} models */
export function acceptModels(models) {
  store.predictions = models.map(({ run }, slot) =>
    run === store.models[slot].run ? store.predictions[slot] : new Map()
  );
  store.models = models;
  changed();
}

/** Poll soon if the labeler has moved on. */
export function follow() {
  if (isPolling || !store.dataset || polledFor === wishKey()) return;
  isPolling = true;
  clearTimeout(timer);
  timer = setTimeout(poll, WAIT_MS.moved);
}

async function poll() {
  const [asked, run] = [context(), runs()];
  [isPolling, polledFor] = [true, wishKey()];
  let wait = WAIT_MS.idle;
  try {
    const reply = await call("poll", { ...asked, ...wish(), viewer: pageId });
    if (asked.data === context().data) acceptNews(reply.news);
    if (run === runs()) {
      acceptModels(reply.models);
      for (const [slot, known] of store.predictions.entries()) {
        for (const [input, prediction] of reply.predictions[slot]) if (!known.has(input)) known.set(input, prediction);
      }
    }
    Object.assign(store, { trouble: "", fetched: reply.fetched });
    if (reply.fetched || store.isOpening) wait = WAIT_MS.starting;
    if (store.models.some(({ phase }) => ["finding", "downloading", "loading"].includes(phase))) {
      wait = WAIT_MS.starting;
    }
    if (reply.isBusy) wait = WAIT_MS.busy;
    if (wait === WAIT_MS.idle) adopt(ABANDONED_MS);
  } catch (error) {
    store.trouble = messageOf(error);
  }
  isPolling = false;
  timer = setTimeout(poll, wait);
  changed();
}
