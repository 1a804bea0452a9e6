/** Numbers, options and times as people read them. */
/** @import {Finding, ModelView, QuestionView} from "messages" */
import { leaders } from "./weights.js";

const MOST_SHARES = 6;
const LONGEST_NAME = 80;

export const TYPE_NAMES = { noul: "yes or no", choice: "choice", score: "score" };

export const number = new Intl.NumberFormat("en").format;

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** A probability without its leading zero. @param {number} p */
export const short = (p) => p.toFixed(2).replace(/^0/, "");

/** An option's name, and what is left to say about it. @param {QuestionView} question @param {number} n @returns {[string, string]} */
export function optionWords(question, n) {
  const [key, description] = [question.keys[n], question.descriptions[n]];
  if (question.type === "noul") return [key === "true" ? "yes" : "no", description];
  return (question.type === "score" || question.textOnly) && description ? [description, ""] : [key, description];
}

/** Two decimals, or three where they say it exactly. @param {number} p */
export const weightWords = (p) => p.toFixed(6).endsWith("000") ? p.toFixed(3).replace(/0$/, "") : p.toFixed(2);

/** @param {string} text @param {number} length */
export const shortened = (text, length) => text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** @param {QuestionView} question @param {number[] | null} gold */
export const goldWords = (question, gold) => sharesWords(gold, (n) => optionWords(question, n)[0]);

/** Of many shares, those that stand out. `spoken` in `gold_words.py` says the same. @param {number[] | null} gold @param {(n: number) => string} nameOf */
export function sharesWords(gold, nameOf) {
  if (!gold) return "no gold";
  const given = [...gold.keys()].filter((n) => gold[n] > 0);
  const named = given.length > MOST_SHARES ? leaders(gold, MOST_SHARES) : given;
  const shares = named.map((n) =>
    shortened(nameOf(n), LONGEST_NAME) + (given.length > 1 ? ` ${weightWords(gold[n])}` : "")
  );
  return shares.join(", ") + (named.length < given.length ? `, and ${number(given.length - named.length)} more` : "");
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

/** Roughly, since it is an estimate. @param {number} seconds */
export function duration(seconds) {
  if (seconds < 55) return `${Math.max(5, 5 * Math.round(seconds / 5))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {[done: number, total: number]} bytes */
export const megabytes = (bytes) => `${bytes.map((count) => number(Math.round(count / 1e6))).join(" of ")} MB`;

/** @param {ModelView} model */
export const modelName = ({ name, shortName = name, standIn }) => `${shortName}${standIn ? " (stand-in)" : ""}`;

/** @param {ModelView} model */
export function phaseWords({ phase, download, device, precision }) {
  return {
    off: "no model",
    finding: "looking it up…",
    downloading: `downloading ${megabytes(download ?? [0, 0])}`,
    loading: "loading…",
    ready: `${device} ${precision}`.trim(),
    cancelled: "stopped",
    failed: "failed",
  }[phase];
}

/** @param {ModelView} model */
export const isStarting = ({ phase }) => ["finding", "downloading", "loading"].includes(phase);

/** The server's messages mark names with backticks, for the terminal. @param {string} message */
export const withQuotes = (message) => message.replace(/`([^`]*)`/g, "“$1”");

/** The text of a query that finds exactly these values. @param {string} field @param {string[]} values */
export function term(field, ...values) {
  return `${field}:${
    values.map((value) => /^[\p{L}\p{N}_.-]+$/u.test(value) ? value : `"${value.replaceAll('"', '""')}"`).join(",")
  }`;
}
