/** Keeps the answer to one changing request at hand, with one call at a time. */
import { call, messageOf, Refused } from "./api.js";
import { button, el } from "./dom.js";
import { changed, context } from "./store.js";

const BUSY_MS = 250;
const OFFLINE_MS = 1500;

/** @template {{isBusy?: boolean}} T */
export class Asker {
  /** The latest answer, which may be to an earlier request. @type {T | undefined} */
  last;
  error = "";
  #name;
  #settleMs;
  #key = "";
  #answered = "";
  #notBefore = 0;
  #isAsking = false;

  /** @param {string} name The endpoint. @param {number} settleMs How long a request must hold still. */
  constructor(name, settleMs = 0) {
    this.#name = name;
    this.#settleMs = settleMs;
  }

  /**
   * Call on every redraw. Gives only an answer to this very request, and asks again while that `isBusy`.
   * @param {object} request @param {unknown} [version] Whatever else the answer depends on.
   * @returns {T | undefined}
   */
  get(request, version) {
    const key = JSON.stringify([context().data, request, version]);
    if (key !== this.#key) [this.#key, this.error, this.#notBefore] = [key, "", performance.now() + this.#settleMs];
    const answer = this.#answered === key ? this.last : undefined;
    if ((!answer || answer.isBusy) && !this.error && !this.#isAsking) this.#ask(key, request);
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

  /** @param {string} key @param {object} request */
  async #ask(key, request) {
    this.#isAsking = true;
    await new Promise((go) => setTimeout(go, this.#notBefore - performance.now()));
    try {
      const answer = key === this.#key && await call(this.#name, { ...context(), ...request });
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
