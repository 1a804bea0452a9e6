/** The Review tab. */
import { current } from "../core/cases.js";
import { afterPaint, button, el, fill, partsOf, setText, showText, whenChanged } from "../core/dom.js";
import { screen } from "../core/keys.js";
import { changed, onChange, store } from "../core/store.js";
import { TokenFeed } from "../core/token-feed.js";
import { clearTokens, drawTokens, markerWeights } from "../core/token-spans.js";
import { number } from "../core/words.js";
import { phaseWords } from "../frame/model-dialog.js";
import { mountCaseList } from "./case-list.js";
import { mountCasePanel } from "./case-panel.js";
import { mountPrompts } from "./prompts.js";
import { QuestionCard } from "./question-card.js";
import { mountSearch } from "./search.js";

/** @typedef {Record<string, import("../core/dom.js").Part>} Parts */

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  screen.isReviewing = () => root.checkVisibility();
  mountCasePanel(parts);
  mountQuestions(parts);
  mountStrip(parts);
  mountSearch(parts);
  mountPrompts(parts);
  mountCaseList(parts);
}

/** @param {Parts} parts */
function mountQuestions(parts) {
  /** @type {QuestionCard[]} */
  let cards = [];
  const [rebuild, reveal] = [whenChanged(), whenChanged()];
  onChange(() => {
    const shown = current();
    const { model, focus } = store;
    rebuild([store.dataset?.handle, shown?.ref, shown?.fingerprint], () => {
      cards = (shown?.questions ?? []).map((question, n) => new QuestionCard(question, n));
      fill(parts.cards, cards.map((card) => card.element));
    });
    shown?.questions.forEach((question, n) => cards[n].update(question, shown.holdsSoftGold));
    reveal(
      [cards, focus],
      () => requestAnimationFrame(() => cards[focus]?.element.scrollIntoView({ block: "nearest" })),
    );

    parts["model-legend"].hidden = model.phase === "off";
    const name = model.standIn ? "stand-in model" : "model";
    setText(parts["model-legend"], model.phase === "ready" ? name : `${name}: ${phaseWords(model)}`);
    showText(parts["model-note"], model.error ?? model.standIn);
    parts["model-note"].classList.toggle("bad", Boolean(model.error));
  });
}

/** @param {Parts} parts */
function mountStrip(parts) {
  const feed = new TokenFeed();
  const [redraw, onEncoding] = [whenChanged(), whenChanged()];
  let [isShown, turn] = [true, 0];
  new ResizeObserver(([{ contentRect }]) => {
    isShown = contentRect.width > 0;
    changed();
  }).observe(parts.strip);

  onChange(() => {
    const shown = current();
    const question = shown?.questions[store.focus];
    const encoding = shown && feed.get(shown, store.focus);
    const weights = encoding && question ? markerWeights(encoding, store.predictions.get(question.input)) : null;
    const isModels = !["off", "failed", "cancelled"].includes(store.model.phase);
    redraw([encoding, weights, feed.error, question?.id, isModels], () => {
      const reader = isModels ? "the model" : `the ${feed.about?.settings.layout} layout`;
      fill(parts["strip-title"], encoding ? stripTitle(reader, encoding) : ["Tokens"]);
      // The last decision's tokens go at once. The next are the slowest thing to draw, so the case is painted first.
      onEncoding([encoding], () => clearTokens(parts.strip));
      const mine = ++turn;
      if (encoding) return afterPaint(() => mine === turn && drawTokens(parts.strip, encoding, weights, false));
      const retry = feed.error && button("plain link", () => feed.retry(), "Try again");
      clearTokens(parts.strip, el("p", "quiet", feed.error ? `${feed.error} ` : question && "Tokenizing…", retry));
    });
    if (isShown) afterPaint(() => feed.follow());
  });
}

/** @param {string} reader @param {import("../core/types.js").Encoding} encoding */
function stripTitle(reader, { question, pieces, length, limit, refusal }) {
  const size = limit ? ` · ${number(length)} of ${number(limit)} tokens` : "";
  const cut = pieces.reduce((sum, { total, kept }) => sum + total - kept[1] + kept[0], 0);
  const warning = refusal ? `refused: ${refusal}` : cut > 0 && `${number(cut)} cut`;
  return [`What ${reader} reads for ${question}${size}`, warning && el("span", "bad", ` · ${warning}`)];
}
