/** What can be done with a finished run from anywhere on the page. */
import { acceptModels, onChange, store } from "../base/store.js";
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
  awaited = id;
}

/** The run whose slider is to be brought into view, once the model has loaded and answered. */
let awaited = "";

onChange(() => {
  if (store.tab !== "audit") awaited = "";
  if (!awaited || !isLive(awaited)) return;
  requestAnimationFrame(() => { // The tab has drawn by then.
    const panel = document.querySelector('[data-part="trust"]:not([hidden])');
    if (!panel || !awaited) return;
    panel.scrollIntoView({ block: "nearest" });
    awaited = "";
  });
});
