/** The dialog that gives one answer to every case of the search. */
import { current } from "../core/cases.js";
import { fill, setText } from "../core/dom.js";
import { preview } from "../core/preview.js";
import { store } from "../core/store.js";
import { feed } from "../core/token-feed.js";
import { optionWords } from "../core/words.js";

/** @param {import("./index.js").Parts} parts */
export function mountCorrectAll(parts) {
  const [dialog, questions, options] = [parts["bulk-dialog"], parts["bulk-question"], parts["bulk-option"]];

  function showPreview() {
    const { where, split } = store;
    const request = { where, split, settings: feed.chosen, question: questions.value, value: options.value };
    preview(parts["bulk-preview"], "bulk", request, () => dialog.close());
  }

  function showOptions() {
    const question = current()?.questions.find(({ id }) => id === questions.value);
    fill(options, question?.keys.map((key, n) => new Option(optionWords(question, n)[0].slice(0, 60), key)) ?? []);
    showPreview();
  }

  questions.onchange = showOptions;
  options.onchange = showPreview;
  parts["correct-all"].onclick = () => {
    setText(
      parts["bulk-scope"],
      `Every case of ${store.split || "all splits"}${store.where ? ` that matches ${store.where}` : ""}.`,
    );
    fill(questions, (current()?.questions ?? []).map(({ id }, n) => new Option(id, id, false, n === store.focus)));
    showOptions();
    dialog.showModal();
  };
}
