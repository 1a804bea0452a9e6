/** Which models run, where, and how far their downloads and background work have come. */
/** @import {ModelView, OfModel, ScoringView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { el, fill, partsOf, setText, showText } from "../core/base/dom.js";
import { acceptModels, onChange, store } from "../core/base/store.js";
import { isStarting, modelName, number, phaseWords, plural } from "../core/base/words.js";
import { call, messageOf } from "../core/server/api.js";
import { current } from "../core/work/cases.js";

/** The model that was last asked for. @param {ModelView} model */
const incoming = (model) => model.successor ?? model;

/** For each slot, the last answer that its model gave on screen. @type {{run: string, error: string | null}[]} */
const latest = [];

/** Why a model that is ready gave no answer. It stands until the next answer, so that the bar does not flicker. @param {number} slot */
function refusalOf(slot) {
  const { run, phase } = store.models[slot];
  const answer = store.predictions[slot].get(current()?.questions[store.focus]?.input ?? "");
  if (answer) latest[slot] = { run, error: answer.error };
  return phase === "ready" && latest[slot]?.run === run ? latest[slot].error : null;
}

/** A model as the top bar says it, and what is wrong with it. @param {ModelView} model @param {number} slot */
function summary(model, slot) {
  const { phase, scoring, successor } = model;
  const refusal = refusalOf(slot);
  const words = [modelName(model)];
  if (refusal) words.push("no answer");
  else if (!slot || phase !== "ready") words.push(phaseWords(model));
  if (scoring?.state === "running") words.push(`scoring ${Math.floor(100 * scoring.done / (scoring.total || 1))}%`);
  if (successor) words.push(`${modelName(successor)} ${phaseWords(successor)}`);
  const text = phase === "off" ? (slot ? "" : "no model") : words.join(" · ");
  return { text, fault: model.error ?? successor?.error ?? refusal };
}

/** @param {Parts} parts */
export function mountModelDialog(parts) {
  const second = /** @type {HTMLElement} */ (parts["model-slot"].cloneNode(true));
  parts["model-slot"].after(second);
  const slots = [parts["model-slot"], second].map(mountSlot);
  const [first, menus] = [slots[0], slots.map(mountRuns)];
  parts["model-button"].onclick = async () => {
    parts["model-dialog"].showModal();
    const runs = store.you.isTrusted ? await call("model_runs", {}).catch(() => []) : [];
    for (const offer of menus) offer(runs);
  };
  parts["cancel-download"].onclick = () => first["model-stop"].click();

  onChange(() => {
    const [model, other] = store.models;
    const summaries = store.models.map(summary);
    const names = summaries.flatMap(({ text }) => text || []).join(" + ");
    const faulty = summaries.find(({ fault }) => fault);
    const chip = parts["model-button"];
    setText(chip, faulty ? `${faulty.text}: ${faulty.fault}` : names);
    const phase = faulty ? "failed" : isStarting(other) ? other.phase : model.phase;
    if (chip.title !== chip.textContent) chip.title = chip.textContent ?? "";
    if (chip.dataset.phase !== phase) chip.dataset.phase = phase;
    parts["cancel-download"].hidden = incoming(model).phase !== "downloading" || !store.you.isTrusted;
  });
}

/** @param {HTMLElement} root @param {number} slot */
function mountSlot(root, slot) {
  const parts = partsOf(root);
  setText(parts["model-role"], slot ? "Compared with" : "Model");

  /** @param {"model" | "score"} endpoint @param {OfModel} request */
  async function ask(endpoint, request) {
    showText(parts["model-error"], "");
    await call(endpoint, { slot, ...request }).then(
      acceptModels,
      (error) => showText(parts["model-error"], messageOf(error)),
    );
  }

  parts["model-stop"].onclick = () =>
    ask("model", isStarting(incoming(store.models[slot])) ? { cancel: true } : { name: "none" });
  parts["model-dismiss"].onclick = () => ask("model", { cancel: true });
  parts["model-default"].onclick = () => ask("model", { name: null });
  parts["model-retry"].onclick = () => ask("model", {});
  parts.score.onclick = () =>
    ask("score", { split: store.split, cancel: store.models[slot].scoring?.state === "running" });
  parts["model-form"].onsubmit = (event) => {
    event.preventDefault();
    ask("model", { name: parts["model-form"].model.value.trim() });
  };

  onChange(() => {
    const model = store.models[slot];
    const { phase, seconds, scoring, successor } = model;
    const [next, refusal] = [incoming(model), refusalOf(slot)];
    const [isOver, isScoring] = [phase === "cancelled" || phase === "failed", scoring?.state === "running"];
    root.hidden = slot > 0 && phase === "off" && !store.you.isTrusted;
    setText(parts["model-name"], phase === "off" ? "None" : model.name);
    const latency = phase === "ready" && seconds ? ` · ${number(Math.ceil(seconds * 1000))} ms a decision` : "";
    showText(parts["model-state"], phase === "off" ? "" : phaseWords(model) + latency);
    showText(parts["model-notice"], model.error ?? refusal ?? model.standIn);
    parts["model-notice"].classList.toggle("bad", Boolean(model.error ?? refusal));
    showText(parts["model-next"], successor && successorWords(successor, model));
    parts["model-next"].classList.toggle("bad", Boolean(successor?.error));
    showText(parts["score-state"], scoring && scoringWords(scoring));
    const [value, max] = scoring && isScoring ? [scoring.done, scoring.total] : next.download ?? [0, 0];
    Object.assign(parts["model-progress"], {
      hidden: next.phase !== "downloading" && !isScoring,
      max: max || 1,
      value,
    });
    parts["model-controls"].hidden = !store.you.isTrusted;
    parts["model-retry"].hidden = !isOver && !refusal;
    parts["model-dismiss"].hidden = !successor?.error;
    parts["model-default"].hidden = slot > 0 || phase !== "off";
    parts["model-stop"].hidden = isOver || phase === "off";
    setText(parts["model-stop"], isStarting(next) ? "Cancel" : "Unload");
    showText(parts.score, phase === "ready" ? (isScoring ? "Stop scoring" : "Score this split") : "");
  });
  return parts;
}

/** A menu of the dataset's finished runs, which names one in the form. @param {Parts} parts Those of a slot. */
function mountRuns(parts) {
  const menu = Object.assign(el("select", "chip"), { hidden: true, ariaLabel: "A run of this data" });
  menu.style.maxWidth = "30%";
  parts["model-form"].prepend(menu);
  menu.onchange = () => parts["model-form"].model.value = menu.value;
  return (/** @type {[string, string][]} */ runs) => {
    fill(menu, [new Option("Runs", ""), ...runs.map(([name, about]) => new Option(about, name))]);
    menu.hidden = !runs.length;
  };
}

/** @param {ModelView} successor @param {ModelView} model */
function successorWords(successor, model) {
  return successor.error
    ? `${modelName(model)} stays, because ${successor.name} failed. ${successor.error}`
    : `${modelName(model)} stays until the next is ready. ${successor.name}: ${phaseWords(successor)}`;
}

/** @param {ScoringView} scoring */
function scoringWords({ title, state, done, total, errors, secondsLeft }) {
  const left = secondsLeft === null
    ? ""
    : `, about ${
      secondsLeft < 90 ? plural(Math.ceil(secondsLeft), "second") : plural(Math.round(secondsLeft / 60), "minute")
    } left`;
  const ending = { running: left, done: "", stopped: ". Stopped; scoring again goes on from here" }[state];
  return `${title}: scored ${number(done)} of ${plural(total, "decision")}${
    errors ? `, ${number(errors)} without an answer` : ""
  }${ending}.`;
}
