/** The Review tab. */
/** @import {EncodingView, ModelView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { afterPaint, button, el, fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store } from "../core/base/store.js";
import { modelName, number, phaseWords } from "../core/base/words.js";
import { clearTokens, drawTokens, markerWeights } from "../core/widgets/token-spans.js";
import { hintFor, isOutdatedProbe } from "../core/work/advice.js";
import { current } from "../core/work/cases.js";
import { digitsOf } from "../core/work/digits.js";
import { reviewKeys, run, screen } from "../core/work/keys.js";
import { reviewAndGoOn } from "../core/work/labelling.js";
import { goTo } from "../core/work/list.js";
import { watchTab } from "../core/work/tabs.js";
import { feed } from "../core/work/token-feed.js";
import { mountFilling } from "../filling/index.js";
import { setupDialog } from "../setup/index.js";
import { mountAlike } from "./alike.js";
import { mountCaseList } from "./case-list.js";
import { mountCasePanel } from "./case-panel.js";
import { mountCorrectAll } from "./correct-all.js";
import { mountEditButtons } from "./edit-buttons.js";
import { mountLearningNote } from "./learning-note.js";
import { mountPrompts } from "./prompts.js";
import { QuestionCard } from "./question-card.js";
import { mountSearch } from "./search.js";
import { guardKeys } from "./shifting-options.js";

/** Of a case with many questions, the rest are built as they come near. */
const FIRST_CARDS = 12;

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  screen.isReviewing = () => root.checkVisibility();
  watchTab("review", root);
  mountCasePanel(parts);
  const focusedCard = mountQuestions(parts);
  mountStrip(parts);
  mountSearch(parts);
  mountPrompts(parts, (n) => focusedCard()?.typeWeight(n));
  mountCaseList(parts);
  mountLearningNote(parts);
  mountCorrectAll(parts);
  mountAlike(parts);
  mountEditButtons(parts);
  mountFilling(root);
  mountTableNotes(parts);
  guardKeys();
  parts.previous.onclick = () => run(() => goTo(store.cursor - 1));
  parts.next.onclick = () => run(() => goTo(store.cursor + 1));
  parts["review-next"].onclick = () => run(reviewAndGoOn);
}

/** @param {Parts} parts @returns {() => QuestionCard | undefined} Gives the card in focus. */
function mountQuestions(parts) {
  /** @type {QuestionCard[]} */
  let cards = [];
  let [revealed, wanted] = [cards, FIRST_CARDS];
  parts["cards-scroller"].onscroll = () => {
    const { scrollTop, scrollHeight, clientHeight } = parts["cards-scroller"];
    if (scrollTop + 2 * clientHeight > scrollHeight) wanted = cards.length + FIRST_CARDS;
    changed();
  };
  parts.screen.onscroll = () => (wanted = Infinity, changed()); // On a phone the whole screen scrolls instead.
  const [rebuild, reveal] = [whenChanged(), whenChanged()];
  onChange(() => {
    const shown = current();
    const { models: [model, second], focus } = store;
    rebuild([dataHandle(), shown?.ref, shown?.content], () => {
      [cards, wanted] = [[], FIRST_CARDS];
      fill(parts.cards, []);
    });
    for (const question of shown?.questions.slice(cards.length, Math.max(wanted, focus + FIRST_CARDS)) ?? []) {
      cards.push(new QuestionCard(question, cards.length, shown ? digitsOf(shown, question) : null));
      parts.cards.append(cards[cards.length - 1].element);
    }
    shown?.questions.slice(0, cards.length).forEach((question, n) => {
      const doubt = store.sort === "suspect" || store.where.includes("suspect")
        ? shown.doubts.find(([id]) => id === question.id)?.[1]
        : undefined;
      cards[n].update(question, shown.holdsSoftGold, doubt);
    });
    // A new case starts at its top, which on a phone is the state and not the first question.
    reveal([cards, focus], () => {
      const isNew = cards !== revealed;
      revealed = cards;
      requestAnimationFrame(() => {
        if (isNew) parts["cards-scroller"].scrollTop = parts.screen.scrollTop = 0;
        if (!isNew || focus) cards[focus]?.element.scrollIntoView({ block: "nearest" });
      });
    });
    const asked = shown?.questions.filter((question) => question.isAnswering).length;
    const isAnswering = Boolean(asked) && asked === shown?.questions.length;
    const own = store.you.role === "viewer" ? "gold is hidden" : "your own answer";
    const amber = isAnswering ? own : asked ? "gold, or your answer where it is wanted" : "gold";
    setText(parts["gold-legend"], `${amber} (drag a bar for a soft label)`);
    parts.cards.classList.toggle("no-model", model.phase === "off");
    parts.cards.classList.toggle("no-second", second.phase === "off");
    const name = second.phase !== "off" ? modelName(model) : model.standIn ? "stand-in model" : "model";
    const hasOnlyHints = shown?.questions.length && shown.questions.every((its) => isOutdatedProbe(0, shown.ref, its));
    showText(parts["model-legend"], isAnswering || hasOnlyHints ? "" : legend(name, 0));
    parts["probe-legend"].hidden = !shown?.questions.some((its) => hintFor(shown.ref, its));
    showText(parts["second-legend"], legend(modelName(second), 1));
    showText(parts["model-note"], isAnswering ? "" : model.error ?? second.error ?? model.standIn);
    parts["model-note"].classList.toggle("bad", Boolean(model.error ?? second.error));
  });
  return () => cards[store.focus];
}

