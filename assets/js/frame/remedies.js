/** From a finding to the preview of the edit that mends it. */
/** @import {Remedy} from "messages" */
import { button, el, prose } from "../core/base/dom.js";
import { openEdit } from "../core/widgets/edit-dialog.js";
import { choiceField, longField } from "../core/widgets/fields.js";

/** @param {Remedy[] | undefined} remedies */
export function remedyButtons(remedies) {
  const buttons = remedies?.map((its) => button("chip", () => openRemedy(its), prose("", `${its.label}…`)));
  return buttons?.length ? el("span", "row", ...buttons) : null;
}

/** @param {Remedy} remedy */
function openRemedy({ label, action, arguments: given = [], where }) {
  const text = action === "reword" ? longField("Instructions") : undefined;
  document.querySelector("dialog[open]")?.closest("dialog")?.close();
  openEdit({
    title: label,
    fields: [text],
    deed: { drop: "Drop", reword: "Write them" }[action] ?? "Make the edit",
    request: () =>
      (!text || text.value.trim()) && ["edit", { action, arguments: text ? [...given, text.value] : given, where }],
  });
}

/** @param {string} ref @param {string} id */
export function dropCase(ref, id) {
  openEdit({ title: `Drop ${id}`, fields: [], deed: "Drop", request: () => ["edit", { action: "drop", refs: [ref] }] });
}

/** @param {string} split Empty for all. */
export function dropDuplicates(split) {
  openEdit({
    title: split ? `Drop the duplicates in ${split}` : "Drop the duplicates",
    fields: [],
    deed: "Drop",
    request: () => ["edit", { action: "drop-duplicates", split }],
  });
}

/** @param {string[]} splits Those that have a leak, the train split first. */
export function dropLeaks(splits) {
  const from = choiceField("From the split", splits.map((name) => [name, name]));
  openEdit({
    title: "Drop the leaks",
    fields: [from],
    deed: "Drop",
    request: () => ["edit", { action: "drop-leaks", arguments: [from.value] }],
  });
}
