/** Pointing at a token lights its characters in the state, and the other way round. */
/** @import {Parts} from "../core/base/dom.js" */
/** @import {Token} from "../core/widgets/token-spans.js" */
/** @import {SourceText} from "./source.js" */
import { store } from "../core/base/store.js";
import { tokenOf } from "../core/widgets/token-spans.js";
import { pageKeys } from "../core/work/keys.js";

/** @param {Parts} parts @param {SourceText} source @param {(token: Token) => void} onPoint */
export function mountPointing(parts, source, onPoint) {
  /** @type {Element[]} */
  let lit = [];
  /** @type {number | null} */
  let char = null;

  /** @param {Element[]} elements Several, if they share a character. */
  function point(elements) {
    const tokens = elements.flatMap((element) => tokenOf.get(element) ?? []);
    if (!tokens.length) return;
    for (const element of lit) element.classList.remove("pointed");
    for (const element of lit = elements) element.classList.add("pointed");
    const spans = tokens.filter(({ piece }) => piece.role === "state").map(({ span }) => span);
    source.light("pointed", spans);
    onPoint(tokens[0]);
    return spans[0];
  }

  /** @param {Element | undefined} element */
  function pointAndReveal(element) {
    const span = element && point([element]);
    if (span) source.reveal(span);
  }

  parts.tokens.onpointerover = ({ target }) => pointAndReveal(/** @type {Element} */ (target));
  parts.source.onpointerleave = () => char = null;
  parts.source.onpointermove = (event) => {
    const at = source.charAt(event);
    if (at === null || at === char) return;
    char = at;
    const holders = [...parts.tokens.children].filter((element) => {
      const token = tokenOf.get(element);
      return token?.piece.role === "state" && token.span[0] <= at && at < token.span[1];
    });
    if (point(holders)) holders[0].scrollIntoView({ block: "nearest" });
  };
  for (const [key, step] of /** @type {const} */ ([["[", -1], ["]", 1]])) {
    pageKeys[key] = () => {
      if (store.tab !== "tokens") return;
      const all = [...parts.tokens.children].filter((element) => tokenOf.has(element));
      const next = all.at(Math.max(all.indexOf(lit[0]), Math.min(0, -step)) + step);
      next?.scrollIntoView({ block: "nearest" });
      pointAndReveal(next);
    };
  }
}
