/** What the page knows. Whoever changes it calls `changed`, and each part redraws what it must. */
/** @import {DatasetView, JournalStatus, LearningView, ModelView, PredictionView, Revision} from "messages" */

export const store = {
  /** @type {DatasetView | null} */
  dataset: null,
  isFirstDataset: true,
  you: { name: "", role: "viewer", isTrusted: false, isSignedIn: false, isBlind: false },
  /** Where corrections are kept. @type {JournalStatus} */
  journal: ["disk", true, null],
  /** Empty for all splits. */
  split: "",
  where: "",
  /** `useful`, `suspect`, `queue`, or empty for file order. */
  sort: "",
  /** Whether a search by meaning has put the list in its own order, in place of the file's. */
  isNearestFirst: false,
  isListing: false,
  /** The list keeps its order and members until it is asked for again. A long one has holes. @type {string[]} */
  members: [],
  /** Whether the list's cases may be of several splits, whichever is open. */
  spansSplits: false,
  list: {
    listing: "",
    decisions: 0,
    reviewed: 0,
    isGrowing: false,
    isSearching: false,
    indexing: /** @type {number | null} */ (null),
  },
  cursor: 0,
  focus: 0,
  /** @type {Map<string, string[]>} */
  marks: new Map(),
  /** @type {Revision | null} */
  revision: null,
  /** Names the edits that the list was made under. `counts.edits` names those that the server last told of. */
  listedEdits: "",
  counts: {
    edits: "",
    pending: 0,
    pendingEdits: 0,
    conflicts: 0,
    outside: 0,
    hidden: 0,
    recent: [0, 0],
    isBlindMode: false,
    isCounting: false,
  },
  /** The model, and the one that it is compared with. @type {ModelView[]} */
  models: [{ run: "", phase: "finding", name: "model" }, { run: "", phase: "off", name: "none" }],
  /** For each of those, by a question's `input`. @type {Map<string, PredictionView>[]} */
  predictions: [new Map(), new Map()],
  /** How the probe that learns from the labels is doing, where there is one. @type {LearningView | null} */
  learning: null,
  /** The model whose predictions came with a Space. @type {string | null} */
  recordedBy: null,
  /** Why the dataset cannot be opened, or the server reached. */
  trouble: "",
  isSaving: false,
  /** While this page makes or undoes an edit, which is then no surprise to it. */
  isEditing: false,
  isOpening: false,
  tab: "review",
  /** The runs and their statuses, as the Train tab last saw them, so that the top bar keeps up with it. */
  runsSeen: "",
  /** The bytes of a dataset's download, done and in all. @type {[number, number] | null} */
  fetched: null,
  /** @type {{text: string, isBad: boolean} | null} */
  toast: null,
};

/** @type {(() => void)[]} */
const listeners = [];
let isScheduled = false;

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
  changed();
}

/** Redraws once, before the next paint. */
export function changed() {
  if (isScheduled) return;
  isScheduled = true;
  queueMicrotask(() => {
    isScheduled = false;
    for (const listener of listeners) listener();
  });
}

/** @param {string} text */
export function toast(text, isBad = false) {
  const shown = store.toast = { text, isBad };
  setTimeout(() => {
    if (store.toast === shown) store.toast = null;
    changed();
  }, isBad || text.length > 70 ? 6000 : 3500);
  changed();
}

/** Names the open dataset to the server. */
export const dataHandle = () => store.dataset?.handle;

/** A model that has been replaced takes its predictions with it. @param {ModelView[]} models */
export function acceptModels(models) {
  store.predictions = models.map(({ run }, slot) =>
    run === store.models[slot].run ? store.predictions[slot] : new Map()
  );
  store.models = models;
  changed();
}
