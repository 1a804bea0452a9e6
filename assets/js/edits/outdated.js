/** After an option is added or anything is reworded: the offer to list what was labelled before. */
import { showText } from "../core/base/dom.js";
import { changed, onChange, store } from "../core/base/store.js";
import { term } from "../core/base/words.js";
import { openCases } from "../core/work/tabs.js";

/** It lasts until it is taken up, or another edit comes or goes. @type {{question: string, edits: string} | null} */
let offer = null;

/** @param {string} question */
export function offerOutdated(question) {
  offer = { question, edits: store.listedEdits };
  changed();
}

/** @param {HTMLElement} button */
export function mountOutdated(button) {
  button.onclick = () => {
    if (offer) openCases(`is:outdated ${term("question", offer.question)}`, { split: "" });
    offer = null;
  };
  onChange(() => {
    if (offer?.edits !== store.listedEdits) offer = null;
    showText(button, offer && `“${offer.question}” has changed. List what was labelled before.`);
  });
}
