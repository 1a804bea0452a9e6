/** What is being written, what it started as, and the drafts that were put aside. All of it outlasts a reload. */
/** @import {Form, QuestionForm} from "messages" */
import { ifPossible } from "../core/base/storage.js";
import { changed } from "../core/base/store.js";

const KEY = "kevui.playground";

/** @returns {Form} */
const empty = () => ({ state: ["", false], questions: [] });

export const draft = {
  form: empty(),
  original: empty(),
  /** The case that the original is, if it is one. @type {{id: string, ref: string, fingerprint?: string, data?: string} | null} */
  origin: null,
  title: "",
  hint: "",
  focus: 0,
  /** The questions that were removed, the latest last. @type {[place: number, question: QuestionForm][]} */
  removed: [],
};

/** The edited drafts that others have replaced, the next to come back first. @type {(typeof draft)[]} */
export const setAside = [];

const isEdited = () => draft.removed.length > 0 || JSON.stringify(draft.form) !== JSON.stringify(draft.original);

/** @param {Form} form @param {{title: string, hint?: string, origin?: typeof draft.origin}} about */
export function startFrom(form, { title, hint = "", origin = null }) {
  if (isEdited()) setAside.unshift({ ...draft });
  Object.assign(draft, { form: structuredClone(form), original: form, origin, title, hint, focus: 0, removed: [] });
  edited();
}

/** The draft on screen goes to the back, so that each comes round in turn. */
export function bringBack() {
  if (isEdited()) setAside.push({ ...draft });
  Object.assign(draft, setAside.shift());
  edited();
}

/** @param {number} place @param {QuestionForm} question */
export function insertQuestion(place, question) {
  const { questions } = draft.form;
  setQuestions(questions.toSpliced(place, 0, question), Math.min(place, questions.length));
}

/** @param {number} place */
export function removeQuestion(place) {
  draft.removed.push([place, draft.form.questions[place]]);
  setQuestions(draft.form.questions.toSpliced(place, 1), 0);
}

export function putBackQuestion() {
  const latest = draft.removed.pop();
  if (latest) insertQuestion(...latest);
}

/** @param {QuestionForm[]} questions @param {number} focus */
function setQuestions(questions, focus) {
  Object.assign(draft, { form: { ...draft.form, questions }, focus });
  edited();
}

/** Drafts that cannot be stored live in this page alone. */
export function edited() {
  ifPossible(() => sessionStorage.setItem(KEY, JSON.stringify({ ...draft, setAside })));
  changed();
}

ifPossible(() => {
  const { setAside: earlier = [], ...stored } = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
  Object.assign(draft, stored);
  setAside.push(...earlier);
});
