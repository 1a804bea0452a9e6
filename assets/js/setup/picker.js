/** A table's first rows, with a choice above each column of what it is. */
/** @import {Setup} from "messages" */
import { el, prose } from "../core/base/dom.js";
import { changed } from "../core/base/store.js";

const USES = { "": "not used", text: "text", labels: "labels" };

export class Picker {
  #setup;
  #choices;

  /** @param {Setup} setup */
  constructor(setup) {
    this.#setup = setup;
    const cells = setup.columns.map((column) => column.cells.map((cell) => el("td", "", prose("", cell))));
    const heads = setup.columns.map(({ name }) => el("th", "", prose("", name)));
    this.#choices = setup.columns.map(({ name }, n) => {
      const choice = el("select", "chip", ...Object.entries(USES).map(([use, words]) => new Option(words, use)));
      const tint = () => [heads[n], ...cells[n]].forEach((cell) => cell.dataset.use = choice.value);
      Object.assign(choice, { ariaLabel: name, value: this.#given(name), onchange: () => (tint(), changed()) });
      heads[n].append(choice);
      tint();
      return choice;
    });
    const rows = (cells[0] ?? []).map((_, row) => el("tr", "", ...cells.map((column) => column[row])));
    this.element = el("table", "", el("tr", "", ...heads), ...rows);
  }

  /** Those that were the text keep their order, since a case is known by it. */
  get text() {
    const picked = this.#pickedAs("text");
    return [...new Set([...this.#setup.text.filter((name) => picked.includes(name)), ...picked])];
  }

  get labels() {
    return this.#pickedAs("labels");
  }

  /** Whether there will be a question, without one being written. */
  get hasLabels() {
    const { columns, labels } = this.#setup;
    return columns.some(({ name, isBlank }) => this.labels.includes(name) && (!isBlank || labels.includes(name)));
  }

  get isEdited() {
    return this.#setup.columns.some(({ name }, n) => this.#choices[n].value !== this.#given(name));
  }

  focus() {
    (this.#choices.find(({ value }) => value === "text") ?? this.#choices[0])?.focus();
  }

  /** @param {string} use */
  #pickedAs(use) {
    return this.#setup.columns.filter((_, n) => this.#choices[n].value === use).map(({ name }) => name);
  }

  /** @param {string} name */
  #given(name) {
    return this.#setup.text.includes(name) ? "text" : this.#setup.labels.includes(name) ? "labels" : "";
  }
}
