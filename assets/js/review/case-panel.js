/** The case on screen: its state, its findings and its history. */
/** @import {StateNode} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Case, Entry} from "../core/work/cases.js" */
import { button, el, fill, prose, setText, whenChanged, wrappable } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store } from "../core/base/store.js";
import { ago, plural } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { current } from "../core/work/cases.js";
import { reviewKeys, run, runAside } from "../core/work/keys.js";
import { toggleFlag, undo } from "../core/work/labelling.js";
import { remedyButtons } from "../frame/remedies.js";
import { twinsDialog } from "../frame/twins-dialog.js";
import { stateElement } from "./state-view.js";

const TWIN_WORDS = /** @type {Record<string, string>} */ ({
  "duplicate": "The same case as",
  "near-duplicate": "Nearly the same state as",
  "conflicting-gold": "The same input, with other gold, as",
  "leak": "The same state, in another split, as",
});

/** @param {Parts} parts */
export function mountCasePanel(parts) {
  /** The whole or raw state, if it was asked for. @type {{fingerprint: string, node: StateNode} | null} */
  let fetched = null;
  let isRaw = false;
  const body = parts["case-body"];

  /** @param {boolean} raw */
  async function fetchState(raw) {
    const shown = current();
    if (!shown) return;
    const node = await call("state", { refs: [shown.ref], raw });
    if (shown.ref === current()?.ref && raw === isRaw) fetched = { fingerprint: shown.fingerprint, node };
    changed();
  }

  /** @param {boolean} raw */
  function switchTo(raw) {
    [isRaw, fetched] = [raw, null];
    changed();
  }

  const unfold = reviewKeys.e = () => void runAside(() => fetchState(isRaw));
  reviewKeys[" "] = () => body.scrollBy({ top: 0.8 * body.clientHeight });
  reviewKeys["Shift+ "] = () => body.scrollBy({ top: -0.8 * body.clientHeight });
  parts.readable.onclick = () => switchTo(false);
  parts.raw.onclick = () => switchTo(true);
  parts.flag.onclick = () => run(toggleFlag);
  parts.undo.onclick = () => run(() => undo());
  parts.redo.onclick = () => run(() => undo({ redo: true }));

  const [onCase, onState, onMarks] = [whenChanged(), whenChanged(), whenChanged()];
  onChange(() => {
    const shown = current();
    parts["state-head"].hidden = parts["history-head"].hidden = !shown;
    onCase([shown?.ref, shown?.id, dataHandle()], () => {
      if (shown) parts.case.dataset.caseId = shown.id;
      else delete parts.case.dataset.caseId;
      requestAnimationFrame(() => body.scrollTop = 0);
    });
    setText(parts.id, shown?.id ?? (store.dataset ? "No case to show" : store.trouble || "Opening…"));
    const whole = fetched?.fingerprint === shown?.fingerprint ? fetched?.node : undefined;
    onState(
      [shown?.ref, shown?.fingerprint, whole, isRaw, !shown && store.members, !shown && store.list.isSearching],
      () => {
        parts.raw.ariaPressed = String(isRaw);
        parts.readable.ariaPressed = String(!isRaw);
        if (shown && isRaw && !whole) unfold();
        const state = whole
          ? stateElement(whole, null)
          : shown && !shown.isGone && !isRaw && stateElement(shown.state, unfold);
        fill(parts.state, [shown ? state : store.dataset && el("p", "quiet", emptyAdvice())]);
      },
    );
    onMarks([
      shown?.questions.some((question) => question.isAnswering),
      JSON.stringify(
        shown &&
          [shown.ref, shown.history, shown.findings, shown.twins, shown.meta, shown.chips, shown.reviewed, shown.isNew],
      ),
    ], () => {
      fill(parts.chips, shown ? chips(shown) : []);
      fill(parts.findings, shown ? findings(shown) : []);
      fill(parts.meta, shown?.meta.length ? [metadata(shown)] : []);
      const lines = shown?.history.filter((entry) => entry.kind !== "undo" && entry.kind !== "redo").map(historyLine)
        .reverse();
      const isAnswering = shown?.questions.some((question) => question.isAnswering);
      const blank = isAnswering
        ? "Other people's work is hidden while answers are collected."
        : "Nobody has touched this case.";
      fill(parts.history, lines?.length ? lines : [shown && el("p", "quiet", blank)]);
      setText(parts.flag, shown?.flagged ? "unflag" : "flag");
    });
  });
}

