/** The cases that the page holds: as the server last sent them, with the outbox's actions laid over them. */
/** @import {Action, CaseView, Changed, EntryView, NewsView, QuestionView} from "messages" */
import { changed, dataHandle, store } from "../base/store.js";
import { same } from "../base/weights.js";
import { goldWords } from "../base/words.js";
import { call } from "../server/api.js";
import { outbox } from "../server/outbox.js";
import { fetchMembers, places } from "./members.js";

/** @typedef {QuestionView & {isAnswering?: boolean}} Question With `isAnswering`, `gold` is the viewer's own answer. */
/** @typedef {Partial<EntryView> & Pick<EntryView, "id" | "kind" | "author" | "time">} Entry One that is unsent has no time. */
/** @typedef {Omit<CaseView, "questions" | "history"> & {questions: Question[], history: Entry[]}} Case */

const AHEAD = 16;
const BEHIND = 4;
const HELD = 300;

/** `asOf` orders replies, which may overtake each other. @type {Map<string, {value: Case, asOf: number, isStale: boolean}>} */
const held = new Map();
/** When the page last heard that a case had changed. @type {Map<string, number>} */
const revised = new Map();
/** Cases whose marks are from before the server began to count afresh. The marks stay until it has finished. @type {Set<string>} */
let unconfirmed = new Set();
/** Cases that came with a hidden decision. Answering reveals its gold, but further keys must still change the answer. */
const beingAnswered = new Set();
/** Decisions that came awaiting a spot check. While the list lasts, no prediction may tempt a change of their answer. */
const beingChecked = new Set();
let [clock, staleAsOf, isPrefetching] = [0, 0, false];

export const now = () => ++clock;

/** @param {Case[]} cases @param {number} asOf When they were asked for. */
export function accept(cases, asOf) {
  for (const value of cases) {
    if ((held.get(value.ref)?.asOf ?? 0) > asOf) continue;
    if (value.questions.some((question) => question.isHidden)) beingAnswered.add(value.ref);
    for (const question of value.questions) {
      const key = `${question.id} ${value.ref}`;
      if (question.isSpotCheck) beingChecked.add(key);
      if (beingChecked.has(key)) Object.assign(question, { isSpotCheck: true, input: "", recorded: null });
    }
    held.delete(value.ref);
    held.set(value.ref, { value, asOf, isStale: asOf < Math.max(staleAsOf, revised.get(value.ref) ?? 0) });
  }
  for (const ref of held.keys()) {
    if (held.size > HELD && ref !== store.members[store.cursor]) held.delete(ref);
  }
  changed();
}

/** @param {NewsView} news */
export function acceptNews({ revision, isWhole, marks, ...counts }) {
  if (store.revision?.[0] === revision[0] && store.revision[1] > revision[1]) return;
  if (isWhole) {
    unconfirmed = new Set(store.marks.keys());
    revised.clear();
    outdate(now());
  }
  for (const [ref, names] of marks) {
    mark(ref, names);
    if (!isWhole) revised.set(ref, now());
    const entry = held.get(ref);
    if (entry) entry.isStale = true;
  }
  // What a case says of its twin goes by the gold of both.
  const refs = new Set(marks.map(([ref]) => ref));
  for (const entry of refs.size ? held.values() : []) {
    entry.isStale ||= entry.value.twins.some(([, ref]) => refs.has(ref));
  }
  if (!counts.isCounting) unconfirmed.forEach((ref) => mark(ref, []));
  Object.assign(store, { revision, counts });
  changed();
}

/** @param {string} ref @param {string[]} names */
function mark(ref, names) {
  const gained = Number(names.includes("reviewed")) - Number(store.marks.get(ref)?.includes("reviewed") ?? false);
  if (places.has(ref)) store.list.reviewed += gained;
  store.marks.set(ref, names);
  unconfirmed.delete(ref);
}

/** Cases that were asked for before `asOf` are fetched again. The old ones show meanwhile. @param {number} asOf */
export function outdate(asOf) {
  staleAsOf = Math.max(staleAsOf, asOf);
  for (const entry of held.values()) entry.isStale ||= entry.asOf < asOf;
}

/** The reply to something that changed the journal. @param {Changed} reply */
export function acceptChange({ news, cases }) {
  acceptNews(news);
  if (!isBehindAnEdit()) accept(cases, now());
}

/** The list's refs may then name no case, until it has been asked for again. */
export const isBehindAnEdit = () => store.counts.edits !== store.listedEdits;

/** The ref and fingerprint of the case on screen, of those after it, and then of those before. @returns {[string, string][]} */
export function around() {
  const { members, cursor } = store;
  const before = members.slice(Math.max(cursor - BEHIND, 0), cursor).reverse();
  return [...members.slice(cursor, cursor + AHEAD), ...before].flatMap((ref) => {
    const value = held.get(ref)?.value;
    return value ? [[ref, value.fingerprint]] : [];
  });
}

/** For after an edit, when a case that the page holds may ask something else, or have handed on its ref. */
export const forgetCases = () => held.clear();

outbox.onDelivered = acceptChange;

