/** The row of settings. A field shows what is in effect; the feed holds only what the user changed. */
/** @import {Part} from "../core/dom.js" */
/** @import {Case, Encoding} from "../core/types.js" */
import { fill, whenChanged } from "../core/dom.js";
import { focusOn } from "../core/list.js";
import { changed, store } from "../core/store.js";
import { feed } from "../core/token-feed.js";

/** @param {Record<string, Part>} parts */
export function mountSettings(parts) {
  const fields = /** @type {HTMLInputElement[]} */ ([...parts.settings.querySelectorAll("[name]")]);

  parts.settings.onsubmit = (event) => event.preventDefault();
  parts.settings.onchange = ({ target }) => {
    const field = /** @type {HTMLInputElement} */ (target);
    const value = field.value.trim() ? (field.type === "number" ? Number(field.value) : field.value.trim()) : null;
    if (field === parts.question) focusOn(Number(value));
    else feed.chosen = field.name === "layout" ? { layout: value } : { ...feed.chosen, [field.name]: value };
    field.blur();
    changed();
  };
  parts.settings.onkeydown = ({ key, target }) =>
    key === "Enter" && target instanceof HTMLInputElement && target.blur();
  parts.reset.onclick = () => {
    feed.chosen = {};
    changed();
  };

  const [onCase, onAbout] = [whenChanged(), whenChanged()];
  return (/** @type {Case | undefined} */ shown, /** @type {Encoding | undefined} */ encoding) => {
    onCase(
      [shown?.ref, shown?.fingerprint],
      () => fill(parts.question, (shown?.questions ?? []).map(({ id }, n) => new Option(id, String(n)))),
    );
    parts.question.value = String(store.focus);
    parts.reset.hidden = Object.values(feed.chosen).every((value) => value === null);
    const { about, chosen } = feed;
    onAbout([JSON.stringify(about?.settings), chosen, encoding?.limit], () => {
      if (about && !parts.settings.layout.length) {
        fill(
          parts.settings.layout,
          about.layouts.map((name) => new Option(name)),
        );
      }
      for (const field of fields) {
        const { name } = field;
        const inEffect = String(about?.settings[name] ?? (name === "max_length" ? encoding?.limit : null) ?? "");
        const label = /** @type {HTMLElement} */ (field.parentElement);
        label.hidden = !["layout", "tokenizer", ...about?.adjustable ?? []].includes(name);
        if (field === document.activeElement) continue;
        field.value = String(chosen[name] ?? (name === "tokenizer" ? "" : inEffect));
        if (name === "tokenizer") Object.assign(field, { placeholder: inEffect, disabled: !store.isLocal });
      }
    });
  };
}
