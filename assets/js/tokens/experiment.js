/** Work that takes the model many predictions. It shows its progress, and can be cancelled and taken up again. */
/** @import {Replies, Requests} from "messages" */
import { button, el, showText } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";
import { modelName, number, plural } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";

/** @template {"salience" | "order"} Name */
export class Experiment {
  asker;
  isCancelled = false;
  #name;
  /** @type {Requests[Name] | undefined} */
  #request;
  #key = "";
  /** @type {NonNullable<Replies[Name]> | undefined} */
  #answer;
  #bar = Object.assign(el("progress"), { ariaLabel: "Progress" });
  #count = el("span", "quiet small");
  #toggle = button("chip", () => this.#switch());
  #row = el("div", "row working", this.#bar, this.#count, this.#toggle);
  #note = el("p", "notice", "This is measured on what the model itself reads, and not on the tokens shown.");
  #model = el("p", "quiet small");
  #status = el("div", "", this.#model, this.#row, this.#note);

  /** @param {Name} name */
  constructor(name) {
    this.#name = name;
    this.asker = new Asker(name, 250);
  }

  /** @param {Requests[Name]} request @param {unknown} version */
  get(request, version) {
    const key = JSON.stringify([request, version]);
    if (key !== this.#key) [this.#key, this.#request, this.isCancelled] = [key, request, false];
    if (!this.isCancelled) this.#answer = this.asker.get(request, version);
    const [value, max] = this.#answer?.progress ?? [0, 0];
    Object.assign(this.#bar, { value, max: max || 1 });
    const waiting = store.models[0].phase === "ready" ? "starting, in fp32…" : "waiting for the model…";
    this.#count.textContent = value || this.isCancelled ? `${number(value)} of ${plural(max, "prediction")}` : waiting;
    showText(this.#model, store.models[0].phase === "off" ? "" : `With ${modelName(store.models[0])}`);
    this.#toggle.textContent = this.isCancelled ? "Go on" : "Cancel";
    this.#row.hidden = Boolean(this.asker.error) || this.#answer?.isBusy === false;
    this.#note.hidden = Boolean(this.asker.error) || this.#answer?.isAsShown !== false;
    return this.#answer;
  }

  /** The same element every time, so that a press on its button is never lost to a redraw. */
  get status() {
    return this.#status;
  }

  #switch() {
    this.isCancelled = !this.isCancelled;
    if (this.isCancelled && this.#request) call(this.#name, { ...this.#request, cancel: true }).catch(() => {});
    changed();
  }
}
