/** The slider for a wanted accuracy, and the threshold that it gives. It goes by validation and test, whatever is open. */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {TrustView} from "messages" */
import { button, el, fill, setText, whenChanged } from "../core/base/dom.js";
import { acceptModels, changed, store } from "../core/base/store.js";
import { modelName, plural, withQuotes } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { mountPlot } from "../core/widgets/plot.js";
import { runAside } from "../core/work/keys.js";
import { openCases } from "../core/work/tabs.js";

/** The slider's stops, in percent. They are closer where a step matters more. */
const STOPS = [50, 60, 70, 75, 80, 85, 88, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 99.5, 99.9];

/** @param {Parts} parts */
export function mountTrust(parts) {
  const asker = new Asker("threshold");
  const [slider, menu, plot] = [parts["trust-accuracy"], parts["trust-question"], mountPlot(parts["trust-chart"])];
  const [onScope, redraw] = [whenChanged(), whenChanged()];
  /** The latest, which stays while the slider moves. Its sentence names its own accuracy. @type {TrustView | undefined} */
  let trust;
  Object.assign(slider, { max: STOPS.length - 1, value: STOPS.indexOf(95), oninput: changed });
  menu.onchange = changed;

  /** @param {boolean} isAudited The open split comes first, since the model predicts one split at a time. */
  return (isAudited) => {
    const { dataset, models: [model], revision } = store;
    const percent = STOPS[Number(slider.value)];
    onScope([dataset?.handle, store.listedEdits, model.run], () => trust = undefined);
    const request = { accuracy: Number((percent / 100).toFixed(3)), question: menu.value };
    const isWanted = model.phase === "ready" && (isAudited || trust);
    const answer = isWanted ? asker.get(request, [revision, model.run, model.scoring?.state]) : undefined;
    if (answer && "sentence" in answer) trust = answer;
    parts.trust.hidden = model.phase !== "ready" || !(trust || asker.error);
    setText(parts["trust-title"], `When it may act alone · ${modelName(model)}`);
    setText(parts["trust-percent"], `${percent}%`);
    slider.setAttribute("aria-valuetext", `${percent}%`);
    redraw([trust, asker.error, model.scoring?.state], () => {
      const { questions = [], question, figure, notes = [], links = [] } = trust ?? {};
      parts["trust-controls"].hidden = parts["trust-chart"].hidden = !figure;
      menu.hidden = questions.length < 2;
      if (String(questions) !== String([...menu.options].map(({ value }) => value))) {
        fill(menu, questions.map((id) => new Option(id, id, false, id === question)));
      }
      setText(parts["trust-sentence"], withQuotes(trust?.sentence ?? ""));
      parts["trust-sentence"].className = trust?.isContradicted ? "notice bad" : figure ? "verdict" : "quiet";
      fill(parts["trust-notes"], [asker.failure(), ...notes.map((note) => el("p", "quiet small", note))]);
      fill(parts["trust-links"], [
        trust?.unpredicted && store.you.isTrusted && model.scoring?.state !== "running" && predict(trust.unpredicted),
        ...links.map(({ text, split, query }) => button("chip", () => openCases(query, { split }), text)),
      ]);
    });
    plot(trust?.figure ?? undefined);
  };
}

/** @param {[string, number]} unpredicted */
function predict([split, count]) {
  const score = async () => acceptModels(await call("score", { slot: 0, split }));
  return button("chip", () => runAside(score), `Predict ${plural(count, "decision")} of ${split}`);
}
