/** The field that says which cases an edit is about. */
/** @import {Edit} from "messages" */
import { store } from "../core/base/store.js";
import { plural, shortened } from "../core/base/words.js";
import { choiceField } from "../core/widgets/fields.js";
import { current } from "../core/work/cases.js";

/** @typedef {"case" | "list" | "all"} Reach */

/** It keeps to the case and the list that showed when it was made. @param {Reach[]} offered @param {Reach} chosen */
export function scopeField(offered, chosen) {
  const [shown, { where, split, sort, members, list, spansSplits }] = [current(), store];
  const listed = list.isSearching ? "all the cases" : `the ${plural(members.length, "case")}`;
  const found = [split && !spansSplits && split, where && `“${shortened(where, 40)}”`].filter(Boolean).join(", ");
  /** @type {Record<Reach, [string, Pick<Edit, "refs" | "listing" | "where">]>} */
  const scopes = {
    case: [`this case, ${shortened(shown?.id ?? "", 40)}`, { refs: shown ? [shown.ref] : [] }],
    list: [
      `${listed} in this list${found && ` (${found})`}`,
      // Only the page knows all of a queue. The search goes along, since a preview may warn of what it finds.
      { where, ...sort === "queue" ? { refs: [...members] } : { listing: list.listing } },
    ],
    all: ["every split", {}],
  };
  const field = choiceField("Applies to", offered.map((reach) => [reach, scopes[reach][0]]), chosen);
  return { field, cases: () => scopes[/** @type {Reach} */ (field.value)][1] };
}
