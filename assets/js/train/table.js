/** The table of runs. A row shows its run below, and two ticks compare two. */
/** @import {Accuracy, RunsView, RunView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, prose, setText, whenChanged } from "../core/base/dom.js";
import { changed } from "../core/base/store.js";
import { number, percent, plural, withQuotes } from "../core/base/words.js";
import { isLive } from "../core/work/runs.js";
import { page } from "./page.js";

const COLUMNS = ["compare", "run", "status", "base", "corrections", "data since", "decisions", "validation", "test"];
const WORDY = ["run", "status", "base", "corrections", "data since"];

/** @param {Parts} parts */
export function mountTable(parts) {
  const redraw = whenChanged();
  return (/** @type {RunsView | undefined} */ view) => {
    const runs = view?.runs ?? [];
    const live = runs.find(({ id }) => isLive(id));
    setText(parts["runs-hint"], runs.filter(({ status }) => status === "done").length > 1 ? "tick two to compare" : "");
    redraw([JSON.stringify(view?.runs), live?.id], () => {
      const focused = parts.runs.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
      const head = el(
        "tr",
        "",
        ...COLUMNS.map((name, n) => el("th", WORDY.includes(name) ? "text" : "", n ? name : "")),
      );
      head.cells[0].ariaLabel = COLUMNS[0];
      fill(parts.runs, [
        runs.length
          ? el("table", "runs-table", head, ...runs.map((run) => row(run, run === live)))
          : el("p", "quiet", view ? "None yet. The probe takes seconds, and is the figure to beat." : "Looking…"),
      ]);
      const controls = [...parts.runs.querySelectorAll("input"), ...parts.runs.querySelectorAll("button")];
      controls.find(({ ariaLabel }) => ariaLabel === focused)?.focus();
    });
    for (const [n, line] of [...parts.runs.querySelectorAll("tr")].slice(1).entries()) {
      line.classList.toggle(
        "shown",
        page.ticked.length === 2 ? page.ticked.includes(runs[n].id) : runs[n].id === view?.shown?.id,
      );
      /** @type {HTMLInputElement} */ (line.querySelector("input")).checked = page.ticked.includes(runs[n].id);
    }
  };
}

/** @param {RunView} run @param {boolean} isTheLiveOne */
function row(run, isTheLiveOne) {
  const { id, status } = run;
  const box = Object.assign(el("input"), { type: "checkbox", ariaLabel: `Compare ${id}`, disabled: status !== "done" });
  const isRead = status !== "damaged";
  const texts = [
    Object.assign(button("plain", () => {}, id), { ariaLabel: `Show ${id}` }),
    el("span", "", statusBadge(run), isTheLiveOne && " ", isTheLiveOne && el("span", "badge", "live")),
    prose("", run.base),
    isRead && (run.before ? "without" : "with"),
    run.hasChanged === null ? "" : run.hasChanged ? "changed" : "the same",
  ];
  const figures = [isRead && number(run.decisions), ...run.accuracies.map(accuracy)];
  const line = el(
    "tr",
    "opens",
    el("td", "", box),
    ...texts.map((cell) => el("td", "text", cell)),
    ...figures.map((cell) => el("td", "", cell)),
  );
  line.onclick = ({ target }) => {
    if (target !== box) Object.assign(page, { shown: id, ticked: page.ticked.length === 2 ? [] : page.ticked });
    else page.ticked = box.checked ? [...page.ticked.slice(-1), id] : page.ticked.filter((other) => other !== id);
    changed();
  };
  return line;
}

/** @param {RunView} run */
function statusBadge({ status, reason }) {
  const tone = { done: "good", running: "", stopped: "" }[/** @type {string} */ (status)] ?? "bad";
  const badge = el("span", `badge ${tone}`, status === "killed" ? "failed: killed" : status);
  return Object.assign(badge, { title: withQuotes(reason ?? "") });
}

/** @param {Accuracy | null} measured */
function accuracy(measured) {
  if (!measured) return "–";
  return Object.assign(el("span", "", percent(measured.share)), {
    title: `of ${plural(measured.decisions, "decision")}`,
  });
}
