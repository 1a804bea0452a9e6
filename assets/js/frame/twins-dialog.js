/** Two cases side by side, with the words and the gold in which they differ marked. */
/** @import {StateNode} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Case, Question} from "../core/work/cases.js" */
import { differences } from "../core/base/difference.js";
import { button, el, fill, prose, setText } from "../core/base/dom.js";
import { same } from "../core/base/weights.js";
import { store, toast } from "../core/base/store.js";
import { optionWords, term } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { acceptChange } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { openCases } from "../core/work/tabs.js";
import { dropCase, dropDuplicates, dropLeaks } from "./remedies.js";

export const twinsDialog = { open: (/** @type {string[]} */ _refs, /** @type {string} */ _code) => {} };

/** @param {Parts} parts */
export function mountTwinsDialog(parts) {
  const dialog = parts["twins-dialog"];
  twinsDialog.open = (refs, code) =>
    void runAside(async () => {
      const pair = await call("cases", { refs });
      const [parted, texts] = [withOtherGold(pair), pair.map(({ state }) => words(state))];
      const marks = differences(texts[0], texts[1]);
      const openBoth = () => {
        dialog.close();
        const questions = code === "conflicting-gold" && parted.length ? [term("question", ...parted)] : [];
        openCases([term("case.ref", ...refs), ...questions].join(" "));
      };
      /** @param {string} label @param {() => unknown} deed */
      const tool = (label, deed) =>
        store.you.role === "owner" && pair.every(({ isGone }) => !isGone) && button("chip", () => {
          dialog.close();
          runAside(deed);
        }, label);
      const splits = store.dataset?.splits.map(({ name }) => name) ?? [];
      setText(parts["twins-title"], code.replace("-gold", " gold"));
      fill(
        parts.twins,
        pair.map((shown, n) =>
          side(
            shown,
            texts[n],
            marks[n],
            parted,
            tool("Drop this one…", () => dropCase(shown.ref, shown.id)),
          )
        ),
      );
      const review = button("primary", openBoth, "Open both in Review");
      fill(parts["twins-tools"], [
        review,
        code === "near-duplicate" && tool("Dismiss: both are fine", () => dismiss(pair)),
        code === "duplicate" && tool("Drop all duplicates…", () => dropDuplicates("")),
        code === "leak" &&
        tool("Drop all leaks…", () => dropLeaks(splits.filter((name) => pair.some(({ split }) => split === name)))),
      ]);
      dialog.showModal();
      review.focus({ preventScroll: true }); // Or Enter would start to drop the first.
    });
}

/** @param {Case[]} pair */
async function dismiss([one, other]) {
  acceptChange(await call("dismiss", { refs: [one.ref, other.ref] }));
  toast("Dismissed: these two are no longer a finding. In Review, U takes that back.");
}

/** The questions that both are asked, and in whose gold they differ. @param {Case[]} pair */
function withOtherGold([one, other]) {
  const differs = (/** @type {Question} */ question) => {
    const twin = other.questions.find(({ id }) => id === question.id);
    if (!twin) return false;
    const keys = [...new Set([...question.keys, ...twin.keys])];
    const [ours, theirs] = [question, twin].map((its) =>
      its.gold && keys.map((key) => its.gold?.[its.keys.indexOf(key)] ?? 0)
    );
    return !same(ours, theirs);
  };
  return one.questions.filter(differs).map(({ id }) => id);
}

/** With whole names, since two may differ only at their end. @param {Question} question */
function goldWords(question) {
  const given = [...question.gold?.entries() ?? []].filter(([, p]) => p > 0);
  const share = (/** @type {number} */ p) => given.length > 1 ? ` ${Number(p.toFixed(3))}` : "";
  return given.map(([n, p]) => optionWords(question, n)[0] + share(p)).join(", ") || "no gold";
}

/** @param {Case} shown @param {string[]} text @param {boolean[]} isOwn For each word. @param {string[]} parted @param {HTMLElement | false} tool */
function side(shown, text, isOwn, parted, tool) {
  const state = el("div", "chunk");
  fill(state, text.map((word, n) => isOwn[n] ? el("mark", "", word) : word));
  const rows = shown.questions.map((question) =>
    el(
      "tr",
      "",
      el("th", "", prose("", question.id)),
      el("td", "", el(parted.includes(question.id) ? "mark" : "span", "", prose("", goldWords(question)))),
    )
  );
  const head = el("div", "row", el("b", "", prose("", shown.id)), prose("chip", shown.split), tool);
  return el("div", "twin", head, Object.assign(state, { dir: "auto", tabIndex: 0 }), el("table", "", ...rows));
}

/** @param {StateNode} node @returns {string[]} */
function words([kind, content, omitted]) {
  const more = omitted ? ["…"] : [];
  if (typeof content === "string") return [...content.match(/[\p{L}\p{N}\p{M}]+|./gsu) ?? [], ...more];
  return [...content.flatMap(([name, node]) => [kind === "list" ? "• " : `${name}: `, ...words(node), "\n"]), ...more];
}
