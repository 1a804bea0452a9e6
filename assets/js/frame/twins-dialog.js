/** Two cases side by side, with the words and the gold in which they differ marked. */
/** @import {Part} from "../core/dom.js" */
/** @import {Case, Question, StateNode} from "../core/types.js" */
import { call } from "../core/api.js";
import { button, el, fill, prose, setText } from "../core/dom.js";
import { runAside } from "../core/keys.js";
import { context } from "../core/store.js";
import { openCases } from "../core/tabs.js";
import { same } from "../core/weights.js";
import { goldWords, term } from "../core/words.js";

export const twinsDialog = { open: (/** @type {string[]} */ _refs, /** @type {string} */ _code) => {} };

/** @param {Record<string, Part>} parts */
export function mountTwinsDialog(parts) {
  const dialog = parts["twins-dialog"];
  twinsDialog.open = (refs, code) =>
    void runAside(async () => {
      /** @type {Case[]} */
      const pair = await call("cases", { ...context(), refs });
      const openBoth = () => {
        dialog.close();
        const parted = code === "conflicting-gold" ? withOtherGold(pair) : [];
        openCases([term("case.ref", ...refs), ...parted.length ? [term("question", ...parted)] : []].join(" "));
      };
      setText(parts["twins-title"], code.replace("-gold", " gold"));
      fill(parts.twins, pair.map((shown, n) => side(shown, pair[1 - n])));
      fill(parts["twins-tools"], [button("primary", openBoth, "Open both in Review")]);
      dialog.showModal();
    });
}

/** The questions that both are asked, and in whose gold they differ. @param {Case[]} pair */
function withOtherGold([one, other]) {
  const differs = (/** @type {Question} */ { id, gold }) =>
    other.questions.some((twin) => twin.id === id && !same(twin.gold, gold));
  return one.questions.filter(differs).map(({ id }) => id);
}

/** @param {Case} shown @param {Case} other */
function side(shown, other) {
  const theirs = new Set(words(other.state));
  const state = el(
    "div",
    "chunk",
    ...words(shown.state).map((word) => theirs.has(word) || !word.trim() ? word : el("mark", "", word)),
  );
  const rows = shown.questions.map((question) => {
    const [gold, twin] = [goldWords(question, question.gold), other.questions.find(({ id }) => id === question.id)];
    const differs = twin && goldWords(twin, twin.gold) !== gold;
    return el(
      "tr",
      "",
      el("th", "", prose("", question.id)),
      el("td", "", el(differs ? "mark" : "span", "", prose("", gold))),
    );
  });
  const head = el("div", "row", el("b", "", prose("", shown.id)), prose("chip", shown.split));
  return el("div", "twin", head, Object.assign(state, { dir: "auto", tabIndex: 0 }), el("table", "", ...rows));
}

/** @param {StateNode} node @returns {string[]} */
function words([kind, content, omitted]) {
  const more = omitted ? ["…"] : [];
  if (typeof content === "string") return [...content.split(/([^\p{L}\p{N}\p{M}])/u), ...more];
  return [...content.flatMap(([name, node]) => [kind === "list" ? "• " : `${name}: `, ...words(node), "\n"]), ...more];
}
