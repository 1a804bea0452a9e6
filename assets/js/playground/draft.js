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
  title: "",
  hint: "",
  focus: 0,
};

/** @param {Form} form @param {{title: string, hint?: string, id?: string}} about */
export function startFrom(form, { title, hint = "", id }) {
  Object.assign(draft, { form: structuredClone(form), original: form, title, hint, id: id ?? null, focus: 0 });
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
