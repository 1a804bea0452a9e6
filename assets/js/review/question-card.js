/** One question, with gold and prediction as paired bars. It is built once for its case, then updated in place. */
/** @import {PredictionView} from "messages" */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, fill, prose, setText, showText, whenChanged, wrappable } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { mean, tops, withWeights } from "../core/base/weights.js";
import { modelName, number, optionWords, plural } from "../core/base/words.js";
import { FIRST_OPTIONS, OptionList } from "../core/widgets/option-list.js";
import { WeightEditor } from "../core/widgets/weight-editor.js";
import { hintFor, isOutdatedProbe, reasonFor } from "../core/work/advice.js";
import { current } from "../core/work/cases.js";
import { reviewKeys, run } from "../core/work/keys.js";
import { addToSplit, answer, choose, correct, endSplit } from "../core/work/labelling.js";
import { focusOn } from "../core/work/list.js";
import { editQuestion } from "../edits/question.js";
import { setupDialog } from "../setup/index.js";
import { conflictNotice } from "./conflict-notice.js";

/** @typedef {{element: HTMLElement, gold: HTMLElement, typed: HTMLInputElement, bars: HTMLElement[], numbers: HTMLElement[]}} OptionRow */

export class QuestionCard {
  /** The weights under the pointer, while a bar is dragged. @type {number[] | null} */
  #dragged = null;
  #wasFocused = false;
  #badges = el("span", "row badges");
  #unfold = button("plain more", () => (this.#list.isUnfolded = true, changed()));
  #doubt = prose("notice doubt", "");
  #reason = prose("reason quiet small", "");
  #recorded = el("p", "quiet small");
  #foot = el("div");
  #redraw = whenChanged();
  #renotice = whenChanged();
  #ref = current()?.ref ?? "";
  #digits;
  #question;
  #position;
  #weights;
  /** @type {OptionList<OptionRow>} */
  #list;

