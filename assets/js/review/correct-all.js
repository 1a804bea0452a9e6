/** The dialog that gives one answer to every case of the list. */
/** @import {Parts} from "../core/base/dom.js" */
import { fill, setText } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { optionWords, plural } from "../core/base/words.js";
import { preview } from "../core/widgets/preview.js";
import { current } from "../core/work/cases.js";
import { feed } from "../core/work/token-feed.js";

/** @param {Parts} parts */
export function mountCorrectAll(parts) {
  const [dialog, questions, options] = [parts["bulk-dialog"], parts["bulk-question"], parts["bulk-option"]];

  /** The list as it was when the dialog opened. A queue may grow meanwhile. */
  let listed = { where: "", split: "" };

  function showPreview() {
    const request = { ...listed, settings: feed.chosen, question: questions.value, value: options.value };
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
    const { where, split, sort, members, list } = store;
    listed = { where, split, ...sort === "queue" ? { members } : { listing: list.listing } };
    const cases = list.isSearching ? "All the cases" : `The ${plural(members.length, "case")}`;
    const scope = store.spansSplits || !split ? "" : ` of ${split}`;
    setText(parts["bulk-scope"], `${cases}${scope} in this list${where ? `, found by “${where}”` : ""}.`);
    fill(questions, (current()?.questions ?? []).map(({ id }, n) => new Option(id, id, false, n === store.focus)));
    showOptions();
    dialog.showModal();
  };
}
