/** Which tab shows. The buttons are Gradio's, and a tab's module is not loaded until it is first opened. */
/** @import {ListRequest} from "messages" */
import { given, keepInAddress, leaveForBack, readAddress } from "../base/address.js";
import { changed, onChange, store } from "../base/store.js";
import { run } from "./keys.js";
import { returnTo, show } from "./list.js";

export const TABS = ["review", "tokens", "train", "audit", "playground", "team"];

/** Whether this person can use a tab. The server refuses the others' requests in any case. @param {string} name */
export function isOffered(name) {
  const { role, isBlind, isTrusted } = store.you;
  if (name === "train") return role === "owner" && isTrusted;
  if (name === "team") return role === "owner";
  return !(isBlind && ["audit", "playground"].includes(name));
}

/** @param {string} name */
export function openTab(name) {
  const button = document.querySelector(`#tabs [role="tab"][data-tab-id="${CSS.escape(name)}"]`);
  if (button instanceof HTMLElement) button.click();
  store.tab = name; // So that a key pressed at once already counts from there.
  changed();
}

/** Calls `draw` after every change while the tab shows. @param {string} name @param {HTMLElement} root @param {() => void} [draw] */
export function watchTab(name, root, draw) {
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width > 0) store.tab = name;
    changed();
  }).observe(/** @type {Element} */ (root.querySelector(".screen")));
  onChange(() => store.tab === name && draw?.());
}

export function restoreTab() {
  const wanted = given.get("tab") ?? "";
  if (TABS.includes(wanted) && isOffered(wanted)) openTab(wanted);
  keepInAddress(() => ({ tab: store.tab === TABS[0] ? null : store.tab }));
  addEventListener("popstate", () => {
    const address = readAddress();
    run(async () => {
      await returnTo(address);
      openTab(TABS.find((name) => name === address.get("tab")) ?? TABS[0]);
    });
  });
}

/** List what a query finds, in Review. Back returns to the tab, split and search of now. @param {string} where @param {ListRequest} more */
export function openCases(where, more = {}) {
  run(async () => {
    leaveForBack();
    await show({ where, near: "", sort: "", ...more });
    openTab("review");
  });
}
