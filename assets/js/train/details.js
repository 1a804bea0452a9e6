/** One run: how far it has come or why it failed, its loss, and what can be done with it. */
/** @import {RunDetails, RunsView, RunView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, setText, whenChanged } from "../core/base/dom.js";
import { changed, toast } from "../core/base/store.js";
import { ago, duration, number, percent, plural, withQuotes } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { runAside } from "../core/work/keys.js";
import { isLive, makeLive, openThreshold } from "../core/work/runs.js";
import { lossChart } from "./loss.js";
import { listAgain, page, start } from "./page.js";

/** The run whose Delete has been pressed once. */
let doomed = "";

/** @param {Parts} parts */
export function mountDetails(parts) {
  const [onRun, onTools, onNotes, onLoss] = [whenChanged(), whenChanged(), whenChanged(), whenChanged()];
  return (/** @type {RunsView | undefined} */ view) => {
    const details = view?.shown;
    const run = view?.runs.find(({ id }) => id === details?.id);
    const isComparing = view?.runs.filter((its) => its.status === "done" && page.ticked.includes(its.id)).length === 2;
    parts.run.hidden = !run || isComparing;
    onRun([run?.id], () => doomed = "");
    if (!view || !run || !details) return;
    setText(parts["run-title"], `${run.id} · ${run.base}`);
    setText(parts["run-state"], stateWords(run, details));
    const canStart = !view.refusal && !page.isStarting && !view.runs.some(({ status }) => status === "running");
    onTools(
      [run.id, run.status, details.isStopping, details.twin, run.hasWeights, isLive(run.id), canStart, doomed],
      () => {
        const hadFocus = parts["run-tools"].contains(document.activeElement);
        fill(parts["run-tools"], tools(run, details, canStart));
        if (hadFocus) [...parts["run-tools"].querySelectorAll("button")].at(doomed ? -1 : 0)?.focus();
      },
    );
    onNotes([JSON.stringify([run, details.notes])], () => fill(parts["run-notes"], notes(run, details)));
    Object.assign(parts["run-progress"], {
      hidden: run.status !== "running" || !details.steps,
      max: details.steps || 1,
      value: details.step,
    });
    onLoss([run.id, details.step], () => fill(parts.loss, lossChart(details.losses, details.steps)));
  };
}

/** @param {RunView} run @param {RunDetails} details */
function stateWords({ status }, { started, author, step, steps, secondsLeft, isStopping }) {
  if (status !== "running") return started ? `${author}, ${ago(started)}` : "";
  if (isStopping) return "stopping…";
  if (steps && step >= steps) return "measuring it…";
  const left = secondsLeft ? ` · about ${duration(secondsLeft)} left` : "";
  return (step ? `step ${number(step)} of ${number(steps)}` : steps ? "getting ready…" : "training…") + left;
}

/** @param {RunView} run @param {RunDetails} details */
function notes({ status, reason, accuracies }, details) {
  const measured = accuracies.flatMap((its) => {
    if (!its) return [];
    const interval = its.interval && its.interval[0] < its.interval[1]
      ? ` (${its.interval.map(percent).join(" to ")})`
      : "";
    return `${percent(its.share)}${interval} right on ${plural(its.decisions, "decision")} of ${its.split}.`;
  });
  const isUnmeasured = status === "done" && !measured.length;
  return [
    reason &&
    (status === "stopped"
      ? el("p", "notice", `It was stopped. ${withQuotes(reason)}`)
      : el("p", "notice bad", `${status === "damaged" ? "It cannot be read" : "It failed"}. ${withQuotes(reason)}`)),
    measured.length > 0 && el("p", "run-facts", measured.join(" ")),
    isUnmeasured && el("p", "notice", "It was not measured, as no validation or test case had gold."),
    ...details.notes.map((note) => el("p", "run-facts quiet", withQuotes(note))),
  ];
}

/** @param {RunView} run @param {RunDetails} details @param {boolean} canStart */
function tools({ id, status, hasWeights }, { isStopping, twin, canStartTwin }, canStart) {
  const tool = (/** @type {string} */ text, /** @type {() => unknown} */ deed, disabled = false) =>
    Object.assign(button("chip", () => runAside(deed), text), { disabled });
  if (status === "running") return [tool("Stop", () => call("stop_run", { run: id }).finally(listAgain), isStopping)];
  const doom = (/** @type {string} */ which) => (doomed = which, changed());
  if (doomed === id) {
    const erase = async () => {
      await call("delete_run", { run: id }).finally(listAgain);
      toast(`Deleted run ${id}.`);
    };
    return [el("span", "small", "This cannot be undone."), tool("Delete it", erase), tool("Keep it", () => doom(""))];
  }
  const compareWithTwin = async () => {
    const other = twin ?? await start(() => call("train_twin", { run: id }));
    page.ticked = [other, id];
    listAgain();
  };
  return [
    hasWeights && tool(isLive(id) ? "The live model" : "Make it the live model", () => makeLive(id), isLive(id)),
    (twin !== null || canStartTwin) && tool("What did the corrections buy?", compareWithTwin, !twin && !canStart),
    hasWeights && tool("Its threshold", () => openThreshold(id)),
    tool("Delete…", () => doom(id)),
  ];
}
