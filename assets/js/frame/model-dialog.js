/** Which model runs, where, and how far its download has come. */
/** @import {Part} from "../core/dom.js" */
/** @import {Model} from "../core/types.js" */
import { call } from "../core/api.js";
import { setText, showText } from "../core/dom.js";
import { acceptModel } from "../core/feed.js";
import { runAside } from "../core/keys.js";
import { onChange, store } from "../core/store.js";
import { megabytes, number } from "../core/words.js";

/** @param {Model} model */
export function phaseWords({ phase, download, device, precision }) {
  return {
    off: "no model",
    finding: "looking it up…",
    downloading: `downloading ${megabytes(download ?? [0, 0])}`,
    loading: "loading…",
    ready: `${device} ${precision}`,
    cancelled: "stopped",
    failed: "failed",
  }[phase];
}

/** @param {Record<string, Part>} parts */
export function mountModelDialog(parts) {
  const ask = (/** @type {object} */ request) => runAside(async () => acceptModel(await call("model", request)));
  parts["model-button"].onclick = () => parts["model-dialog"].showModal();
  parts["model-stop"].onclick = parts["cancel-download"].onclick = () => ask({ cancel: true });
  parts["model-retry"].onclick = () => ask({});
  parts["model-form"].onsubmit = (event) => {
    event.preventDefault();
    ask({ name: parts["model-form"].model.value.trim() });
  };

  onChange(() => {
    const { model, isLocal } = store;
    const { phase, download, seconds } = model;
    const name = (model.name.split(/[\\/]/).filter(Boolean).at(-1) ?? "") + (model.standIn ? " (stand-in)" : "");
    setText(parts["model-button"], phase === "off" ? "no model" : `${name} · ${phaseWords(model)}`);
    parts["model-button"].dataset.phase = phase;
    parts["cancel-download"].hidden = phase !== "downloading" || !isLocal;

    setText(parts["model-name"], phase === "off" ? "No model" : model.name);
    const speed = phase === "ready" && seconds
      ? `. The last decision took ${number(Math.round(seconds * 1000))} ms.`
      : "";
    setText(
      parts["model-state"],
      phase === "off" ? "Labelling and tokens work without one." : phaseWords(model) + speed,
    );
    parts["model-progress"].hidden = phase !== "downloading";
    if (download) Object.assign(parts["model-progress"], { max: download[1] || 1, value: download[0] });
    showText(parts["model-notice"], model.error ?? model.standIn);
    parts["model-notice"].classList.toggle("bad", Boolean(model.error));
    parts["model-controls"].hidden = !isLocal;
    const isOver = phase === "cancelled" || phase === "failed";
    parts["model-retry"].hidden = !isOver;
    parts["model-stop"].hidden = isOver || phase === "off";
    setText(parts["model-stop"], phase === "ready" ? "Unload" : "Cancel");
  });
}
