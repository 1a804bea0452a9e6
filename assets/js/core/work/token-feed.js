/** Fetches encodings, the focused decision's first and then those likely to be wanted next. */
/** @import {EncodingView, TokensView} from "messages" */
/** @import {Case} from "./cases.js" */
import { given, keepInAddress } from "../base/address.js";
import { changed, dataHandle, store } from "../base/store.js";
import { call, messageOf, Refused } from "../server/api.js";
import { caseAt } from "./cases.js";

const CASES = 4;
const QUESTIONS = 4;
const HELD = 120;
const RECONSTRUCTED = "These tokens are reconstructed: the model's own cannot be seen.";

const SETTINGS = ["layout", "tokenizer", "max_length", "head_length", "state_length", "truncate", "view"];

/** @typedef {TokensView["settings"]} TokenSettings */

/** @returns {TokenSettings} */
export function settingsFromAddress(prefix = "") {
  const named = SETTINGS.filter((name) => given.has(prefix + name));
  const value = (/** @type {string} */ name) => (name.endsWith("length") ? Number : String)(given.get(prefix + name));
  return Object.fromEntries(named.map((name) => [name, value(name)]));
}

/** @param {TokenSettings} chosen */
export function settingsForAddress(chosen, prefix = "") {
  return Object.fromEntries(SETTINGS.map((name) => [prefix + name, chosen[name]]));
}

class TokenFeed {
  /** What the user chose. The rest comes from the model, else from the format. @type {TokenSettings} */
  chosen = settingsFromAddress();
  /** @type {TokensView | null} */
  about = null;
  error = "";
  /** @type {Map<string, EncodingView>} */
  #held = new Map();
  #scope = "";
  #isBusy = false;

  /** @param {Case} shown @param {number} n */
  get(shown, n) {
    const scope = JSON.stringify([dataHandle(), store.models[0].run, store.models[0].name, this.chosen]);
    if (scope !== this.#scope) [this.#scope, this.#held, this.error] = [scope, new Map(), ""];
    return this.#held.get(keyOf(shown, shown.questions[n]?.id));
  }

  /** Call after every change, while the tokens are on screen. */
  follow() {
    for (const [ahead, ref] of store.members.slice(store.cursor, store.cursor + CASES).entries()) {
      const shown = caseAt(ref);
      if (!shown || this.#isBusy) return;
      const first = ahead ? 0 : store.focus;
      const missing = shown.questions.slice(first, first + QUESTIONS).filter((_, n) => !this.get(shown, first + n));
      if (missing.length && !this.error) return void this.#fetch(shown, missing.map((question) => question.id));
    }
  }

  /** @param {Case} shown @param {string[]} questions */
  async #fetch(shown, questions) {
    const scope = this.#scope;
    const request = { refs: [shown.ref], settings: this.chosen };
    let pause = 500;
    this.#isBusy = true;
    try {
      const reply = await call("tokens", { ...request, questions });
      if (reply && scope === this.#scope && reply.content === shown.content) {
        this.about = reply;
        for (const view of reply.views.filter((its) => its !== null)) {
          if (reply.isReconstructed) view.findings.unshift(["notice", RECONSTRUCTED]);
          this.#held.set(keyOf(shown, view.question), view);
        }
        for (const key of this.#held.keys()) if (this.#held.size > HELD) this.#held.delete(key);
        if (reply.views.length) pause = 0;
      }
    } catch (error) {
      if (error instanceof Refused) {
        // The settings must show even though they do not work, or they could not be mended.
        const about = await call("tokens", { ...request, questions: [] }).catch(() => null);
        if (scope === this.#scope) [this.error, this.about] = [messageOf(error), about ?? this.about];
      }
    }
    if (pause) changed();
    setTimeout(() => {
      this.#isBusy = false;
      changed();
    }, pause);
  }

  retry() {
    this.error = "";
    changed();
  }
}

/** The Review strip and the Tokens tab share it, so that a choice of layout holds for both. */
export const feed = new TokenFeed();
keepInAddress(() => settingsForAddress(feed.chosen));

/** @param {Case} shown @param {string | undefined} id */
function keyOf(shown, id) {
  return `${shown.content} ${id} ${shown.questions.find((question) => question.id === id)?.input}`;
}
