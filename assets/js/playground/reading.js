/** The tokens of the focused question, above the original's. */
/** @import {Played} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { el, fill, setText, whenChanged } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { number } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { budgetParts } from "../core/widgets/budget.js";
import { clearTokens, drawTokens, markerWeights } from "../core/widgets/token-spans.js";
import { feed } from "../core/work/token-feed.js";
import { draft } from "./draft.js";

const OTHER = "The bars come from the model's own tokens, and not from these, which follow the Tokens tab's settings.";

/** @param {Parts} parts */
export function mountReading(parts) {
  const asker = new Asker("play_tokens", 40);
  const redraws = [whenChanged(), whenChanged()];

  return (/** @type {Played | undefined} */ played) => {
    const { form, original, focus } = draft;
    const isFresh = Boolean(asker.get({ form, original, focus, settings: feed.chosen }, store.models[0].run));
    const [now, before] = asker.error ? [] : asker.last?.views ?? [];
    parts["play-reading"].classList.toggle("stale", !isFresh);
    parts["before-side"].hidden = !before || before.digest === now?.digest;
    const reader = asker.last?.isModels ? "the model" : `the ${asker.last?.settings.layout} layout`;
    for (const [n, [name, encoding]] of /** @type {const} */ ([["now", now], ["before", before]]).entries()) {
      const weights = markerWeights(encoding?.digest ?? "", played?.[name]?.answer);
      const isOther = Boolean(encoding && played?.[name]?.answer?.fed && !weights && isFresh);
      redraws[n]([encoding, isOther, String(weights), asker.error], () => {
        const size = encoding?.limit ? ` · ${number(encoding.length)} of ${number(encoding.limit)} tokens` : "";
        const title = encoding
          ? `What ${reader} reads for ${encoding.question}${asker.last?.isReconstructed ? ", reconstructed" : ""}`
          : "Tokens";
        setText(parts[`${name}-title`], (n ? "The original" : title) + size);
        fill(parts[`${name}-budget`], encoding ? budgetParts(encoding) : []);
        const notices = (encoding?.findings ?? []).map(([code, text]) =>
          el("p", code === "notice" ? "notice" : "notice bad", text)
        );
        if (!n) fill(parts["play-notices"], [asker.failure(), isOther && el("p", "notice", OTHER), ...notices]);
        if (encoding) return drawTokens(parts[`${name}-tokens`], encoding, { weights: () => weights, withCut: true });
        const advice = asker.last ? "The tokens show once the question is well formed." : "Tokenizing…";
        clearTokens(parts[`${name}-tokens`], el("p", "quiet", !asker.error && advice));
      });
    }
  };
}
