/** Splitting the dataset, adding a file's cases to it, and purging its old text. */
/** @import {PurgeView} from "messages" */
import { button, el, fill, prose } from "../core/base/dom.js";
import { store, toast } from "../core/base/store.js";
import { withQuotes } from "../core/base/words.js";
import { call, messageOf } from "../core/server/api.js";
import { openEdit } from "../core/widgets/edit-dialog.js";
import { textField } from "../core/widgets/fields.js";
import { delivered } from "../core/work/labelling.js";

export function openSplit() {
  const percent = { type: "number", min: "0", max: "99", step: "any" };
  const [validation, test] = ["Validation, in %", "Test, in %"].map((label) => textField(label, "10", percent));
  const by = textField("Balance by", "", { placeholder: "A question's id. By default, all of them" });
  const seed = textField("Seed", "0", { type: "number" });
  openEdit({
    title: "Make validation and test splits",
    fields: [validation, test, by, seed],
    deed: "Split",
    request: () => {
      const shares = { validation: Number(validation.value) / 100, test: Number(test.value) / 100 };
      return ["split_cases", { ...shares, by: by.value.trim(), seed: Math.trunc(Number(seed.value)) }];
    },
  });
}

/** @param {string} name The file's. @param {string} upload What `receive` returned for it. */
export function openAdd(name, upload) {
  const split = textField("To the split", "", { placeholder: "By default, train. A new name makes a new split" });
  openEdit({
    title: `Add the cases of ${name}`,
    fields: [split],
    deed: "Add",
    request: () => ["add_cases", { upload, split: split.value }],
  });
}

/** It has a dialog of its own, since it is no edit: nothing takes it back. */
export async function openPurge() {
  await delivered();
  let shown = await call("purge", {});
  const dialog = el("dialog", "edit", el("h2", "", "Purge old text"));
  const [box, go] = [el("div", "edit-preview", ...aboutPurge(shown)), button("primary", erase, "Erase for good")];
  const keep = Object.assign(button("chip", () => dialog.close(), "Cancel"), { autofocus: true });
  dialog.append(box, el("div", "row deed", go, keep));

  /** @returns {Promise<unknown>} */
  async function erase() {
    go.disabled = true;
    try {
      shown = await call("purge", { digest: shown.digest });
      if (shown.isDone) return dialog.close(), toast(`Erased the old text of ${store.dataset?.name}.`);
      fill(box, [trouble("There has been another edit, so nothing was erased. Look again."), ...aboutPurge(shown)]);
    } catch (error) {
      fill(box, [trouble(messageOf(error))]);
    } finally {
      go.disabled = false;
    }
  }

  Object.assign(dialog, { ariaLabel: "Purge old text", onclose: () => dialog.remove() });
  document.querySelector("#kevui-frame .kv")?.append(dialog);
  dialog.showModal();
}

/** @param {PurgeView} purge */
const aboutPurge = ({ edits, outOfReach }) => [
  el("p", "", "This erases what kevui keeps of redacted, edited and dropped cases: for undo, and in its caches."),
  ...listed("These edits can then no longer be undone, or made again", edits),
  ...listed("kevui cannot erase it from", outOfReach),
];

/** @param {string} heading @param {string[]} items */
const listed = (heading, items) =>
  items.length
    ? [el("h3", "", heading), el("ul", "", ...items.map((item) => el("li", "", prose("", withQuotes(item)))))]
    : [];

/** @param {string} text */
const trouble = (text) => Object.assign(el("p", "notice bad", text), { role: "alert" });
