/**
 * The dialog for any edit: its fields, a preview that follows them, and one button.
 *
 *     const to = textField("To the split");
 *     openEdit({
 *       title: "Move",
 *       fields: [to],
 *       deed: "Move",
 *       request: () => to.value && ["edit", { action: "move", arguments: [to.value], refs }],
 *     });
 */
/** @import {EditMade, EditPreview, Requests} from "messages" */
import { button, el, fill } from "../base/dom.js";
import { toast } from "../base/store.js";
import { withQuotes } from "../base/words.js";
import { call, messageOf } from "../server/api.js";
import { acceptChange } from "../work/cases.js";
import { runAside } from "../work/keys.js";
import { delivered, editing } from "../work/labelling.js";
import { showAgain } from "../work/list.js";
import { previewOf } from "./edit-preview.js";

/** @typedef {{[Name in keyof Requests]: [Name, Requests[Name]]}[keyof Requests]} Call An endpoint that returns `show_or_make`. */
/** @typedef {{sent: Call, digest: string}} Shown */
/**
 * @typedef {object} EditForm
 * @property {string} title
 * @property {(HTMLElement | false | undefined)[]} fields See `fields.js`. Any `input` event in them renews the preview.
 * @property {string} deed The button's text.
 * @property {() => Call | false | null | ""} request Falsy while the fields are incomplete.
 * @property {(made: EditMade) => unknown} [onMade] Runs once the list has followed the edit.
 */

const SETTLE_MS = 200;
const OVERTAKEN = "The data has changed since the preview, so nothing was edited. This is what it would do now.";

/**
 * With several forms, a row of buttons chooses among them. Shift+Tab reaches it, and the arrows move in it.
 * @param {EditForm | EditForm[]} forms @param {{heading?: string, first?: number}} options
 */
export function openEdit(forms, { heading, first = 0 } = {}) {
  const all = [forms].flat();
  const buttons = all.map(({ title }, n) => button("chip", () => enter(n), title));
  const [choices, body] = [el("div", "row", ...buttons), el("div")];
  Object.assign(choices, { role: "toolbar", ariaLabel: "What to do" });
  const title = Object.assign(el("h2", "", heading ?? all[0].title), { dir: "auto" });
  const dialog = el("dialog", "edit", title, all.length > 1 && choices, body);
  dialog.append(Object.assign(button("plain close", () => dialog.close(), "✕"), { ariaLabel: "Close" }));
  dialog.ariaLabel = title.textContent;

  /** @param {number} chosen */
  function choose(chosen) {
    for (const [n, choice] of buttons.entries()) {
      Object.assign(choice, { ariaPressed: String(n === chosen), tabIndex: n === chosen ? 0 : -1 });
    }
    fill(body, [live(all[chosen], () => dialog.close(), (isWorking) => choices.inert = isWorking)]);
  }

  /** @param {number} chosen */
  function enter(chosen) {
    if (buttons[chosen].ariaPressed !== "true") choose(chosen);
    const field = body.querySelector("input, textarea, select");
    (field instanceof HTMLElement ? field : body.querySelector("form"))?.focus();
  }

  choices.onkeydown = ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (!step) return;
    const next = (buttons.findIndex((its) => its === target) + step + all.length) % all.length;
    choose(next);
    buttons[next].focus();
  };

  dialog.onclose = () => dialog.remove();
  document.querySelector("#kevui-frame .kv")?.append(dialog);
  dialog.showModal();
  enter(first);
}

/** @param {EditForm} edit @param {() => void} close @param {(isWorking: boolean) => void} onWorking */
function live(edit, close, onWorking) {
  const [fields, box] = [el("fieldset", "", ...edit.fields), el("div", "edit-preview")];
  const [go, status] = [el("button", "primary", edit.deed), el("span", "quiet small")];
  const form = Object.assign(el("form", "", fields, box, el("div", "row deed", go, status)), { tabIndex: -1 });
  status.role = "status";
  /** The preview on screen, while it is still that of the fields. @type {Shown | null} */
  let shown = null;
  let [timer, turn, isAsking] = [0, 0, false];

  /** @param {string} text @param {Shown | null} [ready] */
  function stand(text, ready = null) {
    [status.textContent, shown, go.disabled] = [text, ready, !ready];
    box.classList.toggle("stale", Boolean(text));
  }

  /** @param {Call} sent @param {EditPreview} preview @param {string} [warning] */
  function show(sent, preview, warning) {
    fill(box, [warning && notice(warning), ...previewOf(preview)]);
    stand("", { sent, digest: preview.digest });
  }

  /** One request at a time, since a preview of a large file is work that cannot be called off. */
  async function renew() {
    const [sent, own] = [edit.request(), turn];
    if (!sent) return stand(""), fill(box, []);
    if (isAsking || !form.isConnected) return;
    isAsking = true;
    try {
      const preview = /** @type {EditPreview} */ (await send(sent));
      if (own === turn) show(sent, preview);
    } catch (error) {
      if (own === turn) stand(""), fill(box, [notice(messageOf(error))]);
    }
    isAsking = false;
    if (own !== turn) renew();
  }

  /** @param {number} ms */
  function renewIn(ms) {
    turn++;
    clearTimeout(timer);
    stand(edit.request() ? "Working out what would change…" : "");
    timer = setTimeout(renew, ms);
  }

  /** @param {Call} sent @param {string} digest */
  async function make(sent, digest) {
    stand("Making the edit. On a large file that takes a few seconds.");
    onWorking(fields.disabled = true);
    form.focus();
    try {
      const reply = await editing(async () => {
        const reply = await send(sent, digest);
        if ("digest" in reply) return reply;
        acceptChange(reply);
        await runAside(showAgain); // The dialog stays until then, so that no key lands on a case that has gone.
        return reply;
      });
      if ("digest" in reply) {
        if (!form.isConnected) throw new Error("The data has changed since the preview, so nothing was edited.");
        return show(sent, reply, OVERTAKEN);
      }
      close();
      toast(`Done: ${withQuotes(reply.told)} U takes it back.`);
      edit.onMade?.(reply);
    } catch (error) {
      if (!form.isConnected) return toast(messageOf(error), true);
      fill(box, [notice(messageOf(error))]);
      stand("", { sent, digest });
    } finally {
      onWorking(fields.disabled = false);
    }
  }

  form.oninput = () => renewIn(SETTLE_MS);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (shown) make(shown.sent, shown.digest);
  };
  form.onkeydown = (event) => {
    const isInert = event.target === form || event.target instanceof HTMLSelectElement;
    if (event.key !== "Enter" || event.repeat || !(isInert || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  renewIn(0);
  return form;
}

/** The outbox goes first, so that the preview counts its labels. @param {Call} sent @param {string} [digest] */
async function send([endpoint, request], digest) {
  await delivered();
  return /** @type {EditPreview | EditMade} */ (await call(endpoint, { ...request, digest }));
}

/** @param {string} text */
const notice = (text) => Object.assign(el("p", "notice bad", text), { role: "alert" });
