/** The Train tab: start a run, watch it, and compare it with another. */
/** @import {RunsView} from "messages" */
import { el, fill, partsOf, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { withQuotes } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { watchTab } from "../core/work/tabs.js";
import { mountComparison } from "./comparison.js";
import { mountDetails } from "./details.js";
import { mountNewRun } from "./new-run.js";
import { listAgain, page } from "./page.js";
import { mountTable } from "./table.js";

const FOLLOW_MS = 1000;

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const asker = new Asker("runs");
  const draws = [mountNewRun, mountTable, mountDetails, mountComparison].map((mountPart) => mountPart(parts));
  const [onDataset, onNotices] = [whenChanged(), whenChanged()];
  /** The latest, which stays on screen while the next is on its way. @type {RunsView | undefined} */
  let view;
  let isAnswered = false;
  // Runs also start and end outside this page.
  setInterval(() => store.tab === "train" && isAnswered && !document.hidden && listAgain(), FOLLOW_MS);

  watchTab("train", root, () => {
    if (!store.dataset) return;
    onDataset([store.dataset.handle], () => {
      view = undefined;
      Object.assign(page, { shown: "", ticked: [] });
    });
    const answer = asker.get({ run: page.shown }, page.round);
    isAnswered = Boolean(answer);
    if (answer && answer !== view) accept(view = answer);
    onNotices(
      [asker.error, view?.warning],
      () =>
        fill(parts["train-notices"], [asker.failure(), view?.warning && el("p", "notice", withQuotes(view.warning))]),
    );
    for (const draw of draws) draw(view);
  });
}

/** @param {RunsView} view */
function accept({ runs }) {
  page.ticked = page.ticked.filter((id) =>
    runs.some((run) => run.id === id && ["done", "running"].includes(run.status))
  );
  store.runsSeen = String(runs.map(({ id, status }) => [id, status]));
  changed();
}