/** With a new list, and before its cases are accepted. */
export const stopChecking = () => beingChecked.clear();

/** With a new list, what has been answered shows its gold. */
export function stopAnswering() {
  for (const ref of beingAnswered) {
    if (!held.get(ref)?.value.questions.some((question) => question.isHidden)) beingAnswered.delete(ref);
  }
}

export function forgetAll() {
  held.clear();
  beingAnswered.clear();
  beingChecked.clear();
  Object.assign(store, { revision: null, marks: new Map() });
}

/** @param {string} ref @returns {Case | undefined} */
export function caseAt(ref) {
  const value = held.get(ref)?.value;
  const mine = outbox.waiting.filter((action) => action.ref === ref && action.data === dataHandle());
  return value && mine.reduce(applied, store.sort === "queue" || beingAnswered.has(ref) ? forAnswering(value) : value);
}

/** @type {WeakMap<Case, Case>} */
const answering = new WeakMap();

/** Where an independent answer is wanted, the labeler's own stands in place of the gold and the prediction. @param {Case} value */
function forAnswering(value) {
  if (!answering.has(value)) {
    const blank = {
      input: "",
      recorded: null,
      rivals: [],
      votes: null,
      corrected: false,
      filledBy: null,
      status: /** @type {const} */ ("untouched"),
      isAnswering: true,
    };
    const questions = value.questions.map((its) =>
      its.isAsked ? { ...its, ...blank, gold: its.mine, reviewed: its.isMineCurrent } : its
    );
    const isAsked = questions.some((its) => its.isAsked);
    const history = value.history.filter(({ author }) => author === "you");
    answering.set(
      value,
      isAsked
        ? { ...value, questions, history, findings: [], meta: [], twins: [], doubts: [], reviewed: false }
        : value,
    );
  }
  return answering.get(value) ?? value;
}

export const current = () => caseAt(store.members[store.cursor]);

/** @param {string[]} refs */
export async function load(refs) {
  const [asOf, data] = [now(), dataHandle()];
  const cases = await call("cases", { refs });
  if (data === dataHandle()) accept(cases, asOf);
}

/** Keep the cases around the cursor at hand, and up to date. Neighbours are fetched a few at a time. */
export function prefetch() {
  const { members, cursor } = store;
  const lacks = (/** @type {string} */ ref) => held.get(ref)?.isStale ?? true;
  const urgent = members.slice(Math.max(cursor - 1, 0), cursor + AHEAD - BEHIND).flat();
  if (!store.trouble) fetchMembers(cursor - 50, cursor + 200)?.catch(() => {});
  if (isPrefetching || store.trouble || isBehindAnEdit() || !urgent.some(lacks)) return;
  isPrefetching = true;
  load(members.slice(Math.max(cursor - BEHIND, 0), cursor + AHEAD + 1).filter(lacks))
    .then(() => isPrefetching = false, () => setTimeout(() => isPrefetching = false, 1000))
    .then(changed);
}

/** A case's marks in the list. @param {string} ref */
export function marksOf(ref) {
  const shown = outbox.waiting.some((action) => action.ref === ref) && caseAt(ref);
  if (!shown) return store.marks.get(ref) ?? [];
  const holds = {
    conflict: shown.questions.some((question) => question.rivals.length),
    flagged: shown.flagged,
    filled: shown.questions.some((question) => question.filledBy),
    corrected: shown.questions.some((question) => question.corrected),
    reviewed: shown.reviewed,
  };
  return Object.entries(holds).filter(([, value]) => value).map(([name]) => name);
}

/** What the server will make of an action. @param {Case} before @param {Action} action @returns {Case} */
function applied(before, action) {
  if (before.history.some((entry) => entry.id === action.id)) return before;
  /** @type {[string, string] | null} */
  let change = null;
  let answer = "";
  const questions = before.questions.map((question, n) => {
    if (question.filledBy && action.shown) { // Reviewing the case makes this gold the reviewer's own.
      return { ...question, filledBy: null, heads: [`${action.id}-${n}`], corrected: true, reviewed: true };
    }
    if (question.id !== action.question || question.fingerprint !== action.fingerprint) return question;
    if (action.kind === "confirmation" || !action.gold) return { ...question, reviewed: true };
    const given = new Map(action.gold); // A table's options may have changed since.
    const gold = question.keys.map((key) => given.get(key) ?? 0);
    if (action.kind === "answer") {
      answer = goldWords(question, gold);
      return { ...question, gold, reviewed: true };
    }
    change = [goldWords(question, question.gold), goldWords(question, gold)];
    const corrected = question.status === "saved" || !same(gold, question.base);
    const status = /** @type {const} */ ("pending");
    return { ...question, gold, status, heads: [action.id], rivals: [], filledBy: null, corrected, reviewed: true };
  });
  const isReviewed = action.kind === "confirmation" && action.question === undefined;
  return {
    ...before,
    questions,
    flagged: action.flagged ?? before.flagged,
    reviewed: before.reviewed || isReviewed || questions.every((question) => question.reviewed),
    history: [...before.history, { ...action, author: "you", time: "", change, answer }],
  };
}
