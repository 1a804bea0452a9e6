/** In a demo, every reply names the visitor's sandbox. If the name changes, what was in the old one is gone. */
import { ifPossible } from "../base/storage.js";
import { changed } from "../base/store.js";

const KEY = "kevui.sandbox";

export const sandbox = {
  /** Empty until the visitor has written something. */
  name: ifPossible(() => localStorage.getItem(KEY)) ?? "",
  isLost: false,

  /**
   * Replies can arrive out of order, so each is compared with the name that was known when its request was sent.
   * @param {string} expected @param {string} found
   */
  compare(expected, found) {
    if (found === expected || expected !== sandbox.name) return;
    sandbox.name = found;
    sandbox.isLost ||= Boolean(expected);
    if (!sandbox.isLost) remember(); // Otherwise the old name stays, so that a reload finds the loss again.
    changed();
  },

  acceptLoss() {
    sandbox.isLost = false;
    remember();
    changed();
  },
};

/** Without storage, a reload makes a new visitor anyway. */
const remember = () => ifPossible(() => localStorage.setItem(KEY, sandbox.name));
