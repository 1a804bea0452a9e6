/** What a save would write, a window at a time. An owner can take a change back here, and save. */
/** @import {ChangeView, ChangeWindow} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, prose, setText, showText, whenChanged } from "../core/base/dom.js";
import { onChange, store } from "../core/base/store.js";
import { number, plural, term, withQuotes } from "../core/base/words.js";
import { call, messageOf } from "../core/server/api.js";
import { markedChange } from "../core/widgets/edit-preview.js";
import { acceptChange } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { delivered, editing, save } from "../core/work/labelling.js";
import { showAgain } from "../core/work/list.js";
import { openCases } from "../core/work/tabs.js";
import { datasetDialog } from "./dataset-dialog.js";

const DEEDS =
  /** @type {Record<string, string>} */ ({ added: "added", removed: "removed", moved: "moved", state: "state" });

export const changesDialog = { open: () => {} };

/** @param {Parts} parts */
export function mountChangesDialog(parts) {
  const [dialog, list] = [parts["changes-dialog"], parts.changes];
  /** @type {ChangeWindow | null} */
  let shown = null;
  let [turn, isTakingBack] = [0, false];

  /** @param {string} text */
  function tell(text, isBad = false) {
    showText(parts["changes-told"], withQuotes(text));
    parts["changes-told"].className = `notice ${isBad ? "bad" : "good"}`;
  }

  /** @param {number} start */
  async function load(start) {
    const own = ++turn;
    try {
      await delivered();
      const reply = await call("changes", { start });
      if (own !== turn || JSON.stringify(reply) === JSON.stringify(shown)) return;
      if (reply.start !== shown?.start) list.scrollTop = 0;
      draw(shown = reply);
    } catch (error) {
      if (own === turn) tell(messageOf(error), true);
    }
  }

  /** @param {ChangeWindow} window */
  function draw({ start, size, total, changes, warnings }) {
    const hadFocus = list.contains(document.activeElement);
    setText(parts["changes-title"], total ? "Not yet in the files" : "Nothing to write");
    fill(parts["changes-warnings"], warnings.map((text) => el("p", "notice", withQuotes(text))));
    fill(list, changes.flatMap((its, n) => [its.entry !== changes[n - 1]?.entry && heading(its), row(its)]));
    if (hadFocus) list.focus();
    parts["changes-pages"].hidden = total <= size;
    Object.assign(parts["changes-page"], { value: start / size + 1, max: Math.ceil(total / size) });
    setText(parts["changes-count"], `of ${number(Math.ceil(total / size))}`);
    [parts["changes-back"].disabled, parts["changes-on"].disabled] = [!start, start + size >= total];
  }

  /** An edit is one entry, so its lines go back together. @param {ChangeView} change */
  function heading(change) {
    if (!change.edit) return null;
    const words = el("div", "", el("b", "", prose("", withQuotes(change.edit))), byline(change));
    return el("div", "change heading", words, takeBackButton(change, "Take back the edit"));
  }

  /** @param {ChangeView} change */
  function row(change) {
    const { ref, split, question, text, cases, edit } = change;
    const name = prose("", change.case ?? plural(cases ?? 0, "case"));
    const open = () => {
      dialog.close();
      openCases(term("case.ref", ref ?? ""));
    };
    const about = el("div", "about", ref ? button("plain link", open, name) : name, split && prose("quiet", split));
    const sides = change.change === "gold" || change.change === "moved"
      ? [el("del", "", prose("", change.old)), " → ", el("ins", "", prose("", change.new))]
      : markedChange(change.old, change.new);
    const deed = el("div", "old-and-new", prose("quiet", `${question ?? DEEDS[change.change]}: `), ...sides);
    const body = el("div", "", text && el("div", "text", prose("", text)), deed, !edit && byline(change));
    return el("div", edit ? "change part" : "change", about, body, !edit && takeBackButton(change, "Take back"));
  }

  /** @param {ChangeView} change @param {string} label */
  function takeBackButton({ entry }, label) {
    return button("chip", async () => {
      if (isTakingBack) return;
      list.inert = isTakingBack = true;
      try {
        await editing(async () => {
          const reply = await call("undo", { entry, only: true });
          acceptChange(reply);
          if (reply.changesList) await showAgain();
          tell(reply.told);
        });
      } catch (error) {
        tell(messageOf(error), true);
      }
      await load(shown?.start ?? 0);
      list.inert = isTakingBack = false;
      list.focus();
    }, label);
  }

  changesDialog.open = () => {
    shown = null;
    tell("");
    setText(parts["changes-title"], "Not yet in the files");
    fill(list, [el("p", "quiet", "Working out what would change…")]);
    fill(parts["changes-warnings"], []);
    parts["changes-pages"].hidden = true;
    dialog.showModal();
    parts["changes-save"].focus();
    load(0);
  };
  parts["changes-back"].onclick = () => shown && load(shown.start - shown.size);
  parts["changes-on"].onclick = () => shown && load(shown.start + shown.size);
  parts["changes-page"].onchange = () =>
    shown && load(Math.max(Math.floor(parts["changes-page"].valueAsNumber || 1) - 1, 0) * shown.size);
  parts["changes-save"].onclick = () => {
    dialog.close();
    store.journal[0] === "sandbox" ? datasetDialog.open() : runAside(save);
  };

  const onNews = whenChanged();
  onChange(() =>
    onNews([String(store.revision), store.counts.pending, store.counts.edits], () => {
      if (dialog.open && shown && !isTakingBack) load(shown.start);
    })
  );
}

/** @param {ChangeView} change */
function byline({ author, note, isUndo }) {
  return el(
    "div",
    "quiet small",
    isUndo ? "undone by " : "by ",
    prose("", author),
    note && ": ",
    note && prose("", note),
  );
}
