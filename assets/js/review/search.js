/** The search box, and the filter dialog that writes its queries. */
/** @import {Parts} from "../core/base/dom.js" */
import { el, fill, prose, showText, whenChanged } from "../core/base/dom.js";
import { onChange, store } from "../core/base/store.js";
import { number, term } from "../core/base/words.js";
import { messageOf } from "../core/server/api.js";
import { flush } from "../core/server/outbox.js";
import { reviewKeys, run } from "../core/work/keys.js";
import { show } from "../core/work/list.js";

const TYPING_MS = 350;
const STATES = [
  "reviewed",
  "corrected",
  "filled",
  "flagged",
  "pending",
  "conflict",
  "unlabelled",
  "disputed",
  "outdated",
];
const TERM = /(?:"[^"]*"|[^\s"])+/g;
const VALUE = /(?:"[^"]*"|[^,"])+/g;

/** @param {Parts} parts */
export function mountSearch(parts) {
  const box = parts.search;
  let timer = 0;

  /** Resolves to whether the query was good. */
  async function search() {
    clearTimeout(timer);
    timer = 0;
    try {
      await flush(); // `is:flagged` must know of a flag set a moment ago.
      await show({ where: box.value.trim() });
      showText(parts["search-error"], "");
      return true;
    } catch (error) {
      showText(parts["search-error"], messageOf(error));
      return false;
    }
  }

  /** @param {string} legend @param {[term: string, label: string, count?: number][]} choices */
  function group(legend, choices) {
    const boxes = choices.map(([term, label, count]) => {
      const [field, value] = [term.slice(0, term.indexOf(":")), term.slice(term.indexOf(":") + 1)];
      const tick = Object.assign(el("input"), {
        type: "checkbox",
        checked: valuesOf(box.value, field).includes(value),
      });
      tick.onchange = () => {
        const others = valuesOf(box.value, field).filter((other) => other !== value);
        box.value = withValues(box.value, field, tick.checked ? [...others, value] : others);
        search();
      };
      return el("label", "", tick, prose("", label), count !== undefined && el("span", "quiet", number(count)));
    });
    return choices.length > 0 && el("fieldset", "", el("legend", "", legend), ...boxes);
  }

  reviewKeys["/"] = () => box.select() ?? box.focus();
  box.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => run(search), TYPING_MS);
  };
  box.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    box.blur();
  };
  // Once the focus has left, keys answer again, and so must wait for the list that is about to change.
  box.onblur = () => timer && run(search);
  parts["search-form"].onsubmit = (event) => {
    event.preventDefault();
    clearTimeout(timer);
    timer = 0;
    box.blur();
    run(async () => await search() || box.focus());
  };
  parts["filter-button"].onclick = () => {
    fill(parts.filters, [
      ...(store.dataset?.facets ?? []).map(([field, values]) =>
        group(field, values.map(([v, n]) => [`${field}:${v}`, v, n]))
      ),
      group("status", [
        ["-is:reviewed", "not reviewed"],
        ...STATES.map((state) => /** @type {[string, string]} */ ([`is:${state}`, state])),
      ]),
    ]);
    parts["filter-dialog"].showModal();
  };
  const follow = whenChanged();
  onChange(() => follow([store.members], () => document.activeElement === box || (box.value = store.where)));
}

/** @param {string} query @param {string} field */
function valuesOf(query, field) {
  const terms = (query.match(TERM) ?? []).filter((term) => term.startsWith(`${field}:`));
  return terms.flatMap((term) => term.slice(field.length + 1).replace(/^=/, "").match(VALUE) ?? []).map((value) =>
    value.replace(/"((?:[^"]|"")*)"/g, (_, inner) => inner.replaceAll('""', '"'))
  );
}

/** @param {string} query @param {string} field @param {string[]} values */
function withValues(query, field, values) {
  const others = (query.match(TERM) ?? []).filter((other) => !other.startsWith(`${field}:`));
  return [...others, ...values.length ? [term(field, ...values)] : []].join(" ");
}
