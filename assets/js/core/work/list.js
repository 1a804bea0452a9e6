/** Which cases are listed, and which one is on screen. The address follows both. */
/** @import {ListRequest} from "messages" */
import { given, keepInAddress } from "../base/address.js";
import { acceptModels, changed, store, toast } from "../base/store.js";
import { call, messageOf, Refused } from "../server/api.js";
import { flush } from "../server/outbox.js";
import { picks, startAdvice, visit } from "./advice.js";
import * as cases from "./cases.js";
import { acceptSize, bringTo, fetchMembers, listedAs, places, startList } from "./members.js";
import { feed } from "./token-feed.js";

let latest = 0;
/** The token settings that the list was made with, if its search asks about tokens. @type {string | null} */
let tokensListed = null;
/** The order that was last asked for. Until there is one, the server picks what suits the cases. @type {string | undefined} */
let chosenSort;

const tokenSettings = (chosen = feed.chosen) => JSON.stringify([chosen, store.models[0].run]);

/** Ask for a list. What `wish` leaves out stays as it is, the case too if it can, unless it names a dataset. @param {ListRequest} wish */
export async function show(wish) {
  const { dataset, split, where, sort } = store;
  const near = store.members[store.cursor];
  const asOf = latest = cases.now();
  const settings = feed.chosen;
  if (wish.sort !== undefined || wish.data !== undefined) chosenSort = wish.sort ?? undefined;
  const hasOtherCases = wish.split !== undefined || wish.where !== undefined || dataset?.table?.needs;
  const order = hasOtherCases && [undefined, "useful"].includes(chosenSort) ? chosenSort : sort;
  const kept = dataset && wish.data === undefined ? { split, where, sort: order, near } : {};
  store.isListing = true;
  changed();
  const reply = await call("list", { ...kept, ...wish, settings, revision: null }).finally(() => {
    if (asOf === latest) store.isListing = false;
    changed();
  });
  if (asOf !== latest) return false;
  if (dataset && reply.dataset.handle !== dataset.handle) {
    cases.forgetAll();
    store.toast = null;
  }
  if (reply.edits !== store.listedEdits) cases.forgetCases();
  const first = reply.front[0]?.[0] ?? reply.members[reply.cursor - reply.start];
  const isSameCase = reply.isSameCase || store.members[store.cursor] === first;
  const { you, journal, recordedBy, spansSplits, cursor } = reply;
  Object.assign(store, { dataset: reply.dataset, split: reply.split, where: reply.where, sort: reply.sort });
  Object.assign(store, { you, journal, recordedBy, spansSplits, cursor, listedEdits: reply.edits });
  Object.assign(store, { isFirstDataset: reply.isFirst, trouble: "", focus: isSameCase ? store.focus : 0 });
  store.isNearestFirst = reply.isNearestFirst;
  cases.acceptNews(reply.news);
  startList(reply, reply.start, reply.count);
  acceptSize(reply);
  reply.front.forEach(([ref, position], slot) => bringTo(slot, ref, position));
  startAdvice(reply.learning, first);
  cases.outdate(asOf);
  if (!wish.ref && !wish.around) cases.stopChecking();
  cases.accept(reply.cases, asOf);
  if (!wish.ref && !wish.around) cases.stopAnswering();
  if (!isSameCase || wish.near === "" || reply.where !== where) store.focus = firstFocus(store.focus);
  focusOn(store.focus); // Its question may have been removed.
  acceptModels(reply.models);
  tokensListed = reply.goesByTokens ? tokenSettings(settings) : null;
  const told = reply.mistake ?? reply.notice;
  if (told) toast(told, Boolean(reply.mistake));
  return isSameCase;
}

/** True once for a list whose search would find other decisions with the token settings as they now are. */
export function hasJustGoneStale() {
  const isStale = tokensListed !== null && tokensListed !== tokenSettings();
  if (isStale) tokensListed = null;
  return isStale;
}

/** Run the search again. */
export const refresh = () => show(store.sort ? { near: "" } : {});