  /** @param {Question} question @param {number} position @param {number[] | null} digits As `digitsOf` gives them. */
  constructor(question, position, digits) {
    this.#digits = digits;
    this.#question = question;
    this.#position = position;
    const count = question.keys.length;
    this.#weights = new WeightEditor(count, (gold) => this.#act(() => choose(this.#question, gold)));
    this.#list = new OptionList(question.type, count, (n) => this.#row(n), digits);
    const find = this.#list.isLong &&
      button(
        "plain more find",
        () => this.#act(reviewKeys["."]),
        el("kbd", "", "."),
        `Find one of ${number(count)} options`,
      );
    const title = el(
      "span",
      "title",
      prose("asks", question.text),
      " ",
      prose("quiet small", `${question.id} · ${question.type}`),
      " ",
      ...store.you.role === "owner" ? this.#editLinks() : [],
    );
    this.element = el(
      "article",
      this.#list.isLong ? "panel card long-names" : "panel card",
      el("div", "card-head", title, this.#badges),
      question.guidelines && prose("guidelines", question.guidelines),
      this.#reason,
      find,
      this.#list.element,
      this.#weights.notice,
      find && this.#unfold,
      this.#recorded,
      this.#doubt,
      this.#foot,
    );
    this.element.onpointerdown = () => this.#act(() => {});
    this.#list.element.addEventListener("focusin", () => this.#act(() => {}));
  }

  /** Put the keyboard in an option's weight. @param {number} n */
  typeWeight(n) {
    this.#list.reveal(n).typed.focus();
  }

  /** @param {Question} question @param {boolean} holdsSoftGold @param {string} [doubt] Why it is suspect. */
  update(question, holdsSoftGold, doubt) {
    showText(this.#doubt, question.corrected ? "" : doubt);
    showText(this.#reason, reasonFor(this.#ref, question));
    const hint = hintFor(this.#ref, question);
    const isOutdated = store.models.map((_, slot) => isOutdatedProbe(slot, this.#ref, question));
    const [live, second] = store.predictions.map((known, slot) =>
      isOutdated[slot] ? undefined : known.get(question.input)
    );
    const prediction = live ?? (isOutdated[0] ? null : question.recorded) ?? undefined;
    this.element.classList.toggle("hinted", Boolean(hint));
    this.element.classList.toggle("only-hinted", isOutdated[0]);
    showText(
      this.#recorded,
      prediction && !live ? `Recorded earlier with ${store.recordedBy}, until the live model answers.` : "",
    );
    this.element.classList.toggle("recorded", Boolean(prediction && !live));
    this.element.classList.toggle("filled", Boolean(question.filledBy));
    const isFocused = store.focus === this.#position;
    this.#question = question;
    if (this.#wasFocused && !isFocused && !this.#weights.isUnkept) this.#weights.forget();
    this.#wasFocused = isFocused;
    const [gold, predicted] = [this.#dragged ?? question.gold, prediction?.p ?? null];
    const sides = [predicted, second?.p, hint, ...question.rivals.map((rival) => rival.gold), question.votes];
    if (!this.#dragged) this.#list.show(gold, sides);
    this.#redraw([question, prediction, second, hint, isFocused, this.#dragged, this.#list.listed], () => {
      this.element.ariaCurrent = isFocused ? "true" : null;
      this.#weights.show(gold);
      showText(this.#unfold, this.#list.folded ? `Show ${plural(this.#list.folded, "more option")}` : "");
      const best = tops(gold);
      for (const [n, row] of this.#list.rows) {
        row.element.classList.toggle("top", best.includes(n));
        drawBar(row.gold, gold?.[n]);
        for (const [slot, weights] of [predicted, second?.p, hint].entries()) {
          drawBar(row.bars[slot], weights?.[n]);
          setText(row.numbers[slot], weights?.[n].toFixed(2) ?? "");
        }
      }
      fill(this.#badges, badges(question, gold, predicted, second?.p));
    });
    // Apart from the rest: a button that is replaced between press and release gets no click.
    this.#renotice([
      JSON.stringify([question.rivals, question.status, question.gold, question.isReworded]),
      prediction?.error,
      second?.error,
    ], () => {
      fill(this.#foot, this.#notices([prediction, second], holdsSoftGold));
    });
  }

  /** A table has a form for its questions, with their guidelines and types. */
  #editLinks() {
    const { id, isColumn, type } = this.#question;
    const link = (/** @type {string} */ text, /** @type {string} */ ariaLabel, /** @type {() => void} */ open) =>
      Object.assign(button("plain link small", open, text), { ariaLabel, ariaHasPopup: "dialog" });
    const edit = link(
      "edit",
      `Edit the question ${id}`,
      () => isColumn ? setupDialog.open(id) : editQuestion(this.#question),
    );
    if (!isColumn || type === "noul") return [edit];
    return [
      edit,
      " ",
      link("rename or merge", `Rename or merge options of ${id}`, () => editQuestion(this.#question, true)),
    ];
  }

  /** @param {number} n @returns {OptionRow} */
  #row(n) {
    const [name, description] = optionWords(this.#question, n);
    const digit = (this.#digits?.indexOf(n) ?? n) + 1;
    const key = this.#question.type === "noul" ? "NY"[n] : digit && digit <= FIRST_OPTIONS ? String(digit) : "";
    const count = this.#question.votes?.[n];
    const votes = Boolean(count) && el("span", "quiet small votes", ` · ${plural(count ?? 0, "vote")}`);
    const label = el(
      "button",
      "plain option",
      el("kbd", "", key),
      el("span", "", wrappable("name", name), " ", prose("quiet small", description), votes),
    );
    label.tabIndex = -1; // It has keys of its own, and Tab must lead from one weight to the next.
    label.onclick = (event) => this.#act(() => event.shiftKey ? addToSplit(n) : answer(n));
    const [gold, ...bars] = ["gold", "model", "second", "probe"].map((name) => el("div", `fill ${name}`));
    const numbers = [el("span", "model"), el("span", "second"), el("span", "probe")];
    const track = el("div", "bars", gold, ...bars);
    track.onpointerdown = (event) => this.#drag(event, track, n);
    const typed = this.#weights.box(n, `Gold for ${name}`);
    const guidelines = this.#question.optionGuidelines[n] && prose("guidelines", this.#question.optionGuidelines[n]);
    return {
      element: el("div", "option-row", label, track, el("div", "numbers", typed, ...numbers), guidelines),
      gold,
      typed,
      bars,
      numbers,
    };
  }

  /** A mere click changes nothing: it takes a drag. @param {PointerEvent} start @param {HTMLElement} bars @param {number} n */
  #drag(start, bars, n) {
    if (start.button !== 0) return;
    const { left, width } = bars.getBoundingClientRect();
    bars.setPointerCapture(start.pointerId);
    bars.onpointermove = ({ clientX }) => {
      if (!this.#dragged && Math.abs(clientX - start.clientX) < 3) return;
      const p = Math.round(100 * Math.min(Math.max((clientX - left) / width, 0), 1)) / 100;
      this.#dragged = withWeights(this.#question.gold ?? this.#question.keys.map(() => 0), new Map([[n, p]]));
      changed();
    };
    bars.onpointerup = bars.onpointercancel = ({ type }) => {
      const gold = this.#dragged;
      bars.onpointermove = this.#dragged = null;
      if (gold && type === "pointerup") this.#act(() => choose(this.#question, gold));
      changed();
    };
  }

  /** The pointer waits its turn behind the keys, and does nothing if they have left this case. @param {() => void} deed */
  #act(deed) {
    run(() => {
      if (current()?.ref !== this.#ref) return;
      if (store.focus !== this.#position) endSplit();
      focusOn(this.#position);
      deed();
    });
  }

  /** @param {(PredictionView | undefined)[]} predictions @param {boolean} holdsSoftGold */
  #notices(predictions, holdsSoftGold) {
    const question = this.#question;
    const { gold, rivals } = question;
    const isLossy = !holdsSoftGold && gold && gold.filter((p) => p > 0).length > 1;
    const saved = tops(gold).length > 1 ? "A tie leaves the file's as it is" : "The file gets the top option";
    return [
      rivals.length > 0 && conflictNotice(question, (weights) => this.#act(() => correct(this.#question, weights))),
      isLossy &&
      el("p", "notice", `This row holds one label. ${saved}, and the journal keeps the rest.`),
      ...predictions.map((given, slot) =>
        given?.error && el("p", "notice", `No answer from ${modelName(store.models[slot])}. ${given.error}`)
      ),
    ];
  }
}

/** @param {HTMLElement} bar @param {number | undefined} p */
function drawBar(bar, p) {
  bar.style.width = `${100 * (p ?? 0)}%`;
  bar.style.visibility = p === undefined ? "hidden" : "";
}

/** @param {Question} question @param {number[] | null} gold @param {number[] | null} predicted @param {number[] | null} [second] */
function badges(
  { type, values, status, corrected, reviewed, isAnswering, isSpotCheck, filledBy },
  gold,
  predicted,
  second,
) {
  const meanOf = (/** @type {string} */ name, /** @type {number[] | null} */ weights) =>
    el("span", name, weights ? mean(weights, values).toFixed(2) : "–");
  const disagrees = gold && predicted && !tops(gold).includes(tops(predicted)[0]);
  /** @type {[unknown, string, string][]} */
  const states = [
    [isAnswering && store.you.role === "viewer", "", "hidden while answers are collected"],
    [isAnswering && !gold, "", "your answer is wanted"],
    [isAnswering && !reviewed, "", "your earlier answer: Enter keeps it"],
    [isAnswering, "good", "answered"],
    [status === "conflict", "bad", "conflict"],
    [status === "outside", "bad", "changed outside"],
    [filledBy, "filled", `filled by ${filledBy}`],
    [isSpotCheck && !gold, "", "spot check"],
    [isSpotCheck, "good", "answered"],
    [corrected, "good", "corrected"],
    [reviewed, "good", "confirmed"],
    [!gold, "", "no gold"],
    [disagrees, "bad", "model disagrees"],
  ];
  const [, tone, text] = states.find(([holds]) => holds) ?? [];
  return [
    type === "score" &&
    el(
      "span",
      "quiet small",
      "mean ",
      meanOf("gold", gold),
      " / ",
      meanOf("model", predicted),
      second && " / ",
      second && meanOf("second", second),
    ),
    text && el("span", `badge ${tone}`, text),
  ];
}
