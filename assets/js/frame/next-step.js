/** In the top bar, for an owner: the one thing to do next with this data, or else the run that is training. */
/** @import {CurveView, Standing} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { showText } from "../core/base/dom.js";
import { changed, onChange, store } from "../core/base/store.js";
import { duration } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { curves } from "../core/work/advice.js";
import { reviewKeys, run, runAside } from "../core/work/keys.js";
import { isLive, openThreshold } from "../core/work/runs.js";
import { openCases, openTab } from "../core/work/tabs.js";
import { setupDialog } from "../setup/index.js";
import { openSplit } from "./row-dialogs.js";

const FOLLOW_MS = 4000;
const SETTLE_MS = 500;
/** A curve is flat once its last third of the labels has added less accuracy than this. */
const FLAT = 0.01;

/** The run whose threshold this page has shown. That was the last step, so nothing is next until another run is done. */
let audited = "";

/** @typedef {{text: string, why: string, go: () => unknown, isRunning?: boolean}} Offer */

/** @param {Parts} parts */
export function mountNextStep(parts) {
  const [asker, line] = [new Asker("next_step", SETTLE_MS), parts["next-step"]];
  /** It stays on screen while the next is asked for. @type {{handle: string, standing: Standing} | undefined} */
  let known;
  let round = 0;
  setInterval(() => {
    if (document.hidden || store.you.role !== "owner") return;
    round++;
    changed();
  }, FOLLOW_MS);

  onChange(() => {
    const { dataset } = store;
    // Beside the demo, the invitation to bring a file is the next step, so the server need not be asked.
    const isWanted = dataset && store.you.role === "owner" && (parts.invite.hidden || store.journal[0] !== "sandbox");
    const standing = isWanted && !store.list.isGrowing && asker.get({}, [round, store.listedEdits, store.runsSeen]);
    if (standing) known = { handle: dataset.handle, standing };
    const found = isWanted && known?.handle === dataset.handle && !asker.error ? offerFor(known.standing) : null;
    const offer = parts.invite.hidden || found?.isRunning ? found : null;
    showText(line, offer?.text);
    if (!offer) return;
    if (line.title !== offer.why) line.title = offer.why;
    line.classList.toggle("running", Boolean(offer.isRunning));
    line.onclick = () => void offer.go();
  });
}

/** @param {Standing} standing @returns {Offer | null} */
function offerFor({ step, running, secondsLeft }) {
  if (running) {
    const left = secondsLeft && store.tab !== "train" ? `, ${duration(secondsLeft)} left` : "";
    return { text: `Training${left}`, why: `Run ${running}`, go: () => openTab("train"), isRunning: true };
  }
  const next = (/** @type {string} */ text, /** @type {string} */ why, /** @type {Offer["go"]} */ go) => (
    { text: `Next: ${text} →`, why, go }
  );
  if (store.dataset?.table?.needs) {
    return next("ask a question", "Say what is to be decided about each case.", () => setupDialog.open());
  }
  if (!step) return null;
  const [name, subject] = step;
  const isLabellingIt = store.tab === "review" && store.split === subject;
  switch (name) {
    case "split":
      return next(
        "split",
        "Set validation and test cases aside first. After labelling by difficulty, they would be a biased sample.",
        openSplit,
      );
    case "label":
      return isLabellingIt && curves.size && [...curves.values()].every(isFlat)
        ? next(
          "fill the rest",
          "More labels no longer improve the probe. Let it fill the rest.",
          () => run(reviewKeys.s),
        )
        : next(
          "label",
          `Label the cases of ${subject}, the most useful first.`,
          () => openCases("", { split: subject, sort: "useful" }),
        );
    case "label-held-out":
      return next(
        `label ${subject}`,
        "Models are measured on these cases, so they need people's labels.",
        () => openCases("is:unlabelled", { split: subject }),
      );
    case "train":
      return store.tab === "train" ? null : next("train", "Train a model on these labels.", () => openTab("train"));
    case "threshold":
      if (store.tab === "audit" && isLive(subject)) audited = subject;
      return store.tab === "audit" || audited === subject ? null : next(
        "set a threshold",
        `Load run ${subject}, and see above what confidence it may act alone.`,
        () => runAside(() => openThreshold(subject)),
      );
  }
}

/** @param {CurveView} curve */
function isFlat({ points }) {
  const last = points.at(-1);
  const earlier = last && points.findLast(([labels]) => labels <= last[0] * 2 / 3);
  return Boolean(earlier && last[1] - earlier[1] < FLAT);
}