function emptyAdvice() {
  if (store.list.isSearching) return "Searching. The first match shows here.";
  if (store.sort === "queue" && store.where) {
    return "No case that is free for you matches this search. Press / to change it.";
  }
  if (store.sort === "queue") {
    return "Every case is finished, skipped or with someone else. Press R to see those you skipped, or ask an owner to send more.";
  }
  if (store.sort === "suspect") {
    return "This order leaves out cases that are reviewed or have no gold. Choose file order to see those too.";
  }
  if (store.where) return "No case matches this search. Press / to change it.";
  return store.dataset?.problemCount
    ? "No row could be read. The notice beside this says why."
    : "This split is empty. Choose another, or open other data, from the menu at the top.";
}

/** @param {Case} shown */
function chips(shown) {
  return [
    shown.isNew && el("span", "badge", "new, not yet in the file"),
    shown.flagged && el("span", "badge bad", "⚑ flagged"),
    shown.reviewed && el("span", "badge good", "✓ reviewed"),
    shown.split !== store.split && prose("chip", shown.split),
    ...shown.chips.map(([name, value]) =>
      Object.assign(prose("chip", name === "build" ? `build ${value}` : value), { title: name })
    ),
  ];
}

/** @param {Case} shown */
function findings(shown) {
  return [
    shown.isGone && el("p", "notice bad", "This case is no longer in the file. Its corrections stay in the journal."),
    ...shown.twins.map(([code, ref, id]) =>
      el(
        "p",
        "notice",
        `${TWIN_WORDS[code]} `,
        prose("", id ?? ""),
        ". ",
        button("plain link", () => twinsDialog.open([shown.ref, ref], code), "Show both"),
      )
    ),
    ...shown.findings.map(({ severity, question, message, code }, n) =>
      el(
        "p",
        severity === "error" ? "notice bad" : "notice",
        question && el("b", "", `${question}: `),
        message,
        el("code", "", code),
        remedyButtons(shown.remedies[n]),
      )
    ),
  ];
}

/** @param {Case} shown */
function metadata(shown) {
  const fields = shown.meta.map(([name, value]) => el("div", "field", prose("name", name), prose("", value)));
  return el("details", "meta", el("summary", "", el("h3", "", "Metadata")), el("div", "tree", ...fields));
}

/** @param {Entry} entry */
function historyLine(entry) {
  const { id, kind, question, change, note, model, flagged, answer, wanted, author, time, undone, isBulk } = entry;
  const source = entry.isFilled ? "filled by" : "from";
  const deed = {
    correction: `${change?.join(" → ") ?? "corrected"}${model ? `, ${source} ${model}` : ""}`,
    confirmation: question ? "confirmed" : "reviewed",
    flag: flagged ? "flagged" : "unflagged",
    note: "note",
    answer: `answered ${answer}`,
    request: `asked for ${plural(wanted ?? 0, "answer")}`,
    reopening: "sent round again",
    "new-case": "added as a new case",
    dismissal: "dismissed a near-duplicate",
    saved: "written to the file",
  }[kind] ?? kind;
  const canUndo = time && !undone && kind !== "saved" && (author === "you" || store.you.role === "owner");
  return el(
    "p",
    undone ? "undone" : "",
    wrappable("deed", question ? `${question}: ${deed}` : deed),
    ` · ${author}, ${time ? ago(time) : "not yet saved"}${undone ? " · undone" : ""}`,
    canUndo && " · ",
    canUndo && button("plain link", () => run(() => undo({ entry: id, only: true })), isBulk ? "undo here" : "undo"),
    canUndo && isBulk && " · ",
    canUndo && isBulk && button("plain link", () => run(() => undo({ entry: id })), "undo the whole action"),
    note && prose("note", note),
  );
}
