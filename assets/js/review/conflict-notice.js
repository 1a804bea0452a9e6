/** Why a question is disputed, with each side as a button. */
/** @import {Rival} from "messages" */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, wrappable } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { same } from "../core/base/weights.js";
import { goldWords } from "../core/base/words.js";
import { keepLabels } from "../edits/question.js";

/** @param {Question} question @param {(gold: number[]) => void} settle */
export function conflictNotice(question, settle) {
  const { gold, rivals, status, reason } = question;
  if (store.you.role !== "owner" && status !== "outside") {
    return el("div", "notice bad", reason, " An owner settles it.");
  }
  const offer = (/** @type {string} */ deed, /** @type {number[]} */ weights) =>
    button("chip", () => settle(weights), wrappable("", `${deed}: ${goldWords(question, weights)}`));
  const offers = rivals.map((rival) =>
    rival.gold
      ? offer(status === "outside" ? "Apply again" : `Take ${sideWords(rival, rivals)}`, rival.gold)
      : wrappable(
        "",
        `${rival.isYours ? "You" : rival.author} ${rival.isConfirmation ? "confirmed" : "chose"} ${rival.text}.`,
      )
  );
  const keep = gold && !rivals.some((rival) => same(rival.gold, gold)) && offer("Keep the file's", gold);
  const keepAll = question.isReworded &&
    button("chip", () => keepLabels(question), "Keep all its labels that still fit…");
  return el("div", "notice bad", reason, el("div", "row", ...offers, keep, keepAll));
}

/** Two sides can have one author, as from two tabs. @param {Rival} rival @param {Rival[]} rivals The oldest first. */
function sideWords(rival, rivals) {
  const { author, isYours, isConfirmation } = rival;
  if (isConfirmation) return `what ${isYours ? "you" : author} confirmed`;
  const own = rivals.filter((its) => its.author === author && !its.isConfirmation);
  if (own.length === 1) return isYours ? "yours" : `${author}'s`;
  return `${isYours ? "your" : `${author}'s`} ${rival === own.at(-1) ? "latest" : "earlier"}`;
}
