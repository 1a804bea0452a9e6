/** A row of settings. A field shows what is in effect, and only what the user changed is kept. */
/** @import {TokensView} from "messages" */
/** @import {TokenSettings} from "../core/work/token-feed.js" */
import { fill, whenChanged } from "../core/base/dom.js";
import { changed, store } from "../core/base/store.js";

/** @param {HTMLElement} row @param {() => TokenSettings} get @param {(chosen: TokenSettings) => void} set */
export function mountSettings(row, get, set) {
  const fields = /** @type {HTMLInputElement[]} */ ([...row.querySelectorAll("[name]")]);
  const layouts = /** @type {HTMLSelectElement} */ (row.querySelector("[name=layout]"));
  for (const field of fields) {
    field.onchange = () => {
      const value = field.value.trim() ? (field.type === "number" ? Number(field.value) : field.value.trim()) : null;
      set(field.name === "layout" ? { layout: value } : { ...get(), [field.name]: value });
      field.blur();
      changed();
    };
    field.onkeydown = ({ key }) => void (key === "Enter" && field instanceof HTMLInputElement && field.blur());
  }

  const redraw = whenChanged();
  return (/** @type {TokensView | null | undefined} */ about, /** @type {number | undefined} */ limit) =>
    redraw([JSON.stringify(about?.settings), get(), limit], () => {
      if (about && !layouts.length) fill(layouts, about.layouts.map((name) => new Option(name)));
      for (const field of fields) {
        const { name } = field;
        const inEffect = String(about?.settings[name] ?? (name === "max_length" ? limit : null) ?? "");
        const label = /** @type {HTMLElement} */ (field.parentElement);
        label.hidden = !["layout", "tokenizer", ...about?.adjustable ?? []].includes(name);
        if (field === document.activeElement) continue;
        field.value = String(get()[name] ?? (name === "tokenizer" ? "" : inEffect));
        if (name === "tokenizer") Object.assign(field, { placeholder: inEffect, disabled: !store.you.isTrusted });
      }
    });
}
