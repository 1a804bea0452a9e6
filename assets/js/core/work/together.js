/** One answer to several cases. They go through the outbox as a group, which the journal takes as one action. */
import { store, toast } from "../base/store.js";
import { plural } from "../base/words.js";
import { outbox } from "../server/outbox.js";
import { marksOf } from "./cases.js";

/** The cases that this page has answered in a group. @type {Set<string>} */
export const answeredTogether = new Set();

/** The first position from this one on whose case has not been finished in a group. @param {number} position */
export function pastThoseAnswered(position) {
  const isDone = (/** @type {string} */ ref) => answeredTogether.has(ref) && marksOf(ref).includes("reviewed");
  while (position < store.members.length && isDone(store.members[position])) position++;
  return position;
}

outbox.onGroupKept = ({ kept, leftAlone }) => {
  const others = leftAlone ? ` Left alone: ${plural(leftAlone, "case")} that someone had labelled meanwhile.` : "";
  toast(`Kept ${plural(kept, "answer")}${kept > 1 ? ", as one action" : ""}.${others}`, leftAlone > 0);
};
