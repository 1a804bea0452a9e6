/** What surrounds every tab: the top bar, the status line and the dialogs. Mounting it starts the page. */
/** @import {Parts} from "../core/base/dom.js" */
import { updateAddress } from "../core/base/address.js";
import { afterPaint, blur, el, fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store } from "../core/base/store.js";
import { plural } from "../core/base/words.js";
import { adopt } from "../core/server/outbox.js";
import * as cases from "../core/work/cases.js";
import { followEdits } from "../core/work/edited.js";
import { KEY_HELP, onKey, pageKeys } from "../core/work/keys.js";
import { showFromAddress } from "../core/work/list.js";
import { follow } from "../core/work/poll.js";
import { isOffered, openTab, restoreTab, TABS } from "../core/work/tabs.js";
import { changesDialog, mountChangesDialog } from "./changes-dialog.js";
import { mountDatasetDialog } from "./dataset-dialog.js";
import { mountModelDialog } from "./model-dialog.js";
import { mountNextStep } from "./next-step.js";
import { drawStatus } from "./status.js";
import { mountTwinsDialog } from "./twins-dialog.js";

/** @param {HTMLElement} root @param {string} title */
export function mount(root, title) {
  const parts = partsOf(root);
  setText(parts.title, title);
  document.documentElement.style.setProperty("--title-width", `${parts.title.offsetWidth}px`);
  parts["keys-button"].onclick = pageKeys["?"] = () => parts["keys-dialog"].showModal();
  pageKeys.t = () => {
    const tabs = TABS.filter(isOffered);
    openTab(tabs[(tabs.indexOf(store.tab) + 1) % tabs.length]);
  };
  parts.theme.onclick = switchTheme;
  mountDatasetDialog(parts);
  mountModelDialog(parts);
  mountNextStep(parts);
  mountTwinsDialog(parts);
  mountChangesDialog(parts);
  parts.save.onclick = () => changesDialog.open();

  addEventListener("keydown", onKey, { capture: true });
  addEventListener("click", onAnyClick);
  addEventListener("pointerdown", closeIfOutside);
  parts["keys-dialog"].onkeydown = ({ key }) => void (key === "?" && parts["keys-dialog"].close());
  let isCatchingUp = false;
  const catchUp = () => {
    isCatchingUp = false;
    updateAddress();
    followEdits();
    cases.prefetch();
    follow();
  };
  const [onBlindness, onView] = [whenChanged(), whenChanged()];
  onChange(() => {
    // A move to another case reaches the address after the paint, so that keys stay quick. Another view goes at once.
    onView([dataHandle(), store.tab, store.split, store.where, store.sort], updateAddress);
    onBlindness([store.you.isBlind, store.you.role, store.you.isTrusted], () => drawOffers(parts));
    if (!isOffered(store.tab)) openTab(TABS[0]);
    [parts.save, parts["changes-save"]].forEach(drawSaveButton);
    drawStatus(parts.status, parts.banner);
    parts.you.hidden = !store.you.isSignedIn;
    setText(parts["your-name"], `${store.you.name} (${store.you.role}${store.you.isBlind ? ", blind" : ""})`);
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

/** Nobody is offered what they cannot use, as a blind labeler cannot use a prediction. @param {Parts} parts */
function drawOffers(parts) {
  const { isBlind, role } = store.you;
  document.body.dataset.tabs = TABS.filter(isOffered).join(" ");
  parts["take-model"].hidden = isBlind;
  fill(
    parts.keys,
    KEY_HELP.filter(([keys]) =>
      !(isBlind && ["A", "M", "L"].includes(keys)) && (role === "owner" || !["Q  X", "S"].includes(keys))
    )
      .flatMap((
        [keys, does],
      ) => [
        el("dt", "", ...keys.split("  ").map((key) => el("kbd", "", key))),
        el("dd", "", does),
      ]),
  );
}

/** A sandbox's files are never written, so there the button downloads them. @param {HTMLInputElement} button */
function drawSaveButton(button) {
  const [{ pending }, isSandbox] = [store.counts, store.journal[0] === "sandbox"];
  const what = plural(pending, store.dataset?.hasNewCases || store.counts.pendingEdits ? "change" : "correction");
  const deed = isSandbox ? `Download with ${what}` : `Write ${what} to file`;
  const { isCounting } = store.counts;
  setText(
    button,
    store.isSaving
      ? "Writing…"
      : isCounting
      ? "Write the corrections to file"
      : pending
      ? deed
      : isSandbox
      ? "No corrections yet"
      : "Nothing to write",
  );
  button.disabled = store.isSaving || !(pending || isCounting);
  button.hidden = Boolean(store.dataset) && store.you.role !== "owner";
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
