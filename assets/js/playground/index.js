/** The Playground: write a state and questions, and see the tokens and predictions follow. */
/** @import {Play} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, copy, fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, store, toast } from "../core/base/store.js";
import { modelName, phaseWords, plural, shortened } from "../core/base/words.js";
import { call, messageOf } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { current } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { delivered } from "../core/work/labelling.js";
import { watchTab } from "../core/work/tabs.js";
import {
  bringBack,
  draft,
  edited,
  insertQuestion,
  putBackQuestion,
  removeQuestion,
  setAside,
  startFrom,
} from "./draft.js";
import { mountEditCase } from "./edit-case.js";
import { mountKeepDialog } from "./keep-dialog.js";
import { blankQuestion, QuestionEditor } from "./question-form.js";
import { mountReading } from "./reading.js";

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const asker = new Asker("play", 150);
  const [{ drawForm, unkept }, drawReading] = [mountForm(parts), mountReading(parts)];
  const onError = whenChanged();
  mountStarts(parts);
  mountKeepDialog(parts, unkept);
  mountEditCase(parts["edit-original"]);
  const request = () => ({
    form: draft.form,
    original: draft.original,
    id: draft.origin?.id,
    focus: draft.focus,
  });
  parts["copy-request"].onclick = () =>
    runAside(async () => {
      const play = await call("play", request());
      if (play.stateProblem || play.questions.some(({ now, problems }) => !now && problems.length)) {
        throw new Error("Mend what is marked in red first.");
      }
      await copy(play.request);
      toast("Copied the request.");
    });

  watchTab("playground", root, () => {
    if (!store.dataset || !draft.title) return;
    const [model] = store.models;
    const isFresh = Boolean(asker.get(request(), [model.run, model.phase]));
    const play = asker.last?.questions.length === draft.form.questions.length ? asker.last : undefined;
    drawForm(play, isFresh);
    drawReading(isFresh ? play?.questions[draft.focus] : undefined);
    onError([asker.error], () => fill(parts["play-error"], [asker.failure()]));
    const state = model.phase === "ready" ? (play?.isBusy ? ", predicting…" : "") : `: ${phaseWords(model)}`;
    setText(
      parts["play-model"],
      model.phase === "off" ? "no model: load one from the menu at the top" : modelName(model) + state,
    );
  });
}

/** @param {Parts} parts */
function mountForm(parts) {
  /** @type {QuestionEditor[]} */
  let editors = [];
  const rebuild = whenChanged();
  parts["put-back"].onclick = putBackQuestion;
  parts["play-state"].oninput = parts["is-json"].onchange = () => {
    draft.form.state = [parts["play-state"].value, parts["is-json"].checked];
    edited();
  };
  parts["add-question"].onclick = () => {
    const { questions } = draft.form;
    let n = questions.length + 1;
    while (questions.some(({ id }) => id === `question${n}`)) n++;
    insertQuestion(questions.length, blankQuestion(`question${n}`));
    setTimeout(() => editors.at(-1)?.element.querySelectorAll("textarea")[1].focus());
  };

  /** @param {Play | undefined} play @param {boolean} isFresh */
  function drawForm(play, isFresh) {
    rebuild([draft.form], () => {
      const { state, questions } = draft.form;
      [parts["play-state"].value, parts["is-json"].checked] = state;
      editors = questions.map((question, n) => {
        const editor = new QuestionEditor(question, edited, () => removeQuestion(n));
        for (const type of ["focusin", "pointerdown"]) {
          editor.element.addEventListener(type, () => (draft.focus = n, changed()));
        }
        return editor;
      });
      fill(parts["play-questions"], editors.map((editor) => editor.element));
    });
    parts["bring-back"].hidden = !setAside.length;
    showText(parts["set-aside"], setAside.length > 1 ? `${plural(setAside.length, "draft")}, in turn` : "");
    const [, removed] = draft.removed.at(-1) ?? [];
    showText(parts["put-back"], removed && `Put back the question “${shortened(removed.id, 40)}”`);
    showText(parts.hint, draft.hint);
    showText(parts["state-problem"], play?.stateProblem);
    for (const start of parts.starts.querySelectorAll("button")) {
      start.ariaPressed = String(start.textContent === draft.title);
    }
    for (const [n, editor] of editors.entries()) {
      editor.element.ariaCurrent = n === draft.focus ? "true" : null;
      editor.update(play?.questions[n], isFresh);
    }
  }

  return { drawForm, unkept: () => editors.findIndex((editor) => editor.hasUnkeptWeights) };
}

/** @param {Parts} parts */
function mountStarts(parts) {
  runAside(async () => {
    const examples = await call("examples", {});
    fill(
      parts.examples,
      examples.map((example) => button("chip", () => startFrom(example.form, example), example.title)),
    );
    draft.title ? changed() : startFrom(examples[0].form, examples[0]);
  });
  parts["from-case"].onclick = () =>
    runAside(async () => {
      const shown = current();
      if (!shown) throw new Error("No case is open. Choose one in Review.");
      await delivered();
      const about = {
        title: parts["from-case"].textContent,
        hint: `The original is ${shown.id}.`,
        origin: { id: shown.id, ref: shown.ref, fingerprint: shown.fingerprint, data: dataHandle() },
      };
      startFrom(await call("form", { refs: [shown.ref] }), about);
    });
  parts.blank.onclick = () =>
    startFrom({ state: ["", false], questions: [blankQuestion("question1")] }, { title: parts.blank.textContent });
  parts["bring-back"].onclick = bringBack;
  parts.paste.onclick = () => parts["paste-dialog"].showModal();
  parts["paste-use"].onclick = async () => {
    try {
      startFrom(await call("form", { text: parts.pasted.value }), { title: parts.paste.textContent });
      showText(parts["paste-error"], "");
      parts["paste-dialog"].close();
    } catch (error) {
      showText(parts["paste-error"], messageOf(error));
    }
  };
}
