/** The encoding that the tab draws: the focused decision's or its packed case's, with more of what is cut if asked. */
/** @import {EncodingView} from "messages" */
/** @import {Case} from "../core/work/cases.js" */
import { changed, store } from "../core/base/store.js";
import { Asker } from "../core/server/asker.js";
import { feed } from "../core/work/token-feed.js";
import { view } from "./view.js";

const FURTHER = 8;

export class Encodings {
  #packed = new Asker("packed");
  #longer = new Asker("tokens");
  /** @type {EncodingView | undefined} */
  #row;
  #reach = 1;
  /** The asker whose answer is drawn, if the feed's will not do. @type {{error: string, failure: () => HTMLElement | ""} | null} */
  asker = null;

  get isPacked() {
    return feed.about?.settings.layout === "kev" && view.packed === "yes";
  }

  /** @param {Case | undefined} shown @param {EncodingView | undefined} row The feed's, for the focused decision. */
  get(shown, row) {
    if (row !== this.#row) [this.#row, this.#reach] = [row, 1];
    this.asker = null;
    if (!shown || !row || (!this.isPacked && this.#reach === 1)) return row;
    const request = { refs: [shown.ref], settings: feed.chosen, reach: this.#reach };
    const version = [shown.content, store.models[0].run];
    this.asker = this.isPacked ? this.#packed : this.#longer;
    if (this.isPacked) return this.#packed.get(request, version);
    return this.#longer.get({ ...request, questions: [row.question] }, version)?.views[0] ?? undefined;
  }

  reachFurther() {
    this.#reach *= FURTHER;
    changed();
  }
}
