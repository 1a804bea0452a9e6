/** The order "most useful first". The list has every case, and the probe's picks trade places with those just ahead. */
/** @import {LearningView} from "messages" */
import { store } from "../base/store.js";
import { acceptLearning, visited } from "./advice.js";
import { caseAt, load } from "./cases.js";
import { run as inTurn } from "./keys.js";
import { bringTo } from "./members.js";

const LOADED_FIRST = 8;

/** The next cases are fetched before they take their places, so that no key waits for them. @param {LearningView | null} view */
export async function followAdvice(view) {
  const [{ members }, cases] = [store, store.sort === "useful" ? view?.advice?.cases ?? [] : []];
  if (!cases.length) return acceptLearning(view);
  const lacking = cases.slice(0, LOADED_FIRST).map(({ ref }) => ref).filter((ref) => !caseAt(ref));
  if (lacking.length) await load(lacking);
  inTurn(() => {
    if (members !== store.members) return;
    acceptLearning(view);
    let slot = store.cursor;
    for (const { ref, position } of cases.filter(({ ref }) => !visited.has(ref))) {
      do slot++; while (visited.has(members[slot]));
      bringTo(slot, ref, position);
    }
  });
}
