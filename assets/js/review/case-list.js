/** The list of cases, with progress. Only the rows in view exist, however long it is. */
/** @import {CaseRow} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { el, prose, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, onChange, store } from "../core/base/store.js";
import { findingWords, number, plural } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { preview } from "../core/widgets/preview.js";
import { caseAt, marksOf } from "../core/work/cases.js";
import { run } from "../core/work/keys.js";
import { goTo, hasJustGoneStale, refresh, show } from "../core/work/list.js";
import { fetchMembers, listedAs } from "../core/work/members.js";
import { openCases } from "../core/work/tabs.js";
import { datasetDialog } from "../frame/dataset-dialog.js";

const ROW_HEIGHT = 50;
const MAX_HEIGHT = 8_000_000; // Browsers cannot make an element much taller.
const MARGIN = 12;
const SIGNS =
  /** @type {Record<string, string>} */ ({ conflict: "⚠", flagged: "⚑", filled: "≈", corrected: "✎", reviewed: "✓" });

/** @param {Parts} parts */
export function mountCaseList(parts) {
  mountRows(parts.rows, parts["row-space"]);
  parts.refresh.onclick = () => run(refresh);
  parts.problem.onclick = parts.copy.onclick = () => datasetDialog.open();
  parts.conflicts.onclick = () => openCases("is:conflict", { split: "" });
  parts.reapply.onclick = () => {
    preview(parts["reapply-preview"], "reapply", {}, () => parts["reapply-dialog"].close());
    parts["reapply-dialog"].showModal();
  };

  parts.sort.onchange = () => {
    const sort = parts.sort.value;
    parts.sort.blur();
    run(() => show({ sort, near: "" }));
  };

  onChange(() => {
    const { dataset, members, cursor, counts } = store;
    if (!dataset) return;
    // Not on the Tokens tab, where a longer limit would take away the very case that is being looked at.
    if (store.tab === "review" && hasJustGoneStale()) run(refresh);
    const place = `${members.length ? `${number(cursor + 1)} of ` : ""}${plural(members.length, "case")}${
      store.list.isSearching ? " so far" : ""
    }`;
    setText(parts.counts, store.isListing ? "Searching…" : place);
    if (!store.isListing) parts.sort.value = store.sort;
    setText(parts.sort.children[0], store.isNearestFirst ? "nearest first" : "file order");
    /** @type {HTMLElement} */ (parts.sort.querySelector('[value="suspect"]')).hidden = store.you.isBlind;
    /** @type {HTMLElement} */ (parts.sort.querySelector('[value="useful"]')).hidden = Boolean(withheldWords());
    parts["correct-all"].hidden = !members.length || store.you.role === "viewer" || store.you.isBlind;
    const [corrected, reviewed] = counts.recent;
    const isChecking = reviewed && store.sort !== "useful"; // Any first label counts as a correction.
    showText(parts.recent, isChecking ? `You corrected ${corrected} of your last ${plural(reviewed, "case")}.` : "");
    const { decisions, reviewed: done, indexing, isSearching } = store.list;
    Object.assign(
      parts.progress,
      indexing === null ? { max: members.length || 1, value: done } : { max: 1, value: indexing },
    );
    const totals = `${store.sort === "queue" ? "" : `${plural(decisions, "decision")} · `}${number(done)} reviewed`;
    setText(
      parts.reviewed,
      indexing !== null ? `indexing, ${Math.floor(100 * indexing)}%…` : isSearching ? "searching…" : totals,
    );
    showText(parts.withheld, withheldWords());
    const [problem, more] = [dataset.problems[0], dataset.problemCount - 1];
    showText(parts.problem, problem && findingWords(problem) + (more ? ` And ${number(more)} more.` : ""));
    parts.problem.classList.toggle("bad", dataset.problems.some(({ severity }) => severity === "error"));
    const disputes = [
      counts.conflicts && `${plural(counts.conflicts, "conflict")} to settle.`,
      counts.outside && `${plural(counts.outside, "saved correction")} changed outside.`,
    ];
    showText(parts.conflicts, disputes.filter(Boolean).join(" "));
    parts.reapply.hidden = !counts.outside || store.you.role !== "owner";
    showText(
      parts.copy,
      dataset.isCopy ? `Working copy ${dataset.folder ? `in ${dataset.folder}` : "on the server"}` : "",
    );
  });
}

function withheldWords() {
  if (store.you.isBlind) return "Labelling is blind: you see no gold, predictions or other people's work.";
  const cases = plural(store.counts.hidden, "case");
  const until = store.you.role === "viewer" ? "the answers are in and ruled on" : "you answer";
  return store.counts.hidden
    ? `In ${cases} (is:asked), gold, predictions and votes are hidden until ${until}, from searches too.`
    : "";
}

