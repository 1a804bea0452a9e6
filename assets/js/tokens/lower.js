/** The lower panel: the whole split at these limits, the prediction against gold, or the effect of option order. */
/** @import {Busy, OfDecision, Orders, SurveyView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, fill, setText, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { modelName, number, plural } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { mountPlot } from "../core/widgets/plot.js";
import { openCases } from "../core/work/tabs.js";
import { feed } from "../core/work/token-feed.js";
import { answerOf, answersKey, whyNoAnswer } from "./answers.js";
import { Experiment } from "./experiment.js";
import { view } from "./view.js";

const CODES = /** @type {Record<string, string>} */ ({
  "state-cut": "state cut",
  "option-cut": "option or instructions cut",
  "options-identical": "options identical",
  "forged-marker": "special token in user text",
  "train-serve-skew": "trained and served differently",
  "unknown-tokens": "unknown tokens",
  "refused": "refused by the trainer",
});

/** @param {Parts} parts */
export function mountLower(parts) {
  const surveyed = new Asker("survey", 400);
  const charted = new Asker("chart", 80);
  const orders = new Experiment("order");
  const [histogram, chart, dots] = [
    mountPlot(parts.histogram, openCases),
    mountPlot(parts.chart),
    mountPlot(parts.dots),
  ];
  const buttons = /** @type {HTMLElement[]} */ ([...parts.panels.children]);
  const [onSurvey, onFit, onAnswers, onOrders] = [whenChanged(), whenChanged(), whenChanged(), whenChanged()];
  parts["order-status"].append(orders.status);
  for (const choice of buttons) {
    choice.onclick = () => {
      view.panel = choice.dataset.panel ?? "";
      choice.closest(".panel")?.scrollIntoView({ block: "nearest" });
      changed();
    };
  }

  return (
    /** @type {OfDecision | undefined} */ decision,
    /** @type {Question | undefined} */ question,
    /** @type {unknown} */ version,
  ) => {
    for (const choice of buttons) {
      choice.ariaPressed = String(choice.dataset.panel === view.panel);
      parts[`${choice.dataset.panel}-panel`].hidden = choice.dataset.panel !== view.panel;
    }
    const predictor = store.models[0].standIn ? "The stand-in's prediction" : "Prediction";
    setText(buttons[1], question?.isAnswering ? "Your own answer" : `${predictor} against gold`);
    if (view.panel === "split" && store.dataset) {
      const survey = surveyed.get({ split: store.split, settings: feed.chosen }, [
        store.revision?.[0],
        store.dataset.splits,
        store.models[0].run,
      ]);
      const done = survey && "figure" in survey ? survey : undefined;
      histogram(done?.figure);
      onFit([survey], () => fill(parts.fit, done ? fitWords(done) : []));
      onSurvey(
        [survey, surveyed.error],
        () => fill(parts.survey, surveyed.error ? [surveyed.failure()] : surveyTables(survey)),
      );
    } else if (view.panel === "prediction") {
      const predicted = store.models.map((_, slot) => answerOf(slot, question)?.p ?? null);
      chart(
        decision &&
          charted.get(
            { ...decision, gold: question?.gold ?? null, predicted, names: store.models.map(modelName) },
            version,
          ),
      );
      onAnswers(
        [charted.error, ...answersKey(question)],
        () =>
          fill(parts["chart-note"], [charted.failure(), ...store.models.map((_, slot) => whyNoAnswer(slot, question))]),
      );
    } else if (view.panel === "order") {
      const result = decision && orders.get(decision, version);
      const done = result && "figure" in result ? result : undefined;
      dots(done?.figure);
      onOrders(
        [result, orders.asker.error],
        () => fill(parts["order-result"], [orders.asker.failure(), done && orderWords(done)]),
      );
    }
  };
}

/** @param {SurveyView | Busy | undefined} survey */
function surveyTables(survey) {
  if (!survey || "isBusy" in survey) {
    const [done, total] = survey?.progress ?? [0, 0];
    return [
      el("p", "quiet", total ? `Checked ${number(done)} of ${plural(total, "decision")}…` : "Checking the split…"),
    ];
  }
  const link = (/** @type {number} */ count, /** @type {string} */ where) =>
    count ? button("plain link", () => openCases(where), number(count)) : el("span", "quiet", "0");
  const row = (/** @type {import("../core/base/dom.js").Child[]} */ cells, className = "") =>
    el("tr", className, ...cells.map((cell) => el("td", "", cell)));
  const head = (/** @type {string[]} */ ...names) => el("tr", "", ...names.map((name) => el("th", "", name)));
  const names = feed.about?.settings.view === "served" ? { ...CODES, refused: "refused as served" } : CODES;
  const codes = survey.counts.map(([code, count]) => row([names[code] ?? code, link(count, `has:${code}`)]));
  const limits = survey.limits.map(({ limit, decisions, tokens }) =>
    row([number(limit), link(decisions, `tokens>${limit}`), number(tokens)], limit === survey.limit ? "chosen" : "")
  );
  return [
    el("table", "", head("finding", "decisions"), ...codes),
    el("table", "", head("limit", "cuts", "tokens lost"), ...limits),
  ];
}

/** Each length is a button that sets it. @param {SurveyView} survey */
function fitWords({ fits_99, longest, head_needed }) {
  if (fits_99 === null || longest === null) return [];
  const setter = (/** @type {string} */ name, /** @type {number} */ length) =>
    button("chip", () => {
      feed.chosen = { ...feed.chosen, [name]: length };
      changed();
    }, number(length));
  const most = fits_99 < longest ? [`${plural(fits_99, "token")} would fit 99%, and `] : [];
  const all = [setter("max_length", longest), most.length ? " all." : " tokens would fit all."];
  const head = head_needed ? [" A head of ", setter("head_length", head_needed), " would fit the options."] : [];
  return [...most, ...all, ...head];
}

/** @param {Orders} orders */
function orderWords({ others, moved, flips }) {
  const top = flips
    ? el("b", "bad", `The top answer changes in ${number(flips)} of them.`)
    : "The top answer never changes.";
  return el(
    "p",
    "",
    `Under ${plural(others, "other order")}, up to ${moved.toFixed(3)} of the probability moves. `,
    top,
  );
}
