/** Numbers, options and times as people read them. */
/** @import {Finding, Question} from "./types.js" */

export const number = new Intl.NumberFormat("en").format;

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A probability without its leading zero. @param {number} p */
export const short = (p) => p.toFixed(2).replace(/^0/, "");

/** An option's name, and what is left to say about it. @param {Question} question @param {number} n @returns {[string, string]} */
export function optionWords(question, n) {
  const [key, description] = [question.keys[n], question.descriptions[n]];
  if (question.type === "noul") return [key === "true" ? "yes" : "no", description];
  return (question.type === "score" || question.textOnly) && description ? [description, ""] : [key, description];
}

/** @param {Question} question @param {number[] | null} gold */
export function goldWords(question, gold) {
  if (!gold) return "no gold";
  const given = [...gold.entries()].filter(([, p]) => p > 0);
  const share = (/** @type {number} */ p) => given.length > 1 ? ` ${p.toFixed(2)}` : "";
  return given.slice(0, 6).map(([n, p]) => optionWords(question, n)[0].slice(0, 24) + share(p)).join(", ");
}

/** @param {Finding} finding */
export function findingWords({ file, line, message, ...about }) {
  const place = [file, line && `line ${line}`, about.case, about.question].filter(Boolean).join(", ");
  return `${place}: ${message}`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "a moment ago";
  if (minutes < 60) return `${plural(minutes, "minute")} ago`;
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {[done: number, total: number]} bytes */
export const megabytes = (bytes) => `${bytes.map((count) => number(Math.round(count / 1e6))).join(" of ")} MB`;

/** The last part of a model's name, or a server's host. @param {import("./types.js").Model} model */
export function modelName({ name, standIn }) {
  const last = /^https?:/.test(name) ? name.split("/")[2] : name.split(/[\\/]/).filter(Boolean).at(-1);
  return `${last}${standIn ? " (stand-in)" : ""}`;
}

/** The text of a query that finds exactly these values. @param {string} field @param {string[]} values */
export function term(field, ...values) {
  return `${field}:${
    values.map((value) => /^[\p{L}\p{N}_.-]+$/u.test(value) ? value : `"${value.replaceAll('"', '""')}"`).join(",")
  }`;
}
