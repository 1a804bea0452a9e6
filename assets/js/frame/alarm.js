/** The red bar about work that is not kept. Unlike the status line, it is never cut short. */
/** @import {Unsent} from "../core/server/unsent.js" */
import { button, el, fill, setText, whenChanged } from "../core/base/dom.js";
import { dataHandle, store } from "../core/base/store.js";
import { SIGNED_OUT } from "../core/server/api.js";
import { waysOut } from "../core/server/unsent.js";

/** @typedef {{text: string, actions?: Unsent[], dismiss?: () => void}} Alarm */

const page = document.documentElement;
const [message, buttons] = [el("b"), el("span", "row")];
const bar = Object.assign(el("div", "alarm row", message, buttons), { role: "alert", hidden: true });
const redraw = whenChanged();

bar.dataset.part = "alarm";
new ResizeObserver(() => page.style.setProperty("--alarm", `${bar.offsetHeight}px`)).observe(bar);

/** @param {HTMLElement} neighbour The bar's place in the page. @param {Alarm | null} alarm */
export function drawAlarm(neighbour, alarm) {
  if (!bar.isConnected) neighbour.after(bar);
  const { text = "", actions = [], dismiss } = alarm ?? {};
  const here = actions.filter((action) => action.data === dataHandle() && action.author === store.you.name);
  page.classList.toggle("has-unsaved", here.length > 0);
  page.classList.toggle("shows-unsaved", here.some((action) => action.ref === store.members[store.cursor]));
  redraw([text, ...actions.map(({ id }) => id)], () => {
    bar.hidden = !alarm;
    setText(message, text && `⚠ ${text}`);
    fill(buttons, [
      text.includes(SIGNED_OUT) && button("chip", () => location.reload(), "Sign in"),
      ...(actions.length ? waysOut(actions) : []),
      dismiss && button("chip", dismiss, "Dismiss"),
    ]);
  });
}
