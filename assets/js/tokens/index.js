/** The Tokens tab: the focused decision in any layout, token by token. */
/** @import {Encoding} from "../core/types.js" */
import { current } from "../core/cases.js";
import { button, el, fill, partsOf, setText, whenChanged } from "../core/dom.js";
import { runAside } from "../core/keys.js";
import { changed, onChange, store, toast } from "../core/store.js";
import { feed } from "../core/token-feed.js";
import { clearTokens, drawTokens, markerWeights, tokenOf, tokensIn } from "../core/token-spans.js";
import { plural } from "../core/words.js";
import { budgetParts } from "./budget.js";
import { mountChart } from "./chart.js";
import { markerRows, tokenRows } from "./details.js";
import { mountSettings } from "./settings.js";

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const drawSettings = mountSettings(parts);
  const drawChart = mountChart(parts.chart);
  const [onTokens, onMarkers] = [whenChanged(), whenChanged()];
  /** @type {Encoding | undefined} */
  let encoding;

  parts.tokens.onpointerover = ({ target }) => {
    const [token, question] = [tokenOf.get(/** @type {Element} */ (target)), current()?.questions[store.focus]];
    if (token && encoding && question) fill(parts.token, tokenRows(token, encoding, question));
  };
  parts["copy-ids"].onclick = () => runAside(() => encoding && copyIds(encoding));
  let isShown = true;
  new ResizeObserver(([{ contentRect }]) => {
    isShown = contentRect.width > 0;
    changed();
  }).observe(parts.tokens);

  onChange(() => {
    if (!isShown) return;
    const shown = current();
    const question = shown?.questions[store.focus];
    const prediction = question && store.predictions[0].get(question.input);
    const now = encoding = shown && feed.get(shown, store.focus);
    const weights = now ? markerWeights(now, prediction) : null;
    feed.follow();
    setText(parts.id, shown?.id ?? "No case to show");
    drawSettings(shown, now);
    onTokens([now, weights, feed.error, Boolean(question)], () => {
      const failure = feed.error &&
        el("p", "notice bad", `${feed.error} `, button("plain link", () => feed.retry(), "Try again"));
      fill(parts.notices, [failure, ...(now?.findings ?? []).map(notice)]);
      fill(parts.budget, now ? budgetParts(now) : []);
      fill(parts.token, [el("tr", "", el("td", "quiet", "Point at a token."))]);
      parts["copy-ids"].disabled = !now || Boolean(now.refusal);
      if (now) drawTokens(parts.tokens, now, weights, true);
      else clearTokens(parts.tokens, el("p", "quiet", question && !feed.error && "Tokenizing…"));
    });
    onMarkers([now, weights, String(question?.gold), prediction], () => {
      fill(parts.markers, now && question ? markerRows(now, question, weights) : []);
      const isOther = now && prediction?.p && !weights;
      setText(
        parts["markers-note"],
        isOther ? "The model read other tokens than these, so its markers are not these." : "",
      );
    });
    setText(
      parts["chart-title"],
      `${store.models[0].standIn ? "The stand-in's prediction" : "Prediction"} against gold`,
    );
    drawChart(shown, question);
  });
}

/** @param {[string, string]} finding */
function notice([code, message]) {
  const other = feed.about?.settings.view === "served" ? "trained" : "served";
  const showOther = () => {
    feed.chosen = { ...feed.chosen, view: other };
    changed();
  };
  const link = code === "train-serve-skew" && button("plain link", showOther, `Show as ${other}`);
  return el(
    "p",
    code === "notice" ? "notice" : "notice bad",
    code === "refused" && el("b", "", "Refused. "),
    `${message} `,
    link,
  );
}

/** @param {Encoding} encoding */
async function copyIds(encoding) {
  const ids = [...tokensIn(encoding)].flatMap((token) =>
    typeof token === "number" || token.index === null ? [] : [token.id]
  );
  if (!navigator.clipboard) throw new Error("The browser allows copying only on localhost or HTTPS. Use kevui encode.");
  await navigator.clipboard.writeText(JSON.stringify(ids));
  toast(`Copied ${plural(ids.length, "id")}.`);
}