/** @param {HTMLElement} scroller @param {HTMLElement} space */
function mountRows(scroller, space) {
  /** @type {Map<string, CaseRow>} */
  let rows = new Map();
  let [top, height, isFetching, isRevealing] = [0, 800, false, false];
  /** The rows in view, by what they show. @type {Map<string, HTMLElement>} */
  let drawn = new Map();
  const [reset, resize, reveal] = [whenChanged(), whenChanged(), whenChanged()];
  const fullHeight = () => store.members.length * ROW_HEIGHT;
  /** How many pixels of list one pixel of scrolling stands for. */
  const scale = () => fullHeight() > MAX_HEIGHT ? (fullHeight() - height) / (MAX_HEIGHT - height) : 1;

  /** @param {string[]} refs */
  async function fetchRows(refs) {
    const into = rows;
    isFetching = true;
    await call("rows", { refs }).then(
      (fetched) => fetched.forEach((row) => into.set(row.ref, row)),
      () => new Promise((retry) => setTimeout(retry, 1500)),
    );
    isFetching = false;
    changed();
  }

  new ResizeObserver(([{ contentRect }]) => {
    height = contentRect.height || height;
    changed();
  }).observe(scroller);
  scroller.onscroll = () => {
    if (!isRevealing && Math.abs(scroller.scrollTop - top / scale()) >= 1) top = scroller.scrollTop * scale();
    changed();
  };
  onChange(() => {
    const { members, cursor } = store;
    reset([store.sort === "queue" ? store.listedEdits : members], () => rows = new Map());
    resize([members.length], () => space.style.height = `${Math.min(fullHeight(), MAX_HEIGHT)}px`);
    reveal([members, cursor], () => {
      const lowest = Math.min((cursor + 3) * ROW_HEIGHT, fullHeight()) - height;
      top = Math.max(0, lowest, Math.min(top, (cursor - 1) * ROW_HEIGHT, fullHeight() - height));
      isRevealing = true; // A list that has just shrunk scrolls by itself, which is not the labeler's wish.
      requestAnimationFrame(() => {
        scroller.scrollTop = top / scale();
        isRevealing = false;
      });
    });
    const [first, count] = [Math.floor(top / ROW_HEIGHT), Math.ceil(height / ROW_HEIGHT) + 1];
    const rowAt = (/** @type {string} */ ref) => caseAt(ref) ?? rows.get(ref);
    const inView = Array.from(members.slice(first, first + count), (ref) => ({
      row: rowAt(ref),
      marks: marksOf(ref),
      split: store.spansSplits ? listedAs.get(ref)?.split || caseAt(ref)?.split : undefined,
    }));
    const shift = top / scale() - top;
    const before = drawn;
    let above;
    drawn = new Map();
    for (const [n, { row, marks, split }] of inView.entries()) {
      const key = JSON.stringify([first + n, shift, row?.id, row?.preview, marks, split]);
      const element = before.get(key) ?? rowElement(row, marks, split, first + n, shift);
      if (!element.isConnected) above ? above.after(element) : space.prepend(element);
      above = element;
      if (Boolean(element.ariaCurrent) !== (first + n === cursor)) {
        element.ariaCurrent = element.ariaCurrent ? null : "true";
      }
      drawn.set(key, element);
    }
    for (const [key, element] of before) if (!drawn.has(key)) element.remove();
    const filling = !store.trouble && !isFetching && fetchMembers(first - MARGIN, first + count + MARGIN);
    if (filling) filling.then((isKnown) => isKnown || run(refresh), () => {});
    else if (!isFetching && members.slice(first, first + count).some((ref) => !rowAt(ref))) {
      fetchRows(members.slice(Math.max(first - MARGIN, 0), first + count + MARGIN).filter((ref) => !rowAt(ref)));
    }
  });
}

/** @param {CaseRow | undefined} row @param {string[]} marks @param {string | undefined} split @param {number} position @param {number} shift */
function rowElement(row, marks, split, position, shift) {
  const sign = el("span", `sign ${marks[0] ?? ""}`, SIGNS[marks[0]]);
  sign.title = marks.join(", ");
  const element = el(
    "div",
    "case-row",
    sign,
    prose("preview", row ? row.preview || "(empty state)" : "…"),
    prose("id", [split, row?.id].filter(Boolean).join(" · ")),
  );
  element.style.top = `${position * ROW_HEIGHT + shift}px`;
  element.onclick = () => run(() => goTo(position));
  return element;
}
