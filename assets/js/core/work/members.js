/** The list's members. A long list has holes, which are filled from the server as the cursor or the scrollbar nears them. */
/** @import {Growth, Members} from "messages" */
import { changed, store } from "../base/store.js";
import { call } from "../server/api.js";

const REACH = 500;

/** For each member at hand: the questions that it is listed for, unless that is all, and its split, if there are several. @type {Map<string, {chosen: string[] | null, split?: string}>} */
export const listedAs = new Map();
/** The position of each member that is at hand. @type {Map<string, number>} */
export let places = new Map();
/** @type {Promise<boolean> | null} */
let fetching = null;

/** @param {string[]} refs @param {number} start @param {number} count */
export function setMembers(refs, start, count) {
  [store.members, places] = [new Array(count), new Map()];
  put(refs, start);
}

/** The first members of a new list. @param {Members} window @param {number} start @param {number} count */
export function startList(window, start, count) {
  setMembers(window.members, start, count);
  listedAs.clear();
  note(window);
}

/** @param {Omit<Growth, "dataset">} size */
export function acceptSize({ listing, count, decisions, reviewed, isGrowing, isSearching, indexing }) {
  store.list = { listing, decisions, reviewed, isGrowing, isSearching, indexing };
  if (store.sort !== "queue") store.members.length = count;
}

/**
 * Returns a promise only if some are missing. It gives false if the server has forgotten the list.
 * @param {number} from @param {number} to
 * @returns {Promise<boolean> | undefined}
 */
export function fetchMembers(from, to) {
  const { members, spansSplits, list: { listing } } = store;
  let start = Math.max(from, 0);
  while (start < Math.min(to, members.length) && members[start]) start++;
  if (start >= Math.min(to, members.length)) return;
  if (fetching) return fetching.then(() => fetchMembers(from, to) ?? true);
  start = Math.max(start - REACH, 0);
  return fetching = call("members", { listing, start, spansSplits }).then((window) => {
    if (window && members === store.members) {
      put(window.members.slice(0, members.length - start), start);
      note(window);
    }
    changed();
    return window !== null;
  }).finally(() => fetching = null);
}

/** Trades a case's place with the one at `slot`. @param {number} slot @param {string} ref @param {number} position Where the server has it. */
export function bringTo(slot, ref, position) {
  const [{ members }, from] = [store, places.get(ref) ?? position];
  const displaced = members[slot];
  if (!displaced || from >= members.length) return;
  places.set(members[from] = displaced, from).set(members[slot] = ref, slot);
  changed();
}

/** @param {Members} window */
function note({ members, chosen, splits }) {
  for (const [n, ref] of members.entries()) listedAs.set(ref, { chosen: chosen[n], split: splits[n] });
}

/** Only into holes, since the cases at hand may have traded places. @param {string[]} refs @param {number} start */
function put(refs, start) {
  for (const [n, ref] of refs.entries()) places.set(store.members[start + n] ??= ref, start + n);
}
