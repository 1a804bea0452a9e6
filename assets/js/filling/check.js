/** The spot check that is going on, and the requests that take it further. */
/** @import {CheckView, Fill, FillView} from "messages" */
import { changed, dataHandle, store } from "../core/base/store.js";
import { call, newId } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { acceptChange } from "../core/work/cases.js";
import { delivered } from "../core/work/labelling.js";
import { show } from "../core/work/list.js";

export const SPOT_CHECK = "is:spot-check";

const asker = new Asker("spot_check");
let known = { data: dataHandle(), check: /** @type {CheckView | null} */ (null) };

/** The request that is under way. `progress` counts predictions. */
export const work = { isBusy: false, progress: [0, 0] };

/** Call it on every redraw. A draw starts a new epoch, so with no check going on, an answer is no reason to ask. */
export function currentCheck() {
  if (known.data !== dataHandle()) known = { data: dataHandle(), check: null };
  if (store.you.role !== "owner" || !store.revision) return null;
  const status = asker.get({}, known.check ? store.revision : store.revision[0]);
  if (status) known.check = status.check;
  return known.check;
}

export const isAmongItsCases = () => store.where === SPOT_CHECK;

/** @param {Omit<Fill, "id">} wish */
export async function advance(wish) {
  const request = { ...wish, id: newId(), data: dataHandle() };
  Object.assign(work, { isBusy: true, progress: [0, 0] });
  changed();
  try {
    await delivered();
    let reply;
    while ("isBusy" in (reply = await call("fill", request))) {
      work.progress = reply.progress;
      changed();
    }
    if (request.data !== dataHandle()) throw new Error("Another dataset is open now.");
    acceptChange(reply);
    asker.last = reply.status;
    known.check = reply.status.check;
    return /** @type {FillView} */ (reply);
  } finally {
    work.isBusy = false;
    changed();
  }
}

export async function cancel() {
  acceptChange(await call("cancel_fill", {}));
  known.check = null;
  if (isAmongItsCases()) await show({ where: "" });
}

export async function goToItsCases() {
  await delivered();
  const sort = ["queue", "suspect"].includes(store.sort) ? { sort: "" } : {};
  await show({ where: SPOT_CHECK, split: known.check?.split ?? store.split, near: "", ...sort });
}
