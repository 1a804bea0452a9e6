/** Many at once: the nearest unlabelled cases as a list. The labeler strikes the strays, and answers the rest. */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Question} from "../core/work/cases.js" */
import { blur, setText, showText } from "../core/base/dom.js";
import { onChange, store, toast } from "../core/base/store.js";
import { keyed } from "../core/base/weights.js";
import { plural, term } from "../core/base/words.js";
import { call, messageOf, newId } from "../core/server/api.js";
import { flush, outbox } from "../core/server/outbox.js";
import { accept, current, now } from "../core/work/cases.js";
import { digitsOf } from "../core/work/digits.js";
import { ignoreKeysFor, nameOf, reviewKeys, run } from "../core/work/keys.js";
import { correct, focused, goOn } from "../core/work/labelling.js";
import { focusOn, show } from "../core/work/list.js";
import { answeredTogether } from "../core/work/together.js";
import { AlikeAnswers } from "./alike-answers.js";
import { AlikeList } from "./alike-list.js";

/** @param {Parts} parts */
export function mountAlike(parts) {
  const dialog = parts["alike-dialog"];
  const list = new AlikeList(parts["alike-rows"], drawCount);
  const answers = new AlikeAnswers(parts["alike-answers"], parts["alike-find"], answerTheRest, () => list.focus());
  /** Changes with each opening, so that a late reply cannot fill a list that is about another case. @type {{question: Question} | null} */
  let opened = null;

  function open() {
    const [shown, question] = [current(), focused()];
    if (!shown || !question) return;
    if (store.you.role === "viewer") return toast("You are a viewer, so you cannot label.", true);
    if (store.you.isBlind || question.isAnswering) return toast("Your own answer is wanted here, a case at a time.");
    const mine = opened = { question };
    ignoreKeysFor(0); // Those typed after this one were meant for the list, and must not answer the case behind it.
    setText(parts["alike-title"], question.text || question.id);
    list.show([], "");
    answers.show(question, digitsOf(shown, question));
    tell("Finding the nearest cases…");
    dialog.showModal();
    list.focus();
    nearest(shown.ref, question.id).then(({ rows, notice }) => {
      if (opened !== mine) return;
      list.show(rows, question.id);
      tell(notice ?? (rows.length > 1 ? "" : "No other case of this split is free to be answered."));
    }, (error) => opened === mine && tell(messageOf(error), true));
  }

  /** @param {string} text */
  function tell(text, isBad = false) {
    showText(parts["alike-notice"], text);
    parts["alike-notice"].className = isBad ? "notice bad" : "quiet small";
  }

  function drawCount() {
    setText(parts["alike-count"], `Answer ${plural(list.chosen.length, "case")} with`);
    parts["alike-count"].hidden = parts["alike-answers"].hidden = list.isEmpty;
  }

  /** @param {number[]} gold In the order of the options of the case on screen. */
  function answerTheRest(gold) {
    const [rows, question] = [list.chosen, opened?.question];
    if (!question || !rows.length) return;
    const [group, weights] = [newId(), new Map(keyed(question.keys, gold))];
    for (const { case: { ref, questions } } of rows) {
      const own = questions.find(({ id }) => id === question.id);
      if (own) correct(own, own.keys.map((key) => weights.get(key) ?? 0), undefined, ref, group);
      answeredTogether.add(ref);
    }
    if (outbox.error) toast(`${plural(rows.length, "answer")} will be delivered when the server is back.`);
    close();
    run(carryOn);
  }

  /** The focus would otherwise linger in the closed dialog until the next frame, and take the next key. */
  function close() {
    opened = null;
    dialog.close();
    blur();
  }

  dialog.onkeydown = (event) => {
    const isOnButton = event.target instanceof HTMLButtonElement && ["Enter", " "].includes(event.key);
    if (event.ctrlKey || event.metaKey || event.altKey || event.target === parts["alike-find"] || isOnButton) return;
    const name = nameOf(event);
    if (name === "Escape") close();
    else if (!list.onKey(name) && (event.repeat || !answers.onKey(event, name))) return;
    event.preventDefault();
  };
  reviewKeys.m = open;
  reviewKeys.l = listAlike;
  parts["many-at-once"].onclick = () => run(open);
  parts["list-alike"].onclick = () => run(listAlike);
  onChange(() => {
    const question = focused();
    parts["list-alike"].hidden = !current() || store.you.isBlind;
    parts["many-at-once"].hidden = !question || Boolean(question.isAnswering) || store.you.role === "viewer";
  });
}

/** @param {string} ref @param {string} question */
async function nearest(ref, question) {
  await flush(); // What this labeler has answered a moment ago is not to be listed.
  const asOf = now();
  const reply = await call("alike", { ref, question });
  accept(reply.rows.map((row) => row.case), asOf); // So that their answers show before the server has them.
  return reply;
}

/** To the case's next open question, or else to the next case that is still to be done. */
function carryOn() {
  const questions = current()?.questions ?? [];
  const open = [...questions.keys()].filter((n) => !questions[n].gold);
  return open.length ? focusOn(open.find((n) => n >= store.focus) ?? open[0]) : goOn();
}

/** `like:` alone would mean a column of that name, where there is one. */
function listAlike() {
  const shown = current();
  if (!shown || store.you.isBlind) return;
  const order = store.sort === "useful" ? {} : { sort: "" }; // That one gives way by itself, and returns after the search.
  return show({ where: term("case.like", store.spansSplits ? shown.ref : shown.id), ...order });
}
