/** What a labeler does to the case on screen. */
/** @import {Action, Undo} from "messages" */
/** @import {Case, Question} from "./cases.js" */
import { changed, store, toast } from "../base/store.js";
import { even, keyed, same, tops } from "../base/weights.js";
import { withQuotes } from "../base/words.js";
import { call } from "../server/api.js";
import { flush, outbox, post } from "../server/outbox.js";
import { hintFor, isOutdatedProbe } from "./advice.js";
import { acceptChange, caseAt, current } from "./cases.js";
import { focusOn, goTo, jumpTo, show, showAgain } from "./list.js";
import { pastThoseAnswered } from "./together.js";

/** The even split being built. It lasts while its correction is the case's latest entry. */
let split = { entry: "", question: "", chosen: /** @type {number[]} */ ([]) };

export const focused = () => current()?.questions[store.focus];

/** @param {Question} question @param {number[]} gold @param {string} [model] @param {string} [group] */
export function correct(question, gold, model, ref = store.members[store.cursor], group = undefined) {
  return send({ kind: question.isAnswering ? "answer" : "correction", ref, model, group, ...asSeen(question, gold) });
}

/** The screen may be older than the journal, so an action says what it was made on. @param {Question} question @param {number[]} gold */
function asSeen({ id, keys, fingerprint, heads, base }, gold) {
  return { question: id, fingerprint, gold: keyed(keys, gold), heads, base: base && keyed(keys, base) };
}

/** Keeping the gold that shows is a confirmation, unless it is disputed or a model's. @param {Question} question @param {number[]} gold */
export function choose(question, gold, ref = store.members[store.cursor]) {
  if (!same(gold, question.gold) || question.rivals.length || question.isAnswering || question.filledBy) {
    return correct(question, gold, undefined, ref);
  }
  return send({ kind: "confirmation", ref, ...asSeen(question, gold) });
}

/** @param {Parameters<typeof post>[0]} fields */
function send(fields) {
  const about = caseAt(fields.ref); // Its id and split are for a download of unsent actions.
  if (store.dataset?.table?.needs && !about?.questions.length) return void toast("This table has no question yet.");
  if (store.you.role !== "viewer") return post({ ...fields, case: about?.id, split: about?.split });
  toast("You are a viewer, so you cannot label. Ask an owner to make you a labeler.", true);
}

/** @param {number} n */
export function answer(n) {
  const question = focused();
  if (!question || n >= question.keys.length) return;
  const isOnlyTop = String(tops(question.gold)) === String(n);
  choose(question, isOnlyTop && question.gold ? question.gold : even(question.keys.length, [n]));
  focusOn(store.focus + 1);
}

/** @param {boolean} yes */
export function answerNoul(yes) {
  if (focused()?.type === "noul") answer(Number(yes));
}

export function harden() {
  const question = focused();
  if (question?.gold) choose(question, even(question.keys.length, [tops(question.gold)[0]]));
}

/** @param {number} n */
export function addToSplit(n) {
  const question = focused();
  if (!question || n >= question.keys.length) return;
  const before = current()?.history.at(-1)?.id === split.entry && question.id === split.question ? split.chosen : [];
  const chosen = before.includes(n) ? before.filter((option) => option !== n) : [...before, n];
  if (!chosen.length) return;
  split = { entry: correct(question, even(question.keys.length, chosen))?.id ?? "", question: question.id, chosen };
}

export function endSplit() {
  split = { entry: "", question: "", chosen: [] };
}

export function takeModel() {
  const question = focused();
  const [ref, [model]] = [store.members[store.cursor], store.models];
  const isProbes = question && (model.phase === "off" || isOutdatedProbe(0, ref, question));
  const predicted = isProbes ? hintFor(ref, question) : question && store.predictions[0].get(question.input)?.p;
  if (question?.isAnswering || question?.isSpotCheck) {
    return toast("Your own answer is wanted here, so the model's is hidden.");
  }
  if (model.standIn) return toast("This model is only a stand-in, so its answers cannot be taken as gold.");
  if (question && predicted) correct(question, predicted, model.phase === "off" ? "probe" : model.name);
  else if (question) toast("There is no prediction here to take.");
}

/** @param {"confirmation" | "flag" | "note"} kind @param {Partial<Action>} fields */
function mark(kind, fields = {}, about = current()) {
  if (about) send({ kind, ref: about.ref, fingerprint: about.fingerprint, ...fields });
}

export function reviewAndGoOn() {
  const questions = current()?.questions ?? [];
  for (const its of questions) {
    if (its.isAnswering && its.gold && !its.reviewed) correct(its, its.gold); // Their answer from an earlier round.
  }
  if (!questions.some((question) => question.isAnswering) && store.you.role !== "viewer") {
    mark("confirmation", {
      shown: questions.map(({ id, keys, gold }) => [id, gold && keyed(keys, gold)]),
      heads: questions.flatMap(({ heads }) => heads),
    });
  }
  return goOn();
}

/** To the next case, past any that have been answered along with another. */
export function goOn() {
  const next = pastThoseAnswered(store.cursor + 1);
  if (next === store.members.length && !store.list.isSearching) {
    toast(
      store.sort === "queue"
        ? "No other case is free for you now. Press R to look again."
        : "That was the last case in this list.",
    );
  }
  return goTo(next);
}

export const toggleFlag = () => mark("flag", { flagged: !current()?.flagged });

/** @param {string} note @param {Case} about */
export const writeNote = (note, about) => mark("note", { note }, about);

/** The server undoes the journal's last action, so the outbox is delivered first. @param {Undo} what */
export async function undo(what = {}) {
  await delivered();
  const reply = await editing(async () => {
    const reply = await call("undo", what);
    acceptChange(reply);
    if (!reply.ref) await showAgain();
    return reply;
  });
  if (!reply.ref) return toast(withQuotes(reply.told));
  await (reply.changesList ? show({ ref: reply.ref }) : jumpTo(reply.ref));
  const isThere = current()?.ref === reply.ref;
  if (isThere) focusOn(current()?.questions.findIndex((question) => question.id === reply.question) ?? 0);
  toast(reply.told);
}

/** Run what may make or undo an edit, and then follows it by itself. @template T @param {() => Promise<T>} deed */
export async function editing(deed) {
  store.isEditing = true;
  try {
    return await deed();
  } finally {
    store.isEditing = false;
    changed();
  }
}

export async function save() {
  store.isSaving = true;
  changed();
  try {
    await delivered();
    const reply = await call("save", {});
    acceptChange(reply);
    toast(reply.told, !reply.isWhole);
  } finally {
    store.isSaving = false;
    changed();
  }
}

export async function delivered() {
  if (!await flush()) throw new Error(`${outbox.error} Your answers wait in this browser.`);
}
