/** Which models run, where, and how far their downloads and background work have come. */
/** @import {Part} from "../core/dom.js" */
/** @import {Model, Scoring} from "../core/types.js" */
import { call, messageOf } from "../core/api.js";
import { partsOf, setText, showText } from "../core/dom.js";
import { acceptModels } from "../core/poll.js";
import { context, onChange, store } from "../core/store.js";
import { megabytes, modelName, number, plural } from "../core/words.js";

/** @param {Model} model */
export function phaseWords({ phase, download, device, precision }) {
  return {
    off: "no model",
    finding: "looking it up…",
    downloading: `downloading ${megabytes(download ?? [0, 0])}`,
    loading: "loading…",
    ready: `${device} ${precision}`.trim(),
    cancelled: "stopped",
    failed: "failed",
  }[phase];
}

/** @param {Record<string, Part>} parts */
export function mountModelDialog(parts) {
  const second = /** @type {HTMLElement} */ (parts["model-slot"].cloneNode(true));
  parts["model-slot"].after(second);
  const [first] = [parts["model-slot"], second].map(mountSlot);
  parts["model-button"].onclick = () => parts["model-dialog"].showModal();
  parts["cancel-download"].onclick = () => first["model-stop"].click();

  onChange(() => {
    const [model, other] = store.models;
    const { phase, scoring } = model;
    const share = scoring?.state === "running"
      ? ` · scoring ${Math.floor(100 * scoring.done / (scoring.total || 1))}%`
      : "";
    const beside = other.phase === "off" ? "" : ` + ${modelName(other)}`;
    setText(
      parts["model-button"],
      (phase === "off" ? "no model" : `${modelName(model)} · ${phaseWords(model)}${share}`) + beside,
    );
    parts["model-button"].dataset.phase = phase;
    parts["cancel-download"].hidden = phase !== "downloading" || !store.you.isTrusted;
  });
}

/** @param {HTMLElement} root @param {number} slot */
function mountSlot(root, slot) {
  const parts = partsOf(root);
  setText(parts["model-role"], slot ? "Compared with" : "Model");

  /** @param {string} endpoint @param {object} request */
  async function ask(endpoint, request) {
    showText(parts["model-error"], "");
    await call(endpoint, { ...context(), slot, ...request }).then(
      acceptModels,
      (error) => showText(parts["model-error"], messageOf(error)),
    );
  }

  parts["model-stop"].onclick = () =>
    ask("model", store.models[slot].phase === "ready" ? { name: "none" } : { cancel: true });
  parts["model-retry"].onclick = () => ask("model", {});
  parts.score.onclick = () =>
    ask("score", { split: store.split, cancel: store.models[slot].scoring?.state === "running" });
  parts["model-form"].onsubmit = (event) => {
    event.preventDefault();
    ask("model", { name: parts["model-form"].model.value.trim() || (slot ? "none" : "") });
  };

  onChange(() => {
    const model = store.models[slot];
    const { phase, download, seconds, scoring } = model;
    const [isOver, isScoring] = [phase === "cancelled" || phase === "failed", scoring?.state === "running"];
    root.hidden = slot > 0 && phase === "off" && !store.you.isTrusted;
    setText(parts["model-name"], phase === "off" ? "None" : model.name);
    const latency = phase === "ready" && seconds ? ` · ${number(Math.ceil(seconds * 1000))} ms a decision` : "";
    showText(parts["model-state"], phase === "off" ? "" : phaseWords(model) + latency);
    showText(parts["model-notice"], model.error ?? model.standIn);
    parts["model-notice"].classList.toggle("bad", Boolean(model.error));
    showText(parts["score-state"], scoring && scoringWords(scoring));
    const [value, max] = scoring && isScoring ? [scoring.done, scoring.total] : download ?? [0, 0];
    Object.assign(parts["model-progress"], { hidden: phase !== "downloading" && !isScoring, max: max || 1, value });
    parts["model-controls"].hidden = !store.you.isTrusted;
    parts["model-retry"].hidden = !isOver;
    parts["model-stop"].hidden = isOver || phase === "off";
    setText(parts["model-stop"], phase === "ready" ? "Unload" : "Cancel");
    showText(parts.score, phase === "ready" ? (isScoring ? "Stop scoring" : "Score this split") : "");
  });
  return parts;
}

/** @param {Scoring} scoring */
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
