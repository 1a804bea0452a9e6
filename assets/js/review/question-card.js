/** One question, with gold and prediction as paired bars. It is built once for its case, then updated in place. */
/** @import {Prediction, Question} from "../core/types.js" */
import { current } from "../core/cases.js";
import { button, el, fill, prose, setText, showText, whenChanged } from "../core/dom.js";
import { run } from "../core/keys.js";
import { addToSplit, answer, choose, correct, endSplit } from "../core/labelling.js";
import { focusOn } from "../core/list.js";
import { changed, store, toast } from "../core/store.js";
import { mean, same, tops, withWeight } from "../core/weights.js";
import { goldWords, modelName, optionWords, plural } from "../core/words.js";

const LISTED = 12;
const FOLDED_ABOVE = 24;

/** @typedef {{element: HTMLElement, gold: HTMLElement, typed: HTMLInputElement, bars: HTMLElement[], numbers: HTMLElement[]}} OptionRow */

export class QuestionCard {
  /** @type {Map<number, OptionRow>} */
  #rows = new Map();
  /** The weights under the pointer, while a bar is dragged. @type {number[] | null} */
  #dragged = null;
  /** Typed weights stay as typed while the next ones are entered. @type {Set<number>} */
  #pinned = new Set();
  #isUnfolded = false;
  #badges = el("span", "row badges");
  #options = el("div", "options");
  #doubt = prose("notice doubt", "");
  #recorded = el("p", "quiet small");
  #foot = el("div");
  #redraw = whenChanged();
  #relist = whenChanged();
  #renotice = whenChanged();
  #ref = current()?.ref;
  #question;
  #position;

  /** @param {Question} question @param {number} position */
  constructor(question, position) {
    this.#question = question;
    this.#position = position;
    const title = el(
      "span",
      "title",
      prose("asks", question.text),
      " ",
      prose("quiet small", `${question.id} · ${question.type}`),
    );
    this.element = el(
      "article",
      "panel card",
      el("div", "card-head", title, this.#badges),
      this.#options,
      this.#recorded,
      this.#doubt,
      this.#foot,
    );
    this.element.onpointerdown = () => this.#act(() => {});
  }

  /** @param {Question} question @param {boolean} holdsSoftGold @param {string} [doubt] Why it is suspect. */
  update(question, holdsSoftGold, doubt) {
    showText(this.#doubt, question.corrected ? "" : doubt);
    const [live, second] = store.predictions.map((known) => known.get(question.input));
    const prediction = live ?? question.recorded ?? undefined;
    showText(
      this.#recorded,
      prediction && !live ? `Recorded earlier with ${store.recordedBy}, until the live model answers.` : "",
    );
    this.element.classList.toggle("recorded", Boolean(prediction && !live));
    const isFocused = store.focus === this.#position;
    this.#question = question;
    this.#redraw([question, prediction, second, isFocused, this.#dragged, this.#isUnfolded], () => {
      const [gold, predicted] = [this.#dragged ?? question.gold, prediction?.p ?? null];
      if (!isFocused) this.#pinned.clear();
      this.element.ariaCurrent = isFocused ? "true" : null;
      this.#list(predicted);
      const best = tops(gold);
      for (const [n, row] of this.#rows) {
        row.element.classList.toggle("top", best.includes(n));
        drawBar(row.gold, gold?.[n]);
        if (document.activeElement !== row.typed) row.typed.value = gold?.[n].toFixed(2) ?? "";
        for (const [slot, weights] of [predicted, second?.p].entries()) {
          drawBar(row.bars[slot], weights?.[n]);
          setText(row.numbers[slot], weights?.[n].toFixed(2) ?? "");
        }
      }
      fill(this.#badges, badges(question, gold, predicted, second?.p));
    });
    // Apart from the rest: a button that is replaced between press and release gets no click.
    this.#renotice([
      JSON.stringify([question.rivals, question.status, question.gold]),
      prediction?.error,
      second?.error,
    ], () => {
      fill(this.#foot, this.#notices([prediction, second], holdsSoftGold));
    });
  }

  /** A long list shows its start, and whatever has weight. @param {number[] | null} predicted */
  #list(predicted) {
    const { keys, gold } = this.#question;
    const isWhole = this.#isUnfolded || keys.length <= FOLDED_ABOVE;
    const weighty = (/** @type {number} */ n) => (gold?.[n] ?? 0) > 0.004 || (predicted?.[n] ?? 0) > 0.05;
    const listed = [...keys.keys()].filter((n) => isWhole || n < LISTED || weighty(n));
    this.#relist([String(listed)], () => {
      this.#rows = new Map(listed.map((n) => [n, this.#rows.get(n) ?? this.#row(n)]));
      const unfold = () => (this.#isUnfolded = true) && changed();
      const left = keys.length - listed.length;
      const more = left > 0 &&
        button("plain more", unfold, `Show ${plural(left, "more option")}, or press . to find one`);
      fill(this.#options, [...[...this.#rows.values()].map((row) => row.element), more]);
    });
  }