/** @param {Parts} parts */
function mountTableNotes(parts) {
  reviewKeys.g = parts["unfold-guidelines"].onclick = () => {
    parts["unfold-guidelines"].ariaPressed = String(parts.cards.classList.toggle("whole-guidelines"));
  };
  parts["set-up"].onclick = () => setupDialog.open();
  onChange(() => {
    const table = store.dataset?.table;
    parts["awaits-scan"].hidden = !table?.awaitsScan;
    parts["no-question"].hidden = !table?.needs || Boolean(current()?.questions.length);
    parts["set-up"].hidden = store.you.role !== "owner";
    setText(parts["set-up"], table?.needs === "columns" ? "Pick its columns" : "Write a question");
    parts["unfold-guidelines"].hidden = !current()?.questions.some((its) =>
      its.guidelines || its.optionGuidelines.length
    );
  });
}

/** @param {string} name @param {number} slot */
function legend(name, slot) {
  const model = store.models[slot];
  if (model.phase !== "ready") return model.phase === "off" ? "" : `${name}: ${phaseWords(model)}`;
  const isLearnt = current()?.questions.some(({ input }) => store.predictions[slot].get(input)?.isLearnt);
  return isLearnt ? `${name} (trained on this case)` : name;
}

/** @param {Parts} parts */
function mountStrip(parts) {
  const [redraw, onEncoding] = [whenChanged(), whenChanged()];
  let turn = 0;

  onChange(() => {
    const shown = current();
    const question = shown?.questions[store.focus];
    const encoding = shown && feed.get(shown, store.focus);
    const weights = encoding && question
      ? markerWeights(encoding.digest, store.predictions[0].get(question.input))
      : null;
    const isModels = Boolean(feed.about?.isModels);
    redraw([encoding, weights, feed.error, question?.id, isModels], () => {
      const reader = isModels ? "the model" : `the ${feed.about?.settings.layout} layout`;
      fill(parts["strip-title"], encoding ? stripTitle(reader, encoding) : ["Tokens"]);
      // The last decision's tokens go at once. The next are the slowest thing to draw, so the case is painted first.
      onEncoding([encoding], () => clearTokens(parts.strip));
      const mine = ++turn;
      if (encoding) {
        return afterPaint(() =>
          mine === turn && drawTokens(parts.strip, encoding, { weights: () => weights, onDrawn: revealMarkers })
        );
      }
      const retry = feed.error && button("plain link", () => feed.retry(), "Try again");
      clearTokens(parts.strip, el("p", "quiet", feed.error ? `${feed.error} ` : question && "Tokenizing…", retry));
    });
    if (store.tab === "review") afterPaint(() => feed.follow());
  });
}

/** A prompt ends with its markers, and may be taller than the strip. @param {HTMLElement} strip */
function revealMarkers(strip) {
  const markers = /** @type {HTMLElement[]} */ ([...strip.querySelectorAll(".marker")]);
  const [first, last] = [markers[0], markers.at(-1)];
  if (!last || last.offsetTop + last.offsetHeight <= strip.clientHeight) return;
  const line = parseFloat(getComputedStyle(strip).lineHeight);
  const needed = Math.ceil((last.offsetTop + last.offsetHeight - strip.clientHeight) / line);
  strip.scrollTop = line * Math.min(needed, Math.floor(first.offsetTop / line));
}

/** @param {string} reader @param {EncodingView} encoding */
function stripTitle(reader, { question, pieces, length, limit, refusal, findings }) {
  const size = limit ? ` · ${number(length)} of ${number(limit)} tokens` : "";
  const cut = pieces.reduce((sum, { total, kept }) => sum + total - kept[1] + kept[0], 0);
  const notice = findings.find(([code]) => code === "notice");
  const warning = refusal ? `refused: ${refusal}` : cut > 0 && `${number(cut)} cut`;
  return [
    `What ${reader} reads for ${question}${size}`,
    warning && el("span", "bad", ` · ${warning}`),
    notice && el("span", "aside", notice[1]),
  ];
}
