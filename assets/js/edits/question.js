/** Edits of one question and its options. */
/** @import {Edit, QuestionDraft} from "messages" */
/** @import {Call, EditForm} from "../core/widgets/edit-dialog.js" */
/** @import {Question} from "../core/work/cases.js" */
import { tops } from "../core/base/weights.js";
import { optionWords, shortened, TYPE_NAMES } from "../core/base/words.js";
import { openEdit } from "../core/widgets/edit-dialog.js";
import { choiceField, longField, textField } from "../core/widgets/fields.js";
import { offerOutdated } from "./outdated.js";
import { scopeField } from "./scope.js";

/**
 * @typedef {object} About
 * @property {Question} question
 * @property {boolean} isPlaced Whether its options have only places, and so go by their texts.
 * @property {HTMLElement | false} scope
 * @property {() => Pick<Edit, "refs" | "listing" | "where">} cases
 * @property {(action: string, given: string[], option?: string) => Call} call
 */

/** @param {Question} question @param {boolean} [startsOnOptions] */
export function editQuestion(question, startsOnOptions = false) {
  const { id, type, keys, textOnly, isColumn } = question;
  const { field, cases } = scopeField(["all", "list", "case"], "all");
  /** @type {About} */
  const about = {
    question,
    isPlaced: type === "score" || (textOnly && keys.every((key, n) => key === String(n))),
    scope: !isColumn && field, // A table's cases share their questions.
    cases,
    call: (action, given, option) => ["edit", { action, arguments: [id, ...given], option, ...cases() }],
  };
  const ofOptions = type === "noul" ? [] : [renaming, merging, addingOption, removingOption];
  const forms = [rewording, ...ofOptions, ...about.isPlaced ? [] : [describing], addingQuestion, removingQuestion];
  const first = Number(startsOnOptions && ofOptions.length > 0);
  openEdit(forms.map((form) => form(about)), { heading: `Edit the question ${id}`, first });
}

/** @param {Question} question */
export function keepLabels({ id }) {
  openEdit({
    title: `Keep the labels of ${id}`,
    fields: [],
    deed: "Keep them",
    request: () => ["edit", { action: "keep-labels", arguments: [id] }],
  });
}

/** @param {About} about @returns {EditForm} */
function rewording({ question, scope, call }) {
  const text = longField("Question", question.text);
  return {
    title: "Reword",
    fields: [text, scope],
    deed: "Reword",
    request: () => text.value.trim() !== question.text.trim() && call("reword", [text.value.trim()]),
    onMade: () => offerOutdated(question.id),
  };
}

/** @param {About} about @returns {EditForm} */
function renaming(about) {
  const option = optionField("Option", about);
  const name = followingField(textField("New name"), option, (n) => optionWords(about.question, n)[0]);
  return {
    title: "Rename option",
    fields: [option.field, name.field, about.scope],
    deed: "Rename",
    request: () => name.isRetyped() && about.call("rename-option", [option.name(), name.field.value.trim()]),
  };
}

/** @param {About} about @returns {EditForm} */
function merging(about) {
  const [option, into] = [optionField("Option", about), optionField("Into", about, { isBlank: true })];
  return {
    title: "Merge options",
    fields: [option.field, into.field, about.scope],
    deed: "Merge",
    request: () => into.field.value && about.call("merge-options", [option.name(), into.name()]),
  };
}

/** @param {About} about @returns {EditForm} */
function addingOption({ question, isPlaced, scope, call }) {
  const [name, text] = [textField(isPlaced ? "Text" : "Name"), longField("Description", "", "Optional")];
  const before = question.keys.map((key, n) => /** @type {[string, string]} */ ([key, `before ${label(question, n)}`]));
  const place = choiceField("Place", [["", "last"], ...before]);
  const given = () => isPlaced ? [place.value, name.value] : [name.value, text.value];
  return {
    title: "Add option",
    fields: [name, question.type === "score" && place, !isPlaced && text, scope],
    deed: "Add",
    request: () => name.value.trim() && call("add-option", given().map((its) => its.trim()).filter(Boolean)),
    onMade: () => offerOutdated(question.id),
  };
}

/** @param {About} about @returns {EditForm} */
function removingOption(about) {
  const option = optionField("Option", about, { isBlank: true });
  return {
    title: "Remove option",
    fields: [option.field, about.scope],
    deed: "Remove the option",
    request: () => option.field.value && about.call("remove-option", [option.name()]),
  };
}

/** @param {About} about @returns {EditForm} */
function describing(about) {
  const option = optionField("Option", about);
  const text = followingField(longField("Description"), option, (n) => about.question.descriptions[n]);
  return {
    title: "Describe option",
    fields: [option.field, text.field, about.scope],
    deed: "Describe",
    request: () => text.isRetyped() && about.call("reword", [text.field.value.trim()], option.name()),
    onMade: () => offerOutdated(about.question.id),
  };
}

/** @param {About} about @returns {EditForm} */
function addingQuestion({ question, scope, cases }) {
  const [id, text] = [textField(question.isColumn ? "Its column" : "Its id"), longField("Question")];
  const type = choiceField("Type", Object.entries(TYPE_NAMES), "choice");
  const lines = longField("Options", "", "One to a line, as name or name: description. A score's lowest level first.");
  type.oninput = () => lines.hidden = type.value === "noul";
  const options = () => {
    const given = type.value === "noul" ? ["", ""] : lines.value.split("\n").filter((line) => line.trim());
    return given.map((line) => {
      const [key, description = ""] = type.value === "choice" ? line.split(/: (.*)/) : ["", line];
      return { key, description, guidelines: "" };
    });
  };
  /** @returns {QuestionDraft} */
  const draft = () => ({
    column: id.value,
    type: /** @type {QuestionDraft["type"]} */ (type.value),
    instructions: text.value,
    options: options(),
    guidelines: "",
    isOpen: false,
  });
  return {
    title: "Add question",
    fields: [id, text, type, lines, scope],
    deed: "Add the question",
    request: () =>
      id.value.trim() && text.value.trim() && options().length > 1 &&
      ["add_question", { question: draft(), ...cases() }],
  };
}

/** @param {About} about @returns {EditForm} */
function removingQuestion({ scope, call }) {
  return {
    title: "Remove question",
    fields: [scope],
    deed: "Remove the question",
    request: () => call("remove-question", []),
  };
}

/** @param {Question} question @param {number} n */
const label = (question, n) => shortened(optionWords(question, n)[0], 70);

/** It starts on gold's top option. Typing in it finds another, however many there are. @param {string} title @param {About} about */
function optionField(title, { question, isPlaced }, { isBlank = false } = {}) {
  const { keys, descriptions, gold } = question;
  const choices = keys.map((_, n) => /** @type {[string, string]} */ ([String(n), label(question, n)]));
  const field = isBlank
    ? choiceField(title, [["", "choose one…"], ...choices])
    : choiceField(title, choices, String(tops(gold)[0]));
  const place = () => Number(field.value);
  /** In another case the same place may hold another text. But a text that is also a key would be taken for that. */
  const name = () => {
    const text = descriptions[place()];
    return isPlaced && text && !keys.includes(text) ? text : keys[place()];
  };
  return { field, place, name };
}

/**
 * A field that starts as what the chosen option has now.
 * @param {ReturnType<typeof textField>} field @param {ReturnType<typeof optionField>} option @param {(n: number) => string} textOf
 */
function followingField(field, option, textOf) {
  const reset = option.field.oninput = () => field.value = textOf(option.place());
  reset();
  return { field, isRetyped: () => field.value.trim() !== textOf(option.place()).trim() };
}
