/** The Tokens tab: the focused decision in any layout, token by token. */
/** @import {EncodingView} from "messages" */
/** @import {Part, Parts} from "../core/base/dom.js" */
/** @import {Case} from "../core/work/cases.js" */
import { button, copy, el, fill, partsOf, setText, whenChanged } from "../core/base/dom.js";
import { changed, store, toast } from "../core/base/store.js";
import { optionWords, plural } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { budgetParts } from "../core/widgets/budget.js";
import { clearTokens, drawTokens, markerWeights, tokensIn } from "../core/widgets/token-spans.js";
import { current } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { focusOn } from "../core/work/list.js";
import { watchTab } from "../core/work/tabs.js";
import { feed } from "../core/work/token-feed.js";
import { mountComparison } from "./comparison.js";
import { tokenRows } from "./details.js";
import { Encodings } from "./encodings.js";
import { mountLower } from "./lower.js";
import { mountMarkers } from "./markers.js";
import { mountPointing } from "./pointing.js";
import { mountSalience } from "./salience.js";
import { mountSettings } from "./settings.js";
import { SourceText } from "./source.js";
import { view } from "./view.js";

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const source = new SourceText(parts.source);
  const [drawComparison, drawMarkers] = [mountComparison(parts), mountMarkers(parts)];
  const [drawControls, drawSalience, drawLower] = [
    mountControls(parts),
    mountSalience(parts, source),
    mountLower(parts),
  ];
  const [onNotices, onSource, onTokens] = [whenChanged(), whenChanged(), whenChanged()];
  const encodings = new Encodings();
  parts.further.onclick = () => encodings.reachFurther();
  /** @type {Parameters<typeof mountPointing>[2]} */
  let describe = () => {};
  mountPointing(parts, source, (token) => describe(token));

  watchTab("tokens", root, () => {
    const shown = current();
    const question = shown?.questions[store.focus];
    const row = shown && feed.get(shown, store.focus);
    feed.follow();
    const decision = question && { refs: [shown.ref], question: question.id, settings: feed.chosen };
    const version = [question?.input, shown?.content, store.models[0].run];
    const [encoding, { isPacked }] = [encodings.get(shown, row), encodings];
    const error = feed.error || encodings.asker?.error;
    const questionOf = (/** @type {number} */ segment) => isPacked ? shown?.questions[segment - 1] : question;
    const weightsOf = (/** @type {number} */ segment) =>
      markerWeights(
        encoding?.branches?.[segment - 1] ?? row?.digest ?? "",
        store.predictions[0].get(questionOf(segment)?.input ?? ""),
      );
    const weights = weightsOf(store.focus + 1);

    drawControls(shown, row);
    parts.reading.hidden = Boolean(view.compare);
    onNotices([row, error, view.compare], () => {
      const failure = feed.error &&
        el("p", "notice bad", `${feed.error} `, button("plain link", () => feed.retry(), "Try again"));
      fill(parts.notices, [
        failure || encodings.asker?.failure(),
        ...(view.compare ? [] : row?.findings ?? []).map(notice),
      ]);
      fill(parts.budget, row ? budgetParts(row) : []);
    });
    onSource([encoding], () => {
      parts.further.hidden = !encoding?.pieces.some(({ ids, total }) => ids.length < total);
      source.show(encoding?.pieces.find((piece) => piece.role === "state"));
      fill(parts.token, [
        el("tr", "", el("td", "quiet", "Point at a token or the state. The [ and ] keys step through.")),
      ]);
    });
    const salience = drawSalience(decision, question, version, encoding);
    const allWeights = isPacked ? String(shown?.questions.map((_, n) => weightsOf(n + 1))) : weights;
    onTokens([encoding, allWeights, salience.key, error, Boolean(question)], () => {
      if (!encoding || !shown) {
        return clearTokens(parts.tokens, el("p", "quiet", question && !error && "Tokenizing…"));
      }
      drawTokens(parts.tokens, encoding, {
        weights: weightsOf,
        withCut: true,
        heading: headings(encoding, shown),
        tint: salience.tint,
      });
    });
    describe = (token) =>
      encoding &&
      fill(parts.token, tokenRows(token, encoding, questionOf(token.piece.segment), salience.effectOf(token)?.moved));
    drawMarkers(encoding, question, weights, isPacked ? store.focus + 1 : null);
    parts["copy-ids"].disabled = parts["copy-python"].disabled = !encoding || Boolean(encoding.refusal);
    parts["copy-ids"].onclick = () => runAside(() => encoding && copyIds(encoding));
    parts["copy-python"].onclick = () =>
      runAside(async () => {
        const code = decision && await call("python", { ...decision, packed: isPacked });
        if (!code) return;
        await copy(code);
        toast("Copied Python that makes these ids.");
      });
    drawComparison(decision && { ...decision, packed: isPacked }, question, version);
    drawLower(decision, question, version);
  });
}