/** The same list after an edit, or a change to a table's settings. Resolves to whether it still has the case on screen. */
export async function showAgain() {
  await flush(); // What waits is about the cases as they were, so it could not be laid over the new ones.
  const wish = { around: cases.around(), at: store.cursor };
  try {
    return await show(wish);
  } catch (error) {
    if (!(error instanceof Refused && store.where)) throw error;
    return await show({ ...wish, where: "" }); // The search may name a question that has gone.
  }
}

/** Open what the address names, else what the server was started with. Keeps trying while the server is away. */
export async function showFromAddress() {
  let wish = wishIn(given);
  while (!store.dataset) {
    try {
      await show(wish);
      focusAsIn(given);
    } catch (error) {
      if (error instanceof Refused && Object.keys(wish).length) {
        toast(error.message, true);
        wish = {};
        continue;
      }
      store.trouble = messageOf(error);
      changed();
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

/** Go back, or forward, to the view that an address holds. @param {URLSearchParams} address */
export async function returnTo(address) {
  await show({ data: "", where: "", sort: "", ...wishIn(address), keepsView: true });
  focusAsIn(address);
}

/** @param {URLSearchParams} address @returns {ListRequest} */
const wishIn = (address) =>
  Object.fromEntries([...address].filter(([name]) => ["data", "split", "where", "sort", "case", "in"].includes(name)));

/** @param {URLSearchParams} address */
function focusAsIn(address) {
  const named = cases.current()?.questions.findIndex(({ id }) => id === address.get("question")) ?? -1;
  if (named >= 0) focusOn(named);
}

/** The cursor moves only once its case is at hand. Returns a promise only if it has to wait. @param {number} position @returns {Promise<unknown> | void} */
export function goTo(position) {
  const { members } = store;
  if (position === members.length && store.list.isSearching) {
    return grown(position).then((is) => is ? goTo(position) : null);
  }
  if (position < 0 || position >= members.length || position === store.cursor) return;
  const filling = fetchMembers(position, position + 1);
  if (filling) return filling.then((isKnown) => isKnown ? goTo(position) : refresh());
  const ref = members[position];
  const arrive = () => {
    // A queue may have brought another case meanwhile. To stay put would give the next keys to the case that was left.
    if (store.members[position] !== ref) return goTo(position);
    Object.assign(store, { cursor: position }).focus = firstFocus();
    visit(ref);
    changed();
  };
  return cases.caseAt(ref) ? arrive() : cases.load(members.slice(position, position + 4).flat()).then(arrive);
}

/** Gives a list that is still growing a few seconds to reach a position. @param {number} position */
async function grown(position) {
  for (let n = 0; n < 60 && store.list.isSearching && position >= store.members.length; n++) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  return position < store.members.length;
}

/** A case opens on the question that it is listed for. @param {number} otherwise */
function firstFocus(otherwise = 0) {
  const shown = cases.current();
  if (!shown) return 0;
  const chosen = listedAs.get(shown.ref)?.chosen;
  const listed = shown.questions.filter(({ id }) => !chosen || chosen.includes(id));
  const doubted = store.sort === "suspect" && shown.doubts.find(([id]) => !chosen || chosen.includes(id))?.[0];
  const picked = listed.find(({ id }) => id === picks.get(shown.ref)?.question) ??
    (store.sort === "useful" ? listed.find(({ gold }) => !gold) : undefined);
  const first = listed.find((its) => its.isAnswering || its.id === doubted) ?? picked ?? (chosen && listed[0]);
  return first ? shown.questions.indexOf(first) : otherwise;
}

/** @param {string} ref */
export async function jumpTo(ref) {
  const position = places.get(ref) ?? -1;
  await (position < 0 ? show({ ref }) : goTo(position));
}

/** @param {number} focus */
export function focusOn(focus) {
  store.focus = Math.max(0, Math.min(focus, (cases.current()?.questions.length ?? 1) - 1));
  changed();
}

keepInAddress(() =>
  store.dataset
    ? {
      data: store.isFirstDataset ? null : store.dataset.handle,
      split: store.dataset.splits.length > 1 ? store.split : null,
      where: store.where || null,
      sort: store.sort || (store.you.role === "labeler" ? "" : null),
      case: cases.current()?.id,
      in: store.spansSplits ? cases.current()?.split : null,
      question: store.tab === "tokens" ? cases.current()?.questions[store.focus]?.id : null,
    }
    : {}
);
