/** Puts the draft in the place of the case that it started from. */
import { dataHandle, onChange, store } from "../core/base/store.js";
import { openEdit } from "../core/widgets/edit-dialog.js";
import { draft, edited } from "./draft.js";

/** @param {HTMLElement} button */
export function mountEditCase(button) {
  button.onclick = () => {
    if (!draft.origin) return;
    const { form, original, origin: { id, ref, fingerprint = "" } } = draft;
    openEdit({
      title: `Edit the case ${id}`,
      fields: [],
      deed: "Edit the case",
      request: () => ["edit_case", { ref, fingerprint, form, original }],
      onMade: () => {
        if (draft.form === form) Object.assign(draft, { original: structuredClone(form), removed: [] });
        edited();
      },
    });
  };
  onChange(() => button.hidden = store.you.role !== "owner" || !draft.origin || draft.origin.data !== dataHandle());
}
