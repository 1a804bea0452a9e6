/** The Fill dialog: what to fill and how well, then the spot check's verdict, and the fill itself. */
/** @import {CheckView, Fill, FillView} from "messages" */
import { blur, button, el, fill, showText } from "../core/base/dom.js";
import { onChange, store, toast } from "../core/base/store.js";
import { modelName, number, plural } from "../core/base/words.js";
import { messageOf } from "../core/server/api.js";
import { current } from "../core/work/cases.js";
import { run, runAside } from "../core/work/keys.js";
import { show } from "../core/work/list.js";
import { byOption } from "./by-option.js";
import { advance, cancel, currentCheck, goToItsCases, isAmongItsCases, work } from "./check.js";

const INTRODUCTION = "You answer a random sample, with no prediction shown. " +
  "The model then labels as much of the rest as that sample can vouch for.";

export class FillDialog {
  #accuracy = Object.assign(el("input"), { type: "number", min: "50", max: "99.9", step: "any", required: true });
  #model = Object.assign(el("select", "chip"), { ariaLabel: "Model" });
  #question = Object.assign(el("select", "chip"), { ariaLabel: "Question" });
  #deed = el("button", "primary");
  #cancel = button("plain link small", () => runAside(() => this.#end()), "Cancel the check");
  #restart = button("plain link small", () => this.#ask({ restart: true }), "Start a new check");
  #progress = Object.assign(el("progress"), { ariaLabel: "Predicted" });
  #stage = el("p", "quiet small");
  #result = Object.assign(el("div", "result"), { role: "status" });
  #form;
  /** The preview on screen. It holds until the accuracy is changed. @type {FillView | null} */
  #report = null;
  /** @type {HTMLDialogElement} */
  element;

  constructor() {
    this.#accuracy.ariaLabel = "Accuracy, in percent";
    this.#accuracy.value = "95";
    this.#restart.title = "With the model as it is now. The answers so far stay, as labels.";
    this.#form = el(
      "form",
      "",
      el("div", "row", "At least", this.#accuracy, "% right, by", this.#model, this.#question),
      this.#stage,
      this.#progress,
      this.#result,
      el("div", "row spread", el("span", "row", this.#cancel, this.#restart), this.#deed),
    );
    this.#form.oninput = () => this.#tell(null);
    this.#form.onsubmit = (event) => (event.preventDefault(), this.#goOn());
    const close = Object.assign(button("plain close", () => this.element.close(), "✕"), { ariaLabel: "Close" });
    const heading = el("h2", "", "Fill with a guarantee");
    this.element = el("dialog", "filling", heading, el("p", "quiet", INTRODUCTION), this.#form, close);
    Object.assign(this.element, { ariaLabel: "Fill", tabIndex: -1, onclose: blur });
    onChange(() => this.element.open && this.#draw());
  }

  /** @param {FillView} [report] A verdict that has come unasked. A key that was meant for a case must not fill. */
  open(report) {
    const check = currentCheck();
    this.#offer(check);
    this.#tell(report ?? null);
    if (!this.element.open) this.element.showModal();
    (report ? this.element : this.#deed).focus();
    if (!report && check && !check.awaited && !check.hasFailed && !work.isBusy) this.#ask();
  }

  /** A check keeps its model and its question. @param {CheckView | null} check */
  #offer(check) {
    const live = store.models.flatMap((its, slot) =>
      its.phase === "ready" && !its.standIn && its.name !== "probe" ? [new Option(modelName(its), String(slot))] : []
    );
    fill(this.#model, check ? [new Option(check.model, "")] : [new Option("the probe", ""), ...live]);
    const ids = check ? [check.question ?? ""] : ["", ...current()?.questions.map(({ id }) => id) ?? []];
    fill(this.#question, ids.map((id) => new Option(id ? `for ${id}` : "for every question", id)));
    this.#question.hidden = check ? !check.question : ids.length < 3;
    if (check) this.#accuracy.value = String(Number((100 * check.accuracy).toFixed(4)));
  }

  #draw() {
    const [check, { isBusy, progress: [done, total] }] = [currentCheck(), work];
    const filled = this.#report?.filled;
    const onward = check?.awaited ? `Answer ${plural(check.awaited, "decision")}` : "Ask again";
    showText(this.#deed, filled ? `Fill ${plural(filled, "decision")}` : check ? onward : "Start the spot check");
    this.#deed.ariaDisabled = String(isBusy); // It keeps the focus.
    this.#accuracy.disabled = isBusy;
    this.#model.disabled = this.#question.disabled = isBusy || Boolean(check);
    this.#cancel.hidden = !check && !isBusy;
    this.#restart.hidden = !check || isBusy;
    this.#progress.hidden = !isBusy || !total;
    Object.assign(this.#progress, { max: total || 1, value: done });
    const stage = total ? `Predicted ${number(done)} of ${number(total)}.` : check ? "Working…" : "Reading the cases…";
    const soFar = check && !this.#report ? `The check has had ${plural(check.answered, "answer")}.` : "";
    showText(this.#stage, isBusy ? stage : soFar);
  }

  /** @param {FillView | null} report @param {string} [error] */
  #tell(report, error) {
    this.#report = report;
    fill(this.#result, [
      error && el("p", "notice bad", error),
      report && el("p", report.filled ? "promise" : "notice", report.sentence),
      ...report?.filled ? byOption(report) : [],
    ]);
    this.#draw();
  }

  #goOn() {
    if (!work.isBusy) this.#ask(this.#report?.filled ? { digest: this.#report.digest } : {});
  }

  /** @param {Partial<Fill>} more */
  async #ask(more = {}) {
    if (!this.#form.reportValidity()) return;
    const accuracy = Number((this.#accuracy.valueAsNumber / 100).toFixed(6));
    const slot = this.#model.value ? /** @type {0 | 1} */ (Number(this.#model.value)) : null;
    const subject = { check: currentCheck()?.id, slot, question: this.#question.value || null };
    this.#tell(null);
    try {
      this.#follow(await advance({ accuracy, ...subject, ...more }), Boolean(more.digest));
    } catch (error) {
      this.element.open ? this.#tell(null, messageOf(error)) : toast(messageOf(error), true);
    }
  }

  /** Whoever has closed the dialog meanwhile is labelling, and is only told. @param {FillView} report @param {boolean} isMade */
  #follow(report, isMade) {
    const isWatched = this.element.open;
    if (isMade) {
      this.element.close();
      if (isWatched) run(() => show(isAmongItsCases() ? { where: "", near: "" } : {}));
      toast(`${report.sentence} One undo takes it all back.`);
    } else if (!isWatched) {
      toast(`${report.sentence} Press S.`);
    } else if (report.awaited) {
      this.element.close();
      run(goToItsCases);
      toast(report.sentence);
    } else {
      this.#offer(currentCheck());
      this.#tell(report);
    }
  }

  async #end() {
    await cancel();
    this.element.close();
    toast("The spot check is cancelled. Its answers stay, as labels.");
  }
}
