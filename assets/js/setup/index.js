/** The dialog in which an owner picks a table's columns and writes its questions. It opens by itself where either is missing. */
/** @import {QuestionDraft, Setup} from "messages" */
import { fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store } from "../core/base/store.js";
import { call, messageOf } from "../core/server/api.js";
import { current } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { delivered } from "../core/work/labelling.js";
import { showAgain } from "../core/work/list.js";
import { editQuestion } from "../edits/question.js";
import { blankDraft, DraftEditor } from "./draft-editor.js";
import { Picker } from "./picker.js";
import { mountTrial } from "./trial.js";

/** With a question's id, the form opens on that one. @type {{open: (question?: string) => void}} */
export const setupDialog = { open: () => {} };

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const dialog = parts["setup-dialog"];
  const drawTrial = mountTrial(parts);
  /** What the form started from. Edits outlast the dialog, until they are saved or discarded. */
  let form = /** @type {{data?: string, setup: Setup, picker: Picker} | undefined} */ (undefined);
  /** @type {DraftEditor[]} */
  let editors = [];
  let [isPicking, isBusy, focus, unedited] = [false, false, 0, "[]"];
  const drafts = () => editors.map((editor) => editor.draft);
  const isEdited = () => JSON.stringify(drafts()) !== unedited;

  /** @param {Setup} setup @param {QuestionDraft[]} [kept] Edits, which take the place of the questions of their columns. */
  function start(setup, kept = []) {
    form = { data: dataHandle(), setup, picker: new Picker(setup) };
    fill(parts["first-rows"], [form.picker.element]);
    const given = setup.questions.length ? structuredClone(setup.questions) : [blankDraft(freeColumn(setup, []))];
    unedited = JSON.stringify(given);
    const all = new Map([...kept.length ? setup.questions : given, ...kept].map((draft) => [draft.column, draft]));
    setEditors([...all.values()].map((draft) => editorOf(structuredClone(draft))));
  }

  /** @param {QuestionDraft} draft */
  function editorOf(draft) {
    const found = form?.setup.found.find(([column]) => column === draft.column)?.[1];
    const remove = () => setEditors(editors.filter((other) => other !== editor));
    const editor = new DraftEditor(draft, found, remove, () => leaveForEdits(draft.column));
    for (const type of ["focusin", "pointerdown"]) {
      editor.element.addEventListener(type, () => (focus = editors.indexOf(editor), changed()));
    }
    return editor;
  }

  /** What was typed for that question goes, since the edit takes its place. @param {string} column */
  function leaveForEdits(column) {
    const question = current()?.questions.find(({ id }) => id === column);
    if (!question) return showText(parts["setup-error"], "The list is empty. Close this, and go to any case first.");
    const others = (/** @type {QuestionDraft[]} */ all) => JSON.stringify(all.filter((its) => its.column !== column));
    if (!form?.setup.whyLocked && others(drafts()) !== others(JSON.parse(unedited))) {
      return showText(parts["setup-error"], "Save or discard your changes to the other questions first.");
    }
    form = undefined;
    dialog.close();
    editQuestion(question, true);
  }

  /** @param {DraftEditor[]} now */
  function setEditors(now) {
    [editors, focus] = [now, 0];
    fill(parts.drafts, editors.map((editor) => editor.element));
    changed();
  }

  /** @param {boolean} picking @param {number} [question] */
  function turnTo(picking, question = 0) {
    [isPicking, parts.picker.hidden, parts.asking.hidden] = [picking, !picking, picking];
    (picking ? form?.picker : editors[question])?.focus();
    changed();
  }

  /** @param {() => Promise<unknown>} deed */
  async function attempt(deed) {
    if (isBusy) return;
    isBusy = true;
    showText(parts["setup-error"], "");
    changed();
    await deed().catch((error) => showText(parts["setup-error"], messageOf(error)));
    isBusy = false;
    changed();
  }

  async function keepColumns() {
    if (!form || !(form.picker.isEdited || store.dataset?.table?.needs === "columns")) return;
    const { setup, picker: { text, labels } } = form;
    const isStillAsked = (/** @type {QuestionDraft} */ { column }) =>
      labels.includes(column) || !setup.labels.includes(column);
    const kept = isEdited() ? drafts().filter(isStillAsked) : [];
    await delivered();
    start(await call("pick_columns", { version: setup.version, text, labels }), kept);
    await showAgain();
  }

  async function goOn() {
    if (isPicking) {
      await keepColumns();
      if (!form?.setup.questions.length || isEdited()) return turnTo(false);
    } else if (form && (isEdited() || !form.setup.questions.length)) {
      await delivered();
      start(await call("write_questions", { version: form.setup.version, questions: drafts() }));
      await showAgain();
    }
    dialog.close();
  }

  setupDialog.open = (question) =>
    void runAside(async () => {
      if (form?.data !== dataHandle() || !isEdited()) start(await call("table", {}));
      showText(parts["setup-error"], "");
      if (!dialog.open) dialog.showModal();
      const place = drafts().findIndex(({ column }) => column === question);
      turnTo(store.dataset?.table?.needs === "columns", Math.max(place, 0));
    });
  parts["setup-go"].onclick = () => attempt(goOn);
  parts["to-columns"].onclick = () => turnTo(true);
  parts["to-questions"].onclick = () => attempt(() => keepColumns().then(() => turnTo(false)));
  parts.discard.onclick = () => attempt(async () => (start(await call("table", {})), turnTo(isPicking)));
  parts["add-draft"].onclick = () => {
    if (form) setEditors([...editors, editorOf(blankDraft(freeColumn(form.setup, drafts())))]);
    editors.at(-1)?.focus();
  };
  dialog.onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && attempt(goOn));

  const onDataset = whenChanged();
  onChange(() => {
    onDataset([dataHandle()], () => {
      dialog.close();
      if (store.dataset?.table?.needs && store.you.role === "owner") setupDialog.open();
    });
    if (!dialog.open || !form) return;
    setText(parts["setup-file"], form.setup.file);
    showText(parts["setup-locked"], store.counts.pendingEdits ? form.setup.whyLocked : "");
    parts["to-columns"].ariaPressed = String(isPicking);
    parts["to-questions"].ariaPressed = String(!isPicking);
    const needsQuestion = isPicking && (!form.picker.hasLabels || isEdited());
    const last = store.dataset?.table?.needs ? "Start labelling" : "Save";
    setText(parts["setup-go"], isBusy ? "Working…" : needsQuestion ? "Next: the questions" : last);
    parts.discard.hidden = !isEdited() && !form.picker.isEdited;
    setText(
      parts["setup-hint"],
      isPicking ? "" : "The model reads the question, names and descriptions. Only labelers see guidelines.",
    );
    const remarks = isPicking ? [] : drawTrial(drafts(), focus);
    for (const [n, editor] of editors.entries()) editor.update(n === focus, remarks[n]);
  });
}

/** An empty column that is named for labels, else a name that no column has. @param {Setup} setup @param {QuestionDraft[]} drafts */
function freeColumn({ columns }, drafts) {
  const asked = drafts.map(({ column }) => column);
  const empty = columns.find(({ name, isBlank }) => isBlank && /label/i.test(name) && !asked.includes(name));
  const taken = [...asked, ...columns.map(({ name }) => name)].map((name) => name.toLowerCase());
  let name = "label";
  for (let n = 2; taken.includes(name); n++) name = `label${n}`;
  return empty?.name ?? name;
}
