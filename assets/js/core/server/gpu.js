/** On ZeroGPU a visitor's quota follows Gradio's queued events only, so the page presses a hidden button of Gradio's. */
import { toast } from "../base/store.js";
import { pageId } from "./api.js";

const AGAIN_MS = 1000;

let [pressedAt, told] = [-AGAIN_MS, ""];

Object.assign(globalThis, { kevuiPage: pageId });

/** @param {boolean | string} wanted Whether the model has work for this page, or why it was given no GPU. */
export function askForGpu(wanted) {
  if (typeof wanted === "string" && wanted !== told) toast(told = wanted, true);
  if (wanted !== true || performance.now() - pressedAt < AGAIN_MS) return;
  pressedAt = performance.now();
  document.getElementById("kevui-gpu")?.click();
}
