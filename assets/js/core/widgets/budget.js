/** The budget bar: what each part of a decision takes, and what is cut or left free. */
/** @import {EncodingView} from "messages" */
import { el } from "../base/dom.js";
import { number, plural } from "../base/words.js";

/** @param {EncodingView} encoding */
export function budgetParts({ pieces, length, limit }) {
  /** In order of first appearance. @type {Map<string, number>} */
  const counts = new Map();
  let [cut, template] = [0, 0];
  for (const { role, total, kept } of pieces) {
    const name = role === "marker" ? "option" : role;
    cut += total - (kept[1] - kept[0]);
    if (["question", "option", "state"].includes(name)) counts.set(name, (counts.get(name) ?? 0) + kept[1] - kept[0]);
    else template += kept[1] - kept[0];
  }
  const options = pieces.filter((piece) => piece.role === "marker").length;
  /** @type {[className: string, label: string, count: number][]} */
  const shares = [...counts].map((
    [name, count],
  ) => [name, name === "option" ? `${plural(options, "option")} ·` : name, count]);
  shares.push(["template", "template", template], ["free", "free", limit - length], ["cut", "cut", cut]);
  const parts = shares.filter(([, , count]) => count > 0).map(([className, label, count]) => {
    const part = el("span", className, `${label} ${number(count)}`);
    part.title = part.textContent ?? "";
    part.style.flexGrow = String(className === "cut" ? Math.min(count, 2 * limit) : count);
    return part;
  });
  return [...parts, length > limit && el("span", "cut", `${number(length - limit)} over the limit`)];
}
