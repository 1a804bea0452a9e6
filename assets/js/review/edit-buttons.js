/** Where an owner starts an edit in Review, besides a question's card. */
/** @import {Parts} from "../core/base/dom.js" */
import { onChange, store, toast } from "../core/base/store.js";
import { current } from "../core/work/cases.js";
import { reviewKeys, run } from "../core/work/keys.js";
import { focused } from "../core/work/labelling.js";
import { mountOutdated } from "../edits/outdated.js";
import { editQuestion } from "../edits/question.js";
import { editRows } from "../edits/rows.js";

const isOwner = () => store.you.role === "owner";

/** @param {Parts} parts */
export function mountEditButtons(parts) {
  mountOutdated(parts.outdated);
  reviewKeys.q = () => {
    const question = focused();
    if (isOwner() && question) editQuestion(question);
  };
  reviewKeys.x = () => {
    const shown = current();
    if (!isOwner() || !shown || shown.isGone) return;
    shown.isNew ? toast("This case is not in its file yet. Save first, or undo it.", true) : editRows("case");
  };
  parts["edit-case"].onclick = () => run(reviewKeys.x);
  parts["edit-all"].onclick = () => run(() => editRows("list"));
  onChange(() => {
    parts["case-edits"].hidden = !isOwner() || Boolean(current()?.isGone);
    parts["edit-all"].hidden = !isOwner() || !store.members.length;
  });
}
