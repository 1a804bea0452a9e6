/** An owner can drop files anywhere on the page. */
import { store, toast } from "../core/base/store.js";

/** @param {HTMLElement} zone Shows while files are over the page. @param {(files: File[]) => void} open */
export function acceptDrops(zone, open) {
  const hasFiles = (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault(); // Otherwise the browser would leave the page for the file.
    zone.hidden = store.you.role !== "owner";
  });
  addEventListener("dragleave", ({ relatedTarget }) => zone.hidden ||= !relatedTarget);
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    zone.hidden = true;
    const items = [...event.dataTransfer?.items ?? []];
    if (store.you.role !== "owner") toast("Only an owner can open other data.", true);
    else if (items.some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      toast("Drop the folder's files instead.", true);
    } else open([...event.dataTransfer?.files ?? []]);
  });
}
