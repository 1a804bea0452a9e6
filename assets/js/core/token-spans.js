/** Draws any layout's tokens, from its encoding alone. */
/** @import {Encoding, Piece, Prediction} from "./types.js" */
import { el } from "./dom.js";
import { plural, short } from "./words.js";

const FIRST_PAINT = 256;
const LATER_PAINT = 1024;
const VISIBLE = /** @type {Record<string, string>} */ ({ "\n": "↵", "\r": "␍", "\t": "⇥" });
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/**
 * `index` is null for a token that was cut.
 * @typedef {{piece: Piece, id: number, text: string, entry: string, source: string, index: number | null}} Token
 */

/** @type {WeakMap<Element, Token>} */
export const tokenOf = new WeakMap();
/** @type {WeakMap<Element, number>} */
const paintTimers = new WeakMap();

/** A marker shows a probability only if the model read these very tokens. @param {Encoding} encoding @param {Prediction | undefined} prediction */
export const markerWeights = (encoding, prediction) => prediction?.fed === encoding.digest ? prediction.p : null;

/** Every token, and in place of those that were not sent, their count. @param {Encoding} encoding @returns {Generator<Token | number>} */
export function* tokensIn(encoding) {
  let start = 0;
  for (const piece of encoding.pieces) {
    const [from, to] = piece.kept;
    if (piece.first) yield piece.first;
    for (const [n, [id, text, entry, source]] of piece.tokens.entries()) {
      const at = piece.first + n;
      yield { piece, id, text, entry, source, index: at >= from && at < to ? start + at - from : null };
    }
    const unsent = piece.total - piece.first - piece.tokens.length;
    if (unsent) yield unsent;
    start += to - from;
  }
}

/**
 * The first tokens are drawn at once, and the rest after the next paint.
 * @param {HTMLElement} container @param {Encoding} encoding @param {number[] | null} weights
 * @param {boolean} withCut Whether cut tokens are drawn, or only counted.
 * @param {(container: HTMLElement) => void} [onDrawn]
 */
export function drawTokens(container, encoding, weights, withCut, onDrawn) {
  const tokens = withCut ? tokensIn(encoding) : keptIn(encoding);
  const paint = (/** @type {number} */ count) => {
    const fragment = new DocumentFragment();
    let next;
    while (count-- && !(next = tokens.next()).done) fragment.append(span(next.value, weights, encoding));
    container.append(fragment);
    if (!next?.done) paintTimers.set(container, setTimeout(paint, 40, LATER_PAINT));
    else onDrawn?.(container);
  };
  clearTokens(container);
  paint(FIRST_PAINT);
}

/** @param {HTMLElement} container @param {Node[]} instead */
export function clearTokens(container, ...instead) {
  clearTimeout(paintTimers.get(container));
  container.replaceChildren(...instead);
}

/** White space and control characters, made visible. @param {string} text */
export function visible(text) {
  return text.replace(UNSEEN, (char) => VISIBLE[char] ?? `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** @param {Encoding} encoding @returns {Generator<Token | number>} */
function* keptIn(encoding) {
  let cut = 0;
  for (const token of tokensIn(encoding)) {
    if (typeof token === "number" || token.index === null) {
      cut += typeof token === "number" ? token : 1;
      continue;
    }
    if (cut) yield cut;
    cut = 0;
    yield token;
  }
  if (cut) yield cut;
}

/** @param {Token | number} token @param {number[] | null} weights @param {Encoding} encoding */
function span(token, weights, encoding) {
  if (typeof token === "number") {
    return el("span", "gap", `${plural(token, "token")} ${encoding.refusal ? "more" : "cut"}`);
  }
  const { role, option } = token.piece;
  const weight = role === "marker" && token.index !== null ? weights?.[option ?? 0] : undefined;
  const element = document.createElement("span");
  element.className = token.index === null ? "cut" : role;
  element.textContent = visible(token.text) + (weight === undefined ? "" : ` ${short(weight)}`);
  tokenOf.set(element, token);
  return element;
}
