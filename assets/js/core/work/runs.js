/** What can be done with a finished run from anywhere on the page. */
import { acceptModels, store } from "../base/store.js";
import { call } from "../server/api.js";
import { openTab } from "./tabs.js";

/** @param {string} id */
export const isLive = (id) =>
  store.models[0].name === `run:${id}` && !["failed", "cancelled"].includes(store.models[0].phase);

/** @param {string} id */
export async function makeLive(id) {
  if (!isLive(id)) acceptModels(await call("model", { slot: 0, name: `run:${id}` }));
}

/** The slider is on the Audit tab, and is the live model's. @param {string} id */
export async function openThreshold(id) {
  await makeLive(id);
  openTab("audit");
}