/** @param {Parts} parts */
function mountControls(parts) {
  const drawSettings = mountSettings(parts.settings, () => feed.chosen, (chosen) => feed.chosen = chosen);
  /** @param {Part} field @param {() => void} deed */
  function on(field, deed) {
    field.onchange = () => {
      deed();
      field.blur();
      changed();
    };
  }
  on(parts.question, () => focusOn(Number(parts.question.value)));
  on(parts.colour, () => view.colour = parts.colour.value);
  on(parts.compare, () => view.compare = parts.compare.value);
  on(parts.packed, () => view.packed = parts.packed.checked ? "yes" : "no");
  parts.reset.onclick = () => {
    feed.chosen = {};
    changed();
  };

  const onCase = whenChanged();
  return (/** @type {Case | undefined} */ shown, /** @type {EncodingView | undefined} */ encoding) => {
    const hasViews = feed.about?.adjustable.includes("view");
    if (view.compare === "view" && hasViews === false) view.compare = "";
    setText(parts.id, shown?.id ?? "No case to show");
    onCase(
      [shown?.ref, shown?.content],
      () => fill(parts.question, (shown?.questions ?? []).map(({ id }, n) => new Option(id, String(n)))),
    );
    [parts.question.value, parts.colour.value, parts.compare.value] = [String(store.focus), view.colour, view.compare];
    parts.packed.checked = view.packed === "yes";
    parts["packed-choice"].hidden = feed.about?.settings.layout !== "kev";
    parts["compare-view"].disabled = !hasViews;
    parts.reset.hidden = Object.values(feed.chosen).every((value) => value === null);
    drawSettings(feed.about, encoding?.limit);
  };
}

/** @param {EncodingView} encoding @param {Case} shown @returns {((segment: number) => string) | undefined} */
function headings({ branches, attention }, { questions }) {
  if (branches) {
    return (n) => n ? `└ branch ${n}: ${questions[n - 1]?.id}` : "The shared state, which every branch sees";
  }
  if (attention === "segment") return (n) => `Row ${n + 1}: ${optionWords(questions[store.focus], n)[0]}`;
}

/** @param {[string, string]} finding */
function notice([code, message]) {
  const showBoth = () => {
    view.compare = "view";
    changed();
  };
  const link = code === "train-serve-skew" && button("plain link", showBoth, "Show both");
  return el(
    "p",
    code === "notice" ? "notice" : "notice bad",
    code === "refused" && el("b", "", "Refused. "),
    `${message} `,
    link,
  );
}

/** @param {EncodingView} encoding */
async function copyIds(encoding) {
  const ids = [...tokensIn(encoding)].flatMap((token) =>
    typeof token === "number" || token.index === null ? [] : [token.id]
  );
  await copy(JSON.stringify(ids));
  toast(`Copied ${plural(ids.length, "id")}.`);
}
