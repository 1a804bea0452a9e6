/** The state as the layout writes it. Characters are lit with highlights, which leave shaping and direction alone. */
/** @import {PieceView} from "messages" */
import { afterPaint, el } from "../core/base/dom.js";

const LONG = 4000;

export class SourceText {
  /** Where each code point starts, in the UTF-16 units that the browser counts. */
  #units = [0];
  #start = 0;
  #node = new Text();
  #element;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.#element = element;
  }

  /** @param {PieceView | undefined} piece */
  show(piece) {
    [this.#node, this.#units, this.#start] = [new Text(piece?.text), [0], piece?.textStart ?? 0];
    for (const char of this.#node.data) this.#units.push(this.#units[this.#units.length - 1] + char.length);
    const more = (/** @type {unknown} */ isMore) => isMore ? el("span", "quiet", " … ") : "";
    this.#element.replaceChildren(
      more(piece?.first),
      this.#node,
      more(piece && piece.first + piece.ids.length < piece.total),
    );
    // Laying out a long text takes longer than the first tokens do, so they are painted first.
    const node = this.#node;
    this.#element.hidden = node.length > LONG;
    afterPaint(() => node === this.#node && (this.#element.hidden = false));
    this.light("pointed", []);
    this.light("cut", piece ? cutSpans(piece) : []);
  }

  /** @param {string} name @param {[number, number][]} spans In code points of the piece's whole text. */
  light(name, spans) {
    CSS.highlights?.set(name, new Highlight(...spans.map(([from, to]) => this.#range(from, to))));
  }

  /** @param {[number, number]} span */
  reveal([from, to]) {
    const [{ top, bottom }, box] = [this.#range(from, to), this.#element].map((it) => it.getBoundingClientRect());
    if (bottom && (top < box.top || bottom > box.bottom)) this.#element.scrollTop += top - box.top - box.height / 2;
  }

  /**
   * The character under the pointer. A caret lies between characters, and where the direction changes it may be
   * at the far end of the run, so what counts is which character's own box holds the point.
   * @param {PointerEvent} event
   */
  charAt({ clientX: x, clientY: y }) {
    const caret = document.caretPositionFromPoint?.(x, y);
    if (caret?.offsetNode !== this.#node) return null;
    const near = this.#start + this.#units.findIndex((unit) => unit >= caret.offset);
    for (let step = 0; step < 400; step++) {
      const at = near + (step % 2 ? -(step + 1) / 2 : step / 2);
      const boxes = [...this.#range(at, at + 1).getClientRects()];
      if (boxes.some((box) => x >= box.left && x < box.right && y >= box.top - 3 && y <= box.bottom + 3)) return at;
    }
    return null;
  }

  /** @param {number} from @param {number} to */
  #range(from, to) {
    const unit = (/** @type {number} */ at) =>
      this.#units[Math.max(0, Math.min(at - this.#start, this.#units.length - 1))];
    const range = new Range();
    range.setStart(this.#node, unit(from));
    range.setEnd(this.#node, unit(to));
    return range;
  }
}

/** @param {PieceView} piece @returns {[number, number][]} */
function cutSpans({ kept: [from, to], first, spans, total }) {
  if (from === to) return total ? [[0, Infinity]] : [];
  return [[0, from ? spans[2 * (from - first)] : 0], [
    to < total ? spans[2 * (to - first) - 1] ?? Infinity : Infinity,
    Infinity,
  ]];
}
