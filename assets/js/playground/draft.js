/** What is being written, and what it started as. It outlasts a reload. */
/** @import {Form} from "./types.js" */
import { changed } from "../core/store.js";

const KEY = "kevui.playground";

/** @returns {Form} */
const empty = () => ({ state: ["", false], questions: [] });

export const draft = {
  form: empty(),
  original: empty(),
  /** The case that the original is, if it is one. @type {string | null} */
  id: null,
  /** @type {string | null} */
  ref: null,
  title: "",
  hint: "",
  focus: 0,
};

/** The edited draft that the last start replaced. @type {{draft: typeof draft | null}} */
export const replaced = { draft: null };

/** @param {Form} form @param {{title: string, hint?: string, id?: string, ref?: string}} about */
export function startFrom(form, { title, hint = "", id, ref }) {
  if (JSON.stringify(draft.form) !== JSON.stringify(draft.original)) replaced.draft = { ...draft };
  Object.assign(draft, {
    form: structuredClone(form),
    original: form,
    title,
    hint,
    id: id ?? null,
    ref: ref ?? null,
    focus: 0,
  });
  edited();
}

export function bringBack() {
  Object.assign(draft, replaced.draft);
  replaced.draft = null;
  edited();
}

export function edited() {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(draft));
  } catch {
    // Too large, or storage is off. The draft then lives in this page alone.
  }
  changed();
}

try {
  Object.assign(draft, JSON.parse(sessionStorage.getItem(KEY) ?? "{}"));
} catch {
  // As above.
}