  /** @param {number} n @returns {OptionRow} */
  #row(n) {
    const [name, description] = optionWords(this.#question, n);
    const key = this.#question.type === "noul" ? "NY"[n] : n < 9 ? String(n + 1) : "·";
    const count = this.#question.votes?.[n];
    const votes = Boolean(count) && el("span", "quiet small votes", ` · ${plural(count ?? 0, "vote")}`);
    const label = el(
      "button",
      "plain option",
      el("kbd", "", key),
      el("span", "", prose("name", name), " ", prose("quiet small", description), votes),
    );
    label.onclick = (event) => this.#act(() => event.shiftKey ? addToSplit(n) : answer(n));
    const [gold, ...bars] = ["gold", "model", "second"].map((name) => el("div", `fill ${name}`));
    const numbers = [el("span", "model"), el("span", "second")];
    const track = el("div", "bars", gold, ...bars);
    track.onpointerdown = (event) => this.#drag(event, track, n);
    const typed = Object.assign(el("input", "gold"), {
      inputMode: "decimal",
      placeholder: "–",
      ariaLabel: `Gold for ${name}`,
    });
    typed.onfocus = () => typed.select();
    typed.onchange = () => this.#type(typed.value, n);
    typed.onblur = () => setTimeout(() => typed.value = this.#question.gold?.[n].toFixed(2) ?? "");
    typed.onkeydown = ({ key }) => {
      if (key === "Escape") typed.value = this.#question.gold?.[n].toFixed(2) ?? "";
      if (key === "Escape" || key === "Enter") typed.blur();
    };
    return {
      element: el("div", "option-row", label, track, el("div", "numbers", typed, ...numbers)),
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
      this.#dragged = withWeight(this.#weights(), n, p);
      changed();
    };
    bars.onpointerup = bars.onpointercancel = ({ type }) => {
      const gold = this.#dragged;
      bars.onpointermove = this.#dragged = null;
      this.#pinned.clear();
      if (gold && type === "pointerup") this.#act(() => choose(this.#question, gold));
      changed();
    };
  }

  /** @param {string} text @param {number} n */
  #type(text, n) {
    const p = Number(text.trim().replace(",", ".").replace(/%$/, "e-2") || NaN);
    if (!(p >= 0 && p <= 1)) return toast("A weight is a number from 0 to 1, such as 0.25 or 25%.", true);
    this.#act(() => {
      choose(this.#question, withWeight(this.#weights(), n, p, this.#pinned));
      this.#pinned.add(n);
    });
  }

  #weights() {
    return this.#question.gold ?? this.#question.keys.map(() => 0);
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

  /** @param {(Prediction | undefined)[]} predictions @param {boolean} holdsSoftGold */
  #notices(predictions, holdsSoftGold) {
    const question = this.#question;
    const { gold, rivals, status, reason } = question;
    const offer = (/** @type {number[]} */ weights, /** @type {string} */ text) =>
      button(
        "chip",
        () => this.#act(() => correct(this.#question, weights)),
        `${text}: ${goldWords(question, weights)}`,
      );
    const offers = rivals.map((rival) =>
      rival.gold
        ? offer(rival.gold, status === "outside" ? "Apply again" : `Take ${rival.author}'s`)
        : el("span", "", `${rival.author} chose ${rival.text}.`)
    );
    const keep = gold && !rivals.some((rival) => same(rival.gold, gold)) && offer(gold, "Keep the file's");
    const maySettle = store.you.role === "owner" || status === "outside";
    const isLossy = !holdsSoftGold && gold && gold.filter((p) => p > 0).length > 1;
    const saved = tops(gold).length > 1 ? "A tie leaves the file's as it is" : "The file gets the top option";
    return [
      rivals.length > 0 &&
      el("div", "notice bad", reason, maySettle ? el("div", "row", ...offers, keep) : " An owner settles it."),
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
function badges({ type, values, status, corrected, reviewed, isAnswering }, gold, predicted, second) {
  const meanOf = (/** @type {string} */ name, /** @type {number[] | null} */ weights) =>
    el("span", name, weights ? mean(weights, values).toFixed(2) : "–");
  const disagrees = gold && predicted && !tops(gold).includes(tops(predicted)[0]);
  /** @type {[unknown, string, string][]} */
  const states = [
    [isAnswering, gold ? "good" : "", gold ? "answered" : "your answer is wanted"],
    [status === "conflict", "bad", "conflict"],
    [status === "outside", "bad", "changed outside"],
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
