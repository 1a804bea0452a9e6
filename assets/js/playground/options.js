/** A question form's options. Whatever goes by an option's place follows when one comes or goes. */
/** @import {OptionForm, QuestionForm} from "messages" */
import { scaled, withWeights } from "../core/base/weights.js";

/** @param {QuestionForm} form */
export const goldOf = ({ options }) =>
  options.some(([, , weight]) => weight) ? options.map(([, , weight]) => Number(weight)) : null;

/** @param {QuestionForm} form @param {number[] | null} gold */
export function setGold({ options }, gold) {
  options.forEach((option, n) => option[2] = gold?.[n] ? String(gold[n]) : "");
}

/** Each option's name, and what is left to say about it. @param {QuestionForm} form @returns {[string, string][]} */
export function wordsOf({ type, options, textOnly }) {
  return options.map(([key, [text]], n) => {
    if (type === "noul") return [["no", "yes"][n], text];
    return (type === "score" || textOnly) && text ? [text, ""] : [key, text];
  });
}

/** @param {QuestionForm} form @param {number} n @param {OptionForm} option */
export function insertOption(form, n, option) {
  const weight = Number(option[2]);
  form.options.splice(n, 0, option);
  if (weight) setGold(form, withWeights(goldOf(form) ?? [], new Map([[n, weight]])));
  reorder(form, (order) => [...order.map((other) => other < n ? other : other + 1), n]);
  form.values = null;
}

/** @param {QuestionForm} form @param {number} n */
export function removeOption(form, n) {
  const [option] = form.options.splice(n, 1);
  form.removed = [...form.removed ?? [], [n, option]];
  if (Number(option[2])) setGold(form, scaled(goldOf(form) ?? []));
  reorder(form, (order) => order.filter((other) => other !== n).map((other) => other < n ? other : other - 1));
  form.values = form.values?.toSpliced(n, 1);
}

/** @param {QuestionForm} form */
export function putBackOption(form) {
  const [n, option] = form.removed?.pop() ?? [];
  if (n !== undefined && option) insertOption(form, Math.min(n, form.options.length), option);
}

/** Laya's `option_order` lists every option by its place. @param {QuestionForm} form @param {(order: number[]) => number[]} change */
function reorder(form, change) {
  try {
    const extra = JSON.parse(form.extra || "{}");
    if (Array.isArray(extra?.option_order)) {
      form.extra = JSON.stringify({ ...extra, option_order: change(extra.option_order) });
    }
  } catch {
    // It is not JSON, which the question's own notice says.
  }
}
