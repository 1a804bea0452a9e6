/** What surrounds every tab: the top bar, the status line and the dialogs. Mounting it starts the page. */
import { updateAddress } from "../core/address.js";
import * as cases from "../core/cases.js";
import { afterPaint, blur, el, fill, partsOf, setText, showText } from "../core/dom.js";
import { follow } from "../core/feed.js";
import { KEY_HELP, onKey, pageKeys, runAside } from "../core/keys.js";
import { save } from "../core/labelling.js";
import { showFromAddress } from "../core/list.js";
import { adopt, outbox } from "../core/outbox.js";
import { changed, onChange, store } from "../core/store.js";
import { openTab, restoreTab, TABS } from "../core/tabs.js";
import { plural } from "../core/words.js";
import { mountDatasetDialog } from "./dataset-dialog.js";
import { mountModelDialog } from "./model-dialog.js";
import { mountTwinsDialog } from "./twins-dialog.js";

/** @param {HTMLElement} root @param {string} title */
export function mount(root, title) {
  const parts = partsOf(root);
  setText(parts.title, title);
  document.documentElement.style.setProperty("--title-width", `${parts.title.offsetWidth}px`);
  fill(
    parts.keys,
    KEY_HELP.flatMap(([keys, does]) => [
      el("dt", "", ...keys.split("  ").map((key) => el("kbd", "", key))),
      el("dd", "", does),
    ]),
  );
  parts["keys-button"].onclick = pageKeys["?"] = () => parts["keys-dialog"].showModal();
  pageKeys.t = () => openTab(TABS[(TABS.indexOf(store.tab) + 1) % TABS.length]);
  parts.save.onclick = () => runAside(save);
  parts.theme.onclick = switchTheme;
  mountDatasetDialog(parts);
  mountModelDialog(parts);
  mountTwinsDialog(parts);

  addEventListener("keydown", onKey, { capture: true });
  addEventListener("click", onAnyClick);
  addEventListener("pointerdown", closeIfOutside);
  parts["keys-dialog"].onkeydown = ({ key }) => key === "?" && parts["keys-dialog"].close();
  let isCatchingUp = false;
  const catchUp = () => {
    isCatchingUp = false;
    updateAddress();
    cases.prefetch();
    follow();
  };
  outbox.onDelivered = cases.acceptChange;
  onChange(() => {
    drawSaveButton(parts.save);
    drawStatus(parts.status);
    parts.hints.classList.toggle("moves-only", store.tab !== "review");
    parts.hints.hidden = !["review", "tokens"].includes(store.tab);
    showText(parts.toast, store.toast?.text);
    parts.toast.classList.toggle("bad", store.toast?.isBad ?? false);
    if (!isCatchingUp) afterPaint(catchUp);
    isCatchingUp = true;
  });
  showFromAddress().then(() => {
    restoreTab();
    adopt(0);
  });
}

/** @param {HTMLInputElement} button */
function drawSaveButton(button) {
  const { pending } = store.counts;
  const text = pending ? `Write ${plural(pending, "correction")} to file` : "Nothing to write";
  setText(button, store.isSaving ? "Writing…" : text);
  button.disabled = store.isSaving || !pending;
}

/** "On disk" is said only of what the server has synced to the journal. @param {HTMLElement} line */
function drawStatus(line) {
  const waiting = outbox.waiting.length;
  const elsewhere = outbox.waiting.filter((action) => action.data !== store.dataset?.handle).length;
  let [text, tone] = ["✓ every correction is on disk", "good"];
  if (!store.dataset) [text, tone] = [store.trouble, "bad"];
  else if (outbox.error) {
    const where = outbox.isStored ? "They wait in this browser." : "Keep this tab open.";
    [text, tone] = [`⚠ ${plural(waiting, "action")} not yet saved. ${outbox.error} ${where}`, "bad"];
  } else if (waiting > elsewhere) [text, tone] = [`saving ${plural(waiting, "action")}…`, "quiet"];
  else if (elsewhere) {
    [text, tone] = [`⚠ ${plural(elsewhere, "action")} for another dataset not yet saved. Open it again.`, "bad"];
  } else if (store.trouble) [text, tone] = [`⚠ ${store.trouble} Every correction so far is on disk.`, "bad"];
  setText(line, text);
  line.title = text;
  line.className = `status ${tone}`;
}

/** A click must not leave the focus where it would swallow the next key. @param {MouseEvent} event */
function onAnyClick({ detail }) {
  const focus = document.activeElement;
  if (focus?.closest("dialog")) return;
  if (focus?.role === "tab" || (detail && focus?.matches("button, summary"))) blur();
}

/** @param {PointerEvent} event */
function closeIfOutside({ target, clientX, clientY }) {
  if (!(target instanceof HTMLDialogElement)) return;
  const { left, right, top, bottom } = target.getBoundingClientRect();
  if (clientX < left || clientX > right || clientY < top || clientY > bottom) target.close();
}

function switchTheme() {
  const address = new URL(location.href);
  address.searchParams.set("__theme", document.body.classList.toggle("dark") ? "dark" : "light");
  history.replaceState(null, "", address);
  changed();
}

// A dialog hands the focus back to the button that opened it, where Enter would only open it again.
addEventListener(
  "close",
  () => document.activeElement?.matches("button, dialog *") && !document.querySelector("dialog[open]") && blur(),
  true,
);
