/** The focused question tried on the table's first rows: the model's answers, and the token budget. */
/** @import {QuestionDraft, TriedRow} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { el, fill, prose, setText, showText, whenChanged, wrappable } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { leaders } from "../core/base/weights.js";
import { modelName, number, phaseWords } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { budgetParts } from "../core/widgets/budget.js";
import { feed } from "../core/work/token-feed.js";

const SHARES = 2;

/** @param {Parts} parts Returns a function that draws the trial, and gives the server's remark on each draft. */
export function mountTrial(parts) {
  const [answers, tokens] = [new Asker("try_questions", 250), new Asker("try_tokens", 100)];
  const [onAnswers, onTokens] = [whenChanged(), whenChanged()];

  return (/** @type {QuestionDraft[]} */ questions, /** @type {number} */ focus) => {
    const [[model], shape] = [store.models, store.dataset?.table?.shape];
    const fresh = [
      answers.get({ questions, focus }, [model.run, model.phase, shape]),
      tokens.get({ questions, focus, settings: feed.chosen }, [model.run, shape]),
    ];
    const [tried, encoding] = [answers.last, tokens.error ? null : tokens.last?.views[0]];
    parts.trial.classList.toggle("stale", !fresh.every(Boolean));
    const hasModel = model.phase !== "off";
    setText(parts["trial-title"], hasModel ? `What ${modelName(model)} answers` : "The first rows");
    const readiness = !tried?.names.length ? "Its answers show once the question is complete." : "";
    showText(
      parts["trial-note"],
      !hasModel
        ? "No model is loaded, so there are no answers to show. You can label without one."
        : model.phase !== "ready"
        ? `The model: ${phaseWords(model)}`
        : readiness || (tried?.isBusy ? "Predicting…" : "These are the model's answers, and not labels."),
    );
    onAnswers([tried, answers.error], () => {
      const errors = new Set(tried?.rows.map(({ answer }) => answer?.error));
      fill(parts["trial-rows"], [
        answers.failure(),
        ...[...errors].map((error) => error && el("p", "notice bad", `No answer. ${error}`)),
        ...tried?.rows.map((row) => rowElement(row, tried.names)) ?? [],
      ]);
    });
    onTokens([encoding, tokens.error], () => {
      const size = encoding?.limit ? `${number(encoding.length)} of ${number(encoding.limit)} tokens` : "Tokens";
      const layout = tokens.last?.isModels ? "" : `, in the ${tokens.last?.settings.layout} layout`;
      setText(parts["budget-title"], encoding ? `${size} for the longest of these${layout}` : "Tokens");
      fill(parts["trial-budget"], encoding ? budgetParts(encoding) : []);
      fill(parts["trial-notices"], [
        tokens.failure(),
        !encoding && !tokens.error && el("p", "quiet small", "The budget shows once the question is complete."),
        ...encoding?.findings.map(([code, text]) => el("p", code === "notice" ? "notice" : "notice bad", text)) ?? [],
      ]);
    });
    return tried?.remarks.length === questions.length ? tried.remarks : [];
  };
}

/** @param {TriedRow} row @param {string[]} names */
function rowElement({ text, answer }, names) {
  const shares = leaders(answer?.p, SHARES, 0).flatMap((n) => {
    const [p, bar] = [answer?.p?.[n] ?? 0, el("div", "fill model")];
    bar.style.width = `${100 * p}%`;
    return [wrappable("", names[n]), bar, p.toFixed(2)].map((part) => el("div", "", part));
  });
  return el("div", "tried", prose("", text), el("div", "shares", ...shares));
}
