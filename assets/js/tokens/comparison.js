/** Two encodings of one decision, aligned: each token of the first above its counterpart in the second. */
/** @import {Answers, Comparison, OfDecision, PredictionView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Question} from "../core/work/cases.js" */
import { button, el, fill, prose, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { modelName, number, optionWords, plural, short } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { clearTokens, drawInSteps, visible } from "../core/widgets/token-spans.js";
import { feed } from "../core/work/token-feed.js";
import { mountSettings } from "./settings.js";
import { view } from "./view.js";

/** @param {Parts} parts */
export function mountComparison(parts) {
  const compared = new Asker("compare", 60);
  const answered = new Asker("compare_answers", 300);
  const described = new Asker("tokens");
  parts["other-settings"].append(...[...parts.settings.children].map((field) => field.cloneNode(true)));
  const drawSettings = mountSettings(parts["other-settings"], () => view.other, (chosen) => view.other = chosen);
  parts.ids.oninput = () => {
    view.ids = parts.ids.value;
    changed();
  };
  const [onPairs, onSummary] = [whenChanged(), whenChanged()];

  return (
    /** @type {OfDecision | undefined} */ decision,
    /** @type {Question | undefined} */ question,
    /** @type {unknown} */ version,
  ) => {
    parts["other-row"].hidden = parts.comparison.hidden = !view.compare;
    parts["other-settings"].hidden = view.compare !== "settings";
    parts.ids.hidden = view.compare !== "ids";
    if (parts.ids.value !== view.ids) parts.ids.value = view.ids;
    if (!view.compare || !decision) return;
    const other = otherSide();
    if (view.compare === "settings") {
      described.get({ ...decision, questions: [], settings: other }, store.models[0].run);
      drawSettings(described.last, undefined);
    }
    const request = { ...decision, ...(view.compare === "ids" ? { ids: view.ids } : { other }) };
    const isAsked = view.compare !== "ids" || Boolean(view.ids.trim());
    const result = isAsked ? compared.get(request, version) : undefined;
    const answers = result && view.compare !== "ids" ? answered.get(request, version) : undefined;
    const names = sideNames();
    parts["other-name"].textContent = view.compare === "view" ? `Above: ${names[0]}. Below: ${names[1]}.` : "Below:";
    onPairs([result], () => result ? drawInSteps(parts.pairs, cells(result)) : clearTokens(parts.pairs));
    onSummary([result, answers, isAsked, compared.error, answered.error], () =>
      fill(parts.verdict, [
        isAsked && compared.failure(),
        !result && !compared.error &&
        el("p", "quiet", isAsked ? "Comparing…" : "Paste the ids that your trainer makes."),
        result && verdict(result, names, parts.pairs),
        result?.isPacked &&
        el("p", "quiet small answers", "This is the packed case. Untick “packed” for one question's row."),
        question && answers && answerLine(answers, names, question),
        result && view.compare !== "ids" && answered.failure(refusalIn(answers?.answers ?? [], names)),
      ]));
  };
}

/** Other settings start from the first side's, unless they name another layout. */
function otherSide() {
  if (view.compare === "view") {
    return { ...feed.chosen, view: feed.about?.settings.view === "trained" ? "served" : "trained" };
  }
  const isOwn = view.other.layout && view.other.layout !== feed.about?.settings.layout;
  return isOwn ? view.other : { ...feed.chosen, ...view.other };
}

function sideNames() {
  if (view.compare !== "view") return ["above", view.compare === "ids" ? "pasted" : "below"];
  return feed.about?.settings.view === "trained" ? ["as trained", "as served"] : ["as served", "as trained"];
}

/** @param {Comparison} compared */
function* cells({ sides, pairs, first }) {
  const firstPair = first === null ? -1 : pairs.findIndex(([, , isSame]) => !isSame);
  for (const [n, [a, b, isSame]] of pairs.entries()) {
    const tokens = [a, b].map((at, side) => {
      if (at === null) return el("span", "absent", "∅");
      const [id, text, role] = sides[side][at];
      return Object.assign(el("span", role, visible(text)), { title: `index ${at} · id ${id}` });
    });
    yield el("div", `pair${isSame ? "" : " differs"}${n === firstPair ? " first" : ""}`, ...tokens);
  }
}

/** @param {Comparison} compared @param {string[]} names @param {HTMLElement} pairs */
function verdict({ sides, byId, first, firstId }, names, pairs) {
  const sizes = `${plural(sides[0].length, "token")} ${names[0]}, and ${number(sides[1].length)} ${names[1]}.`;
  if (firstId === null) {
    return el("p", "notice good", el("b", "", "Identical. "), `Both have the same ${plural(sides[0].length, "id")}.`);
  }
  const ids = byId
    ? ""
    : ` The vocabularies differ, so tokens are matched by their text. The ids part at index ${firstId}.`;
  if (first === null) return el("p", "notice", el("b", "", "The same text, in the same pieces."), ids);
  const [a, b] = sides.map((side) => side[first] ? `“${visible(side[first][1])}” (${side[first][0]})` : "the end");
  const go = () => pairs.querySelector(".first")?.scrollIntoView({ block: "center" });
  const where = el("b", "", `First difference at index ${number(first)}: `);
  return el(
    "p",
    "notice bad",
    where,
    prose("", a),
    " against ",
    prose("", b),
    `. ${sizes}${ids} `,
    button("plain link", go, "Go to it"),
  );
}

/** @param {Answers} given @param {string[]} names @param {Question} question */
function answerLine({ answers, isBusy }, names, question) {
  if (isBusy) return el("p", "quiet small answers", "Predicting both in fp32…");
  const said = answers.flatMap(({ p }, side) => {
    if (!p) return [];
    const top = [...p.keys()].sort((a, b) => p[b] - p[a]).slice(0, 4).sort((a, b) => a - b);
    return `${names[side]}, ${top.map((n) => `${optionWords(question, n)[0]} ${short(p[n])}`).join(" · ")}`;
  });
  return said.length > 0 && el("p", "small answers", `${modelName(store.models[0])} answers: ${said.join("; ")}.`);
}

/** @param {PredictionView[]} answers @param {string[]} names */
function refusalIn(answers, names) {
  const side = answers.findIndex(({ error }) => error);
  return side < 0 ? undefined : `No answer from ${modelName(store.models[0])} (${names[side]}). ${answers[side].error}`;
}
