/** Keeps the answer to one changing request at hand, with one call at a time. */
/** @import {Replies, Requests} from "messages" */
import { button, el } from "../base/dom.js";
import { changed, dataHandle } from "../base/store.js";
import { call, messageOf, Refused } from "./api.js";

const BUSY_MS = 250;
const OFFLINE_MS = 1500;

/** @template {keyof Requests} Name */
export class Asker {
  /** The latest answer, which may be to an earlier request. @type {NonNullable<Replies[Name]> | undefined} */
  last;
  error = "";
  #name;
  #settleMs;
  #key = "";
  #answered = "";
  #notBefore = 0;
  #isAsking = false;

  /** @param {Name} name The endpoint. @param {number} settleMs How long a request must hold still. */
  constructor(name, settleMs = 0) {
    this.#name = name;
    this.#settleMs = settleMs;
  }

  /**
   * Call on every redraw. Gives only an answer to this very request, and asks again while that `isBusy`.
   * @param {Requests[Name]} request @param {unknown} [version] Whatever else the answer depends on.
   */
  get(request, version) {
    const key = JSON.stringify([dataHandle(), request, version]);
    if (key !== this.#key) [this.#key, this.error, this.#notBefore] = [key, "", performance.now() + this.#settleMs];
    const answer = this.#answered === key ? this.last : undefined;
    if ((!answer || Object(answer).isBusy) && !this.error && !this.#isAsking) this.#ask(key, request);
    return answer;
  }

  /** The error with a way to try again, if there is one. @param {string} [error] One that came inside the answer. */
  failure(error = this.error) {
    const retry = () => {
      this.error = this.#answered = "";
      changed();
    };
    return error && el("p", "notice bad", `${error} `, button("plain link", retry, "Try again"));
  }

  /** @param {string} key @param {Requests[Name]} request */
  async #ask(key, request) {
    this.#isAsking = true;
    await new Promise((go) => setTimeout(go, this.#notBefore - performance.now()));
    try {
      const answer = key === this.#key && await call(this.#name, request);
      if (answer) [this.last, this.#answered] = [answer, key];
      if (key === this.#key) this.#notBefore = performance.now() + BUSY_MS;
    } catch (error) {
      if (key === this.#key && error instanceof Refused) this.error = messageOf(error);
      else if (key === this.#key) this.#notBefore = performance.now() + OFFLINE_MS;
    }
    this.#isAsking = false;
    changed();
  }
}
