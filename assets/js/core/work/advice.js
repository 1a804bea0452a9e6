/** What the probe has told the page: which cases come next and why, its hints, and its curves. */
/** @import {CurveView, LearningView, NextView, Wish} from "messages" */
/** @import {Case, Question} from "./cases.js" */
import { changed, store } from "../base/store.js";

const AHEAD = 24;
const TOLD_OF = 40;
const REMEMBERED = 300;

/** The cases of this list that have been on screen, the latest last. They never move. @type {Set<string>} */
export const visited = new Set();
/** @type {Map<string, NextView>} */
export const picks = new Map();
/** By question. @type {Map<string, CurveView>} */
export const curves = new Map();
/** The latest hints, by `keyOf`. @type {Map<string, number[]>} */
let hints = new Map();
/** Those that have been on screen, which stay as they were. @type {Map<string, number[]>} */
const shown = new Map();
let adviceId = "";

const keyOf = (/** @type {string} */ ref, /** @type {string} */ input) => `${input} ${ref}`;

/** @param {string | undefined} ref */
export function visit(ref) {
  if (ref) visited.add(ref);
}

/** For a new list. @param {LearningView | null} view @param {string | undefined} ref The case that it opens on. */
export function startAdvice(view, ref) {
  [visited, picks, curves].forEach((its) => its.clear());
  for (const key of shown.keys()) if (!key.endsWith(` ${ref}`)) shown.delete(key);
  acceptLearning(view);
  visit(ref);
}

/** @param {LearningView | null} view */
export function acceptLearning(view) {
  store.learning = view;
  if (!view) [picks, curves, shown].forEach((its) => its.clear());
  if (view?.curve) curves.set(view.curve.question, view.curve);
  if (view && !view.advice) return changed();
  const advice = view?.advice ?? { id: "", cases: [], hints: [] };
  for (const ref of picks.keys()) if (!visited.has(ref)) picks.delete(ref);
  for (const pick of advice.cases) if (!visited.has(pick.ref)) picks.set(pick.ref, pick);
  hints = new Map(advice.hints.map(([ref, input, weights]) => [keyOf(ref, input), weights]));
  adviceId = advice.id;
  changed();
}

/** For a poll. @param {Case | undefined} current @returns {Wish} */
export function wishForAdvice(current) {
  const isServed = current?.questions.every(({ gold, input }) => gold || shown.has(keyOf(current.ref, input)));
  const start = store.cursor + Number(Boolean(isServed));
  return {
    listing: store.sort === "useful" ? store.list.listing : "",
    passed: [...visited].slice(-TOLD_OF),
    ahead: store.members.slice(start, start + AHEAD).flat(),
    advice: adviceId,
  };
}

/** The probe's weights for a question of the case on screen. From now on they stay. @param {string} ref @param {Question} question */
export function hintFor(ref, question) {
  if (isUnaided(question)) return undefined;
  const key = keyOf(ref, question.input);
  const latest = question.gold || shown.has(key) ? undefined : hints.get(key);
  if (latest) shown.set(key, latest);
  for (const old of shown.size > REMEMBERED ? [...shown.keys()].slice(0, -REMEMBERED) : []) shown.delete(old);
  return shown.get(key);
}

/** Why the case on screen was picked, if that was for this question. @param {string} ref @param {Question} question */
export function reasonFor(ref, question) {
  const pick = picks.get(ref);
  return pick?.question === question.id && !isUnaided(question) ? pick.reason : "";
}

/** The model `probe` was fitted once. Where there is no gold, the one that goes on learning speaks for it. @param {number} slot @param {string} ref @param {Question} question */
export function isOutdatedProbe(slot, ref, question) {
  const isLive = store.learning && !store.learning.error;
  return /^probe(:|$)/.test(store.models[slot].name) && Boolean(hintFor(ref, question) || (isLive && !question.gold));
}

/** @param {Question} question */
const isUnaided = (question) => question.isAsked || question.isSpotCheck;
