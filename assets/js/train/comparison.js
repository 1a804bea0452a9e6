/** Two runs side by side, on the same held-out gold. */
/** @import {RunsCompared, RunsView} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { withQuotes } from "../core/base/words.js";
import { Asker } from "../core/server/asker.js";
import { choiceField } from "../core/widgets/fields.js";
import { sheetElement } from "../core/widgets/sheet.js";
import { openCases } from "../core/work/tabs.js";
import { page } from "./page.js";

/** Empty until one is chosen, and the server then picks. */
let split = "";

/** @param {Parts} parts */
export function mountComparison(parts) {
  const [asker, onPair, redraw] = [new Asker("compare_runs"), whenChanged(), whenChanged()];
  return (/** @type {RunsView | undefined} */ view) => {
    // Differences read from the older to the newer, and from a run without corrections to one with them.
    const pair = (view?.runs ?? []).filter(({ id, status }) => status === "done" && page.ticked.includes(id))
      .reverse().sort((one, other) => Number(other.before) - Number(one.before));
    const [first, second] = pair.map(({ id }) => id);
    onPair([first, second], () => split = "");
    const answer = second ? asker.get({ first, second, split }, [store.revision, store.listedEdits]) : undefined;
    const compared = answer && "sheets" in answer ? answer : undefined;
    redraw([first, second, compared, asker.error], () =>
      fill(
        parts.compared,
        !second ? [] : compared ? drawn(first, second, compared) : [asker.failure() || el("p", "quiet", "Comparing…")],
      ));
  };
}

/** @param {string} first @param {string} second @param {RunsCompared} compared */
function drawn(first, second, compared) {
  const open = (/** @type {string} */ query) => openCases(query);
  const tiles = compared.headlines.map(([name, value, query, run]) =>
    button("panel", () => open(query ?? ""), el("b", "", value), el("span", "", name), el("small", "", run))
  );
  const menu = choiceField("On", compared.splits.map((name) => [name, name]), compared.split);
  menu.onchange = () => (split = menu.value, changed());
  return [
    el(
      "section",
      "panel outcome",
      el("div", "row", el("h2", "grow", `${first} → ${second}`), menu),
      el("p", "", withQuotes(compared.sentence)),
      ...compared.warnings.map((warning) => el("p", "notice", withQuotes(warning))),
    ),
    el("div", "tiles", ...tiles),
    ...compared.sheets.map((sheet) =>
      sheetElement(
        sheet,
        open,
        ...sheet.query ? [button("plain link", () => open(sheet.query ?? ""), "Review all")] : [],
      )
    ),
  ];
}
