/** How a fill falls on each option. The doubtful come first. */
/** @import {FillView} from "messages" */
import { el, wrappable } from "../core/base/dom.js";
import { number } from "../core/base/words.js";

const HEADS = ["Option", "Filled", "Right in the check", "Of the fill", "Of people's labels"];

const percent = (/** @type {number | null} */ share) => share === null ? "–" : `${(100 * share).toFixed(1)}%`;

/** @param {FillView} report */
export function byOption({ options, optionCount }) {
  const hasSeveral = new Set(options.map(({ question }) => question)).size > 1;
  const rows = options.map(({ question, key, filled, checked, right, filledShare, labelShare, doubt }) =>
    el(
      "tr",
      "",
      el(
        "td",
        "",
        wrappable("", hasSeveral ? `${question}: ${key}` : key),
        " ",
        doubt && el("span", doubt === "often wrong" ? "badge bad" : "badge doubt", doubt),
      ),
      ...[number(filled), checked ? `${right} of ${checked}` : "–", percent(filledShare), percent(labelShare)].map(
        (text) => el("td", "count", text),
      ),
    )
  );
  const table = el("table", "", el("tr", "", ...HEADS.map((head) => el("th", "", head))), ...rows);
  const more = optionCount > options.length ? ` These are the first ${options.length} of ${number(optionCount)}.` : "";
  return [
    el("p", "quiet small", `The promise is about the whole. A rare option can fare worse.${more}`),
    Object.assign(el("div", "by-option", table), { tabIndex: 0, role: "group", ariaLabel: "By option" }),
  ];
}
