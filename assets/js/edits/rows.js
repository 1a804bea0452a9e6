/** Edits of the case on screen, or of all that the list shows. */
/** @import {EditForm} from "../core/widgets/edit-dialog.js" */
import { store } from "../core/base/store.js";
import { openEdit } from "../core/widgets/edit-dialog.js";
import { checkField, textField } from "../core/widgets/fields.js";
import { current } from "../core/work/cases.js";
import { scopeField } from "./scope.js";

/** @typedef {ReturnType<typeof scopeField>} Scope */

/** @param {"case" | "list"} reach */
export function editRows(reach) {
  const scope = scopeField(["case", "list"], reach);
  const forms = [replacing(scopeField(["case", "list", "all"], reach)), moving(scope), dropping(scope)];
  openEdit(forms, { heading: reach === "case" ? `Edit the case ${current()?.id}` : "Edit the cases in this list" });
}

/** @param {Scope} scope @returns {EditForm} */
function replacing(scope) {
  const selected = String(getSelection() ?? "");
  const [old, now] = [textField("Find", selected.includes("\n") ? "" : selected), textField("Replace with")];
  const isRegex = checkField("As a regular expression. The replacement may then name its groups, as \\1.");
  return {
    title: "Replace text",
    fields: [old, now, store.journal[0] !== "sandbox" && isRegex, scope.field],
    deed: "Replace",
    request: () =>
      old.value &&
      ["edit", { action: "replace", arguments: [old.value, now.value], isRegex: isRegex.value, ...scope.cases() }],
  };
}

/** @param {Scope} scope @returns {EditForm} */
function moving(scope) {
  const others = (store.dataset?.splits ?? []).map(({ name }) => name).filter((name) => name !== current()?.split);
  const split = textField("To the split", "", { placeholder: [...others, "or a new name"].join(", ") }, others);
  return {
    title: "Move",
    fields: [split, scope.field],
    deed: "Move",
    request: () =>
      split.value.trim() && ["edit", { action: "move", arguments: [split.value.trim()], ...scope.cases() }],
  };
}

/** @param {Scope} scope @returns {EditForm} */
function dropping(scope) {
  return {
    title: "Drop",
    fields: [scope.field],
    deed: "Drop",
    request: () => ["edit", { action: "drop", ...scope.cases() }],
  };
}
