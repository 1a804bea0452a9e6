/** The dialog that keeps the draft as a new case. */
/** @import {QuestionForm} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { el, fill, prose, showText, wrappable } from "../core/base/dom.js";
import { dataHandle, store, toast } from "../core/base/store.js";
import { sharesWords } from "../core/base/words.js";
import { call, messageOf, newId } from "../core/server/api.js";
import { acceptChange } from "../core/work/cases.js";
import { delivered } from "../core/work/labelling.js";
import { show } from "../core/work/list.js";
import { draft } from "./draft.js";
import { goldOf, wordsOf } from "./options.js";

/**
 * One dialog keeps one case: if its reply is lost, pressing again sends the same id.
 * @param {Parts} parts @param {() => number} unkept The first question with weights that are not kept, or -1.
 */
export function mountKeepDialog(parts, unkept) {
  const dialog = parts["keep-dialog"];
  let id = "";
  parts.keep.onclick = () => {
    const { questions } = draft.form;
    if (unkept() >= 0) return toast(`Mend the gold of ${questions[unkept()].id} first. It is marked in red.`, true);
    id = newId();
    const splits = store.dataset?.splits ?? [];
    fill(parts["keep-split"], splits.map(({ name }) => new Option(name, name, false, name === store.split)));
    Object.assign(parts["keep-id"], { value: "", placeholder: `playground-${id.slice(0, 8)}` });
    fill(parts["keep-gold"], questions.map(goldLine));
    parts["keep-note"].hidden = questions.every(goldOf);
    showText(parts["keep-error"], "");
    dialog.showModal();
  };
  parts["keep-form"].onsubmit = async (event) => {
    event.preventDefault();
    try {
      await delivered();
      const { form, origin } = draft;
      const refs = origin && origin.data === dataHandle() ? [origin.ref] : [];
      const [name, split] = [parts["keep-id"].value, parts["keep-split"].value];
      const reply = await call("keep", { form, id, name, split, refs });
      acceptChange(reply);
      dialog.close();
      toast(
        [`Kept ${reply.ids.join(", ")} in the journal. It is now the case in Review.`, ...reply.losses].join(" "),
        reply.losses.length > 0,
      );
      await show({ ref: reply.ref });
    } catch (error) {
      showText(parts["keep-error"], messageOf(error));
    }
  };
}

/** @param {QuestionForm} question */
function goldLine(question) {
  const words = wordsOf(question);
  return el(
    "div",
    "field",
    prose("name", question.id),
    wrappable("", sharesWords(goldOf(question), (n) => words[n][0])),
  );
}
