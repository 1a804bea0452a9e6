/** What the parts of the Train tab share. */
import { changed } from "../core/base/store.js";
import { delivered } from "../core/work/labelling.js";

export const page = {
  /** The run whose details show. By default, the newest. */
  shown: "",
  /** At most two, to compare. @type {string[]} */
  ticked: [],
  /** A new value has the runs listed again. */
  round: 0,
  isStarting: false,
};

export function listAgain() {
  page.round++;
  changed();
}

/** @param {() => Promise<string>} request It starts a run, and gives its id. */
export async function start(request) {
  page.isStarting = true;
  changed();
  try {
    await delivered(); // The run must see the corrections that are still on their way.
    return page.shown = await request();
  } finally {
    page.isStarting = false;
    listAgain();
  }
}
