/** The list's members. A long list has holes, which are filled from the server as the cursor or the scrollbar nears them. */
import { call, pageId } from "./api.js";
import { changed, context, store } from "./store.js";

const REACH = 500;

/** @typedef {{listing: string, count: number, decisions: number, reviewed: number, isGrowing: boolean, isSearching: boolean, indexing: number | null}} Size */

/** The position of each member that is at hand. @type {Map<string, number>} */
export let places = new Map();
/** @type {Promise<boolean> | null} */
let fetching = null;

/** @param {string[]} refs @param {number} start @param {number} count */
export function setMembers(refs, start, count) {
  [store.members, places] = [new Array(count), new Map()];
  put(refs, start);
}

/** @param {Size} size */
export function acceptSize({ count, ...rest }) {
  store.list = rest;
  if (store.sort !== "queue") store.members.length = count;
}

/**
 * Returns a promise only if some are missing. It gives false if the server has forgotten the list.
 * @param {number} from @param {number} to
 * @returns {Promise<boolean> | undefined}
 */
export function fetchMembers(from, to) {
  const { members, list: { listing } } = store;
  let start = Math.max(from, 0);
  while (start < Math.min(to, members.length) && members[start]) start++;
  if (start >= Math.min(to, members.length)) return;
  if (fetching) return fetching.then(() => fetchMembers(from, to) ?? true);
  start = Math.max(start - REACH, 0);
  return fetching = call("members", { ...context(), page: pageId, listing, start }).then((refs) => {
    if (refs && members === store.members) put(refs.slice(0, members.length - start), start);
    changed();
    return refs !== null;
  }).finally(() => fetching = null);
}

/** @param {string[]} refs @param {number} start */
function put(refs, start) {
  for (const [n, ref] of refs.entries()) places.set(store.members[start + n] = ref, start + n);
}
