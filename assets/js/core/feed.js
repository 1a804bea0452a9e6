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
const wishKey = () => JSON.stringify([context().data, store.model.run, wish()]);

/** @param {Model} model */
export function acceptModel(model) {
  if (model.run !== store.model.run) store.predictions = new Map();
  store.model = model;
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
  const [asked, run] = [context(), store.model.run];
  [isPolling, polledFor] = [true, wishKey()];
  let wait = WAIT_MS.idle;
  try {
    const reply = await call("poll", { ...asked, ...wish(), viewer: pageId });
    if (asked.data === context().data) acceptNews(reply.news);
    if (run === store.model.run) {
      acceptModel(reply.model);
      for (const [input, prediction] of reply.predictions) {
        if (!store.predictions.has(input)) store.predictions.set(input, prediction);
      }
    }
    Object.assign(store, { trouble: "", fetched: reply.fetched });
    if (reply.fetched || store.isOpening) wait = WAIT_MS.starting;
    if (["finding", "downloading", "loading"].includes(reply.model.phase)) wait = WAIT_MS.starting;
    if (reply.model.phase === "ready" && reply.isBusy) wait = WAIT_MS.busy;
    if (wait === WAIT_MS.idle) adopt(ABANDONED_MS);
  } catch (error) {
    store.trouble = messageOf(error);
  }
  isPolling = false;
  timer = setTimeout(poll, wait);
  changed();
}
