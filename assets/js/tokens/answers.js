/** What a model has said to the focused decision, or why it has said nothing. */
/** @import {Question} from "../core/work/cases.js" */
import { el } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { modelName, phaseWords } from "../core/base/words.js";

/** @param {number} slot @param {Question | undefined} question */
export const answerOf = (slot, question) => store.predictions[slot].get(question?.input ?? "");

/** Stands where the model's answer would. @param {number} slot @param {Question | undefined} question */
export function whyNoAnswer(slot, question) {
  const [model, answer] = [store.models[slot], answerOf(slot, question)];
  if (!question || question.isHidden || question.isSpotCheck || answer?.p) return null;
  const error = answer?.error ?? model.error;
  if (error) return el("p", "notice bad", `No answer from ${modelName(model)}. ${error}`);
  if (model.phase === "off") {
    return slot ? null : el("p", "quiet small", "No model: load one from the menu at the top.");
  }
  return el("p", "quiet small", `${modelName(model)}: ${model.phase === "ready" ? "predicting…" : phaseWords(model)}`);
}

/** Changes whenever `whyNoAnswer` would. @param {Question | undefined} question */
export const answersKey = (question) =>
  store.models.flatMap((
    model,
    slot,
  ) => [answerOf(slot, question), modelName(model), phaseWords(model), question?.input]);
