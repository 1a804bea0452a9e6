/** The form for a new run, with what would happen if it started. */
/** @import {PreflightView, Recipe, RunsView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, setText, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { withQuotes } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { runAside } from "../core/work/keys.js";
import { dropLeaks } from "../frame/remedies.js";
import { openSplit } from "../frame/row-dialogs.js";
import { page, start } from "./page.js";

const [EARLIER, OTHER] = [":earlier", ":other"];
const SETTLE_MS = 300;

let attempt = Date.now();

function checkAgain() {
  attempt = Date.now();
  changed();
}

/** @param {Parts} parts */
export function mountNewRun(parts) {
  const [form, asker] = [parts["new-run"], new Asker("preflight", SETTLE_MS)];
  const [onBases, onEarlier, onPreflight] = [whenChanged(), whenChanged(), whenChanged()];
  /** A name is looked up only once it is whole, since that may ask the Hub. */
  let named = "";
  form.oninput = changed;
  form.other.onchange = () => (named = form.other.value.trim(), changed());
  form.other.onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    form.other.onchange();
  };

  /** @returns {Recipe | null} */
  function recipe() {
    const chosen = form.base?.value;
    const typed = form.other.value.trim() === named ? named : "";
    const base = chosen === EARLIER ? form.earlier.value : chosen === OTHER ? typed : chosen;
    if (!base || !form.checkValidity()) return null;
    const epochs = parts.epochs.hidden ? null : Number(form.epochs.value) || null;
    return { base, epochs, seed: Number(form.seed.value), before: form.uncorrected.checked };
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    const asked = recipe();
    if (asked) runAside(() => start(() => call("train", asked)).then(() => page.ticked = []));
  };

  return (/** @type {RunsView | undefined} */ view) => {
    if (!view) return;
    const earlier = view.runs.filter(({ hasWeights, kind }) => hasWeights && kind !== "probe");
    onBases([JSON.stringify(view.bases), earlier.length > 0], () => drawBases(parts, view, earlier.length > 0));
    onEarlier([String(earlier.map(({ id }) => id))], () => {
      const kept = form.earlier.value;
      fill(
        form.earlier,
        earlier.map(({ id, base }) => new Option(`${id} · ${base}`, `run:${id}`, false, kept === `run:${id}`)),
      );
    });
    parts["earlier-base"].hidden = form.base.value !== EARLIER;
    parts["other-base"].hidden = form.base.value !== OTHER;
    parts.epochs.hidden = form.epochs.disabled = form.base.value === "probe";

    const isRunning = view.runs.some(({ status }) => status === "running");
    const asked = view.refusal || isRunning || page.isStarting ? null : recipe();
    const answer = asked && asker.get({ ...asked, attempt }, [store.revision, store.listedEdits]);
    const preflight = answer && "sentence" in answer ? answer : undefined;
    const [error, waiting] = [asked ? asker.error : "", waitingWords(form, Boolean(asked), isRunning)];
    onPreflight([preflight, error, view.refusal, waiting], () =>
      fill(
        parts.preflight,
        view.refusal
          ? [el("p", "notice", withQuotes(view.refusal))]
          : error
          ? [asker.failure()]
          : preflight
          ? told(preflight)
          : [el("p", "quiet", waiting)],
      ));
    parts.start.disabled = !preflight || preflight.isRefused;
    setText(parts.start, page.isStarting ? "Starting…" : "Start");
  };
}

/** @param {HTMLFormElement} form @param {boolean} isAsked @param {boolean} isRunning */
function waitingWords(form, isAsked, isRunning) {
  if (page.isStarting) return "The run is starting.";
  if (isRunning) return "One run trains at a time. It goes on if you close this page, or kevui.";
  if (isAsked) return "Checking the data…";
  return form.checkValidity()
    ? "Name a base, and press Enter."
    : "Epochs is a whole number from 1, and the seed from 0.";
}

/** @param {Parts} parts @param {RunsView} view @param {boolean} hasEarlier */
function drawBases(parts, { bases }, hasEarlier) {
  const all = [
    ...bases,
    ...hasEarlier ? [[EARLIER, "An earlier run", "Go on from its weights"]] : [],
    [OTHER, "Another", "A Laya checkpoint, or any encoder"],
  ];
  const chosen = all.find(([name]) => name === parts["new-run"].base?.value) ?? all[0];
  fill(
    parts.bases,
    all.map(([value, title, note]) =>
      el(
        "label",
        "",
        Object.assign(el("input"), { type: "radio", name: "base", value, checked: value === chosen[0] }),
        el("span", "", title),
        el("span", "quiet small", note),
      )
    ),
  );
}

/** @param {PreflightView} preflight */
function told({ sentence, isRefused, notes, hasLeaks, isUnsplit }) {
  const splits = store.dataset?.splits.map(({ name }) => name) ?? [];
  const remedies = [
    hasLeaks && button("chip", () => dropLeaks(splits), "Drop leaks…"),
    isRefused && button("chip", checkAgain, "Check again"),
    isUnsplit && button("chip", openSplit, "Make validation and test splits…"),
  ];
  return [
    el("p", isRefused ? "notice bad" : "", withQuotes(sentence)),
    ...notes.map((note) => el("p", "notice", withQuotes(note))),
    remedies.some(Boolean) && el("p", "row", ...remedies),
  ];
}
