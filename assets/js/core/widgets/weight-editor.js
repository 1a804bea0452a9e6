/**
 * The boxes in which one question's gold is typed, in Review and in the Playground.
 * Typed weights are kept as typed, and the others make room. Weights that cannot all hold are not kept at all.
 */
import { button, el, fill } from "../base/dom.js";
import { same, scaled, sum, withWeights } from "../base/weights.js";
import { weightWords } from "../base/words.js";

export class WeightEditor {
  /** Says why what was typed is not kept. Its owner puts it below the options. */
  notice = Object.assign(el("p", "notice bad unkept"), { hidden: true, role: "alert" });
  /** @type {Map<number, HTMLInputElement>} */
  #boxes = new Map();
  /** What has been typed for each option, since gold last changed in any other way. @type {Map<number, string>} */
  #typed = new Map();
  /** The box with text that has not been entered yet. @type {HTMLInputElement | null} */
  #editing = null;
  /** @type {number[] | null} */
  #gold = null;
  /** @type {number[] | null} */
  #lastKept = null;
  #count;
  #onKeep;

  /** @param {number} count How many options there are. @param {(gold: number[]) => void} onKeep */
  constructor(count, onKeep) {
    this.#count = count;
    this.#onKeep = onKeep;
  }

  /** Whether the boxes hold something that could not be kept. */
  get isUnkept() {
    return !this.notice.hidden;
  }

  /** @param {number} n @param {string} label */
  box(n, label) {
    const box = Object.assign(el("input", "gold weight"), { inputMode: "decimal", placeholder: "–", ariaLabel: label });
    box.onfocus = () => box.select();
    box.oninput = () => this.#editing = box; // `change` misses a number that is typed over itself.
    box.onblur = () => this.#enter(n, box);
    box.onkeydown = (event) => this.#onKey(event, n, box);
    this.#boxes.set(n, box);
    this.#drawBox(n, box);
    return box;
  }

  /** @param {number[] | null} gold */
  show(gold) {
    const isFromElsewhere = !same(gold, this.#gold) && !(gold && same(gold, this.#lastKept));
    this.#gold = gold;
    isFromElsewhere ? this.forget() : this.#draw();
  }

  /** From now on, the weights that were typed make room like any other. */
  forget() {
    this.#typed.clear();
    this.#lastKept = null;
    this.notice.hidden = true;
    this.#draw();
  }

  /** @param {KeyboardEvent} event @param {number} n @param {HTMLInputElement} box */
  #onKey(event, n, box) {
    if (event.key === "Escape") {
      this.#editing = null;
      this.isUnkept ? this.forget() : this.#draw();
      box.blur();
    } else if (event.key === "Enter") {
      this.#enter(n, box);
      this.isUnkept ? box.select() : box.blur();
    } else if (event.key === "Tab" && this.#editing === box) {
      // More digits are likely to follow, and anywhere but in a weight they would mean something else.
      event.preventDefault();
      this.#enter(n, box);
      const next = this.#neighbour(box, event.shiftKey ? -1 : 1);
      next.focus();
      next.select();
    }
  }

  /** The next weight on the screen, in this question while it has a problem. @param {HTMLInputElement} box @param {number} step */
  #neighbour(box, step) {
    const scope = box.closest(this.isUnkept ? ".card" : ".screen");
    const boxes = /** @type {HTMLInputElement[]} */ ([...scope?.querySelectorAll("input.weight") ?? []]);
    const place = boxes.indexOf(box) + step;
    return (this.isUnkept ? boxes.at(place % boxes.length) : boxes[place]) ?? box;
  }

  /** @param {number} n @param {HTMLInputElement} box */
  #enter(n, box) {
    if (this.#editing !== box) return;
    this.#editing = null;
    if (this.#count === 2) this.#typed.clear(); // One weight settles the other.
    box.value.trim() ? this.#typed.set(n, box.value) : this.#typed.delete(n);
    const typed = new Map([...this.#typed].map(([option, text]) => [option, weightOf(text)]));
    const gold = this.#gold ?? Array(this.#count).fill(0);
    if (!typed.size) this.forget();
    else if ([...typed.values()].some(Number.isNaN)) {
      this.#refuse("A weight is a number from 0 to 1, such as 0.25 or 25%.");
    } else this.#keepOrRefuse(withWeights(gold, typed), gold.map((_, option) => typed.get(option) ?? 0));
    this.#draw();
  }

  /** @param {number[] | null} gold @param {number[]} typed */
  #keepOrRefuse(gold, typed) {
    if (gold) return this.#keep(gold);
    const fitted = scaled(typed);
    const scale = fitted && button("plain link", () => (this.forget(), this.#keep(fitted)), "Scale them to 1");
    this.#refuse(`The typed weights add up to ${Number(sum(typed).toFixed(6))}. Change or empty one. `, scale);
  }

  /** @param {number[]} gold */
  #keep(gold) {
    this.notice.hidden = true;
    this.#lastKept = gold;
    this.#onKeep(gold);
  }

  /** @param {import("../base/dom.js").Child[]} reason */
  #refuse(...reason) {
    fill(this.notice, [el("b", "", "Not kept yet. "), ...reason]);
    this.notice.hidden = false;
  }

  #draw() {
    for (const [n, box] of this.#boxes) this.#drawBox(n, box);
  }

  /** @param {number} n @param {HTMLInputElement} box */
  #drawBox(n, box) {
    const unkept = this.isUnkept ? this.#typed.get(n) : undefined;
    const text = unkept ?? (this.#gold ? weightWords(this.#gold[n]) : "");
    box.ariaInvalid = unkept === undefined ? null : "true";
    if (box === this.#editing || box.value === text) return;
    box.value = text;
    if (box === document.activeElement) box.select(); // So that the next digit still replaces it.
  }
}

/** From `0.25`, `0,25` or `25%`. NaN for anything else. @param {string} text */
function weightOf(text) {
  const p = Number(text.trim().replace(",", ".").replace(/\s*%$/, "e-2"));
  return p >= 0 && p <= 1 ? p : NaN;
}
