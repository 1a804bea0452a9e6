/** A state, made readable: a conversation as turns, an object as a tree, long text folded. */
/** @import {StateNode} from "messages" */
import { button, el, prose } from "../core/base/dom.js";
import { plural } from "../core/base/words.js";

const FOLD = { alone: 1600, nested: 700 };
const CHUNK = 20_000;

/**
 * @param {StateNode} node
 * @param {(() => void) | null} unfold Shows the whole state. Null if this is the whole state already.
 * @returns {HTMLElement}
 */
export function stateElement([kind, content, omitted], unfold, isNested = false) {
  /** @param {number} count @param {string} noun */
  const more = (count, noun) => {
    const text = plural(count, `more ${noun}`);
    return count > 0 &&
      (unfold ? button("plain more", unfold, `Show ${text}`) : el("p", "quiet", `${text} in the raw JSON`));
  };
  if (typeof content === "string") {
    if (kind === "value") return el("span", "value", content);
    if (!content) return el("span", "value", "(empty)");
    const limit = isNested ? FOLD.nested : FOLD.alone;
    const shown = unfold && content.length > limit * 1.25
      ? content.slice(0, limit).replace(/\s\S{0,30}$|[\ud800-\udbff]$/, "")
      : content;
    const rest = content.length - shown.length + omitted;
    return el("div", kind, ...chunks(shown + (rest ? "…" : "")), more(rest, "character"));
  }
  const child = (/** @type {StateNode} */ node) => stateElement(node, unfold, true);
  if (kind === "turns") {
    const opener = content.find(([speaker]) => speaker !== "system")?.[0];
    const turns = content.map(([speaker, said]) =>
      el("div", speaker === opener ? "turn opener" : "turn", prose("speaker", speaker), child(said))
    );
    return el("div", "turns", ...turns, more(omitted, "turn"));
  }
  const fields = content.map(([name, node]) => {
    const label = prose("name", kind === "list" ? "•" : name);
    if (typeof node[1] === "string" || kind === "list") return el("div", "field", label, child(node));
    return Object.assign(el("details", "", el("summary", "", label), child(node)), { open: true });
  });
  return el("div", `tree ${kind}`, ...fields, more(omitted, kind === "list" ? "item" : "field"));
}

/** The browser lays out only the chunks in view, so that megabytes of text stay quick. @param {string} text */
function chunks(text) {
  const parts = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const last = start + CHUNK;
    end = last < text.length ? start + text.slice(start, last).lastIndexOf("\n") + 1 : last;
    if (end === start) end = /[\ud800-\udbff]/.test(text[last - 1]) ? last + 1 : last;
    parts.push(prose(text.length > CHUNK ? "chunk lazy" : "chunk", text.slice(start, end)));
  }
  return parts;
}
