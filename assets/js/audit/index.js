/** The Audit tab: how good the model and the data are, and which cases to look at. */
/** @import {AuditView, Headline, ModelView, Sheet} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { button, el, fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { acceptModels, changed, store } from "../core/base/store.js";
import { modelName, number, phaseWords, plural, withQuotes } from "../core/base/words.js";
import { call, download } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { mountPlot } from "../core/widgets/plot.js";
import { sheetElement } from "../core/widgets/sheet.js";
import { runAside } from "../core/work/keys.js";
import { openCases, watchTab } from "../core/work/tabs.js";
import { dropDuplicates, dropLeaks } from "../frame/remedies.js";
import { twinsDialog } from "../frame/twins-dialog.js";
import { mountTrust } from "./trust.js";

const FIRST = ["suspects", "metrics"];

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const asker = new Asker("audit");
  const [drawAudit, drawTrust, drawQuestion] = [mountAudit(parts), mountTrust(parts), mountQuestion(parts)];
  const [onScope, onNotices] = [whenChanged(), whenChanged()];
  /** The latest, which stays on screen while the next is worked out. @type {AuditView | undefined} */
  let audit;
  parts["most-suspect"].onclick = () => openCases("", { sort: "suspect" });
  parts.report.onclick = () => save(null);
  parts["score-split"].onclick = () =>
    runAside(async () => {
      const ready = [...store.models.keys()].filter((slot) => store.models[slot].phase === "ready");
      for (const slot of ready) acceptModels(await call("score", { slot, split: store.split }));
    });

  watchTab("audit", root, () => {
    const { dataset, split, models, revision } = store;
    if (!dataset) return;
    onScope(
      [dataset.handle, split, store.listedEdits, String(models.map(({ run, error }) => [run, error]))],
      () => audit = undefined,
    );
    const answer = asker.get({ split, have: audit?.id }, [
      revision,
      models.map(({ run, phase, scoring }) => [run, phase, scoring?.state]),
    ]);
    if (answer && "id" in answer) audit = answer;
    const isScoring = models.some(({ scoring }) => scoring?.state === "running");
    setText(parts.scope, `${dataset.name} · ${split || "all splits"}`);
    setText(
      parts["audit-state"],
      [...models.flatMap(modelWords), ...(!audit || answer?.isBusy) && !asker.error ? ["auditing…"] : []].join(" · "),
    );
    const canScore = audit?.unpredicted && !isScoring && store.you.isTrusted;
    showText(parts["score-split"], canScore ? `Predict the other ${plural(audit?.unpredicted ?? 0, "decision")}` : "");
    onNotices(
      [audit, asker.error, models[0].phase],
      () => fill(parts["audit-notices"], [asker.failure(), ...notices(audit)]),
    );
    drawAudit(audit);
    drawTrust(Boolean(audit) && !isScoring);
    drawQuestion(audit);
  });
}

/** @param {ModelView} model */
function modelWords(model) {
  const { phase, scoring } = model;
  const progress = scoring?.state === "running" ? `, scored ${number(scoring.done)} of ${number(scoring.total)}` : "";
  return phase === "off" ? [] : [modelName(model) + (phase === "ready" ? progress : `: ${phaseWords(model)}`)];
}

/** @param {AuditView | undefined} audit */
function notices(audit) {
  const texts = [
    store.models.every(({ phase }) => phase === "off") &&
    "With no model, suspects go by votes and twins alone." +
      (store.you.isTrusted ? " Load a model, or “probe”, from the menu at the top." : ""),
    audit && !audit.questions.length && "No decision here has gold. Label some in Review, and come back.",
    ...audit?.warnings.map(withQuotes) ?? [],
  ];
  const failures = audit?.failures.map((text) => el("p", "notice bad", text)) ?? [];
  return [...failures, ...texts.map((text) => text && el("p", "notice", text))];
}

/** @param {Headline} headline @param {AuditView} audit */
function tile([name, value, query, model], audit) {
  const lines = [el("b", "", value), el("span", "", name), model && el("small", "", model)];
  if (!query) return el("div", "panel failed", ...lines);
  const [figure, remedy] = [button("panel", () => openCases(query), ...lines), remedyFor(query, audit)];
  return remedy ? el("div", "mendable", figure, remedy) : figure;
}

/** @param {string} query That of a tile. @param {AuditView} audit */
function remedyFor(query, { leaking, hasDuplicates }) {
  if (store.you.role !== "owner") return null;
  if (query === "has:leak" && leaking.length) return button("chip", () => dropLeaks(leaking), "Drop leaks…");
  const isOffered = query.startsWith("has:duplicate") && hasDuplicates;
  return isOffered ? button("chip", () => dropDuplicates(store.split), "Drop copies…") : null;
}

/** @param {Sheet} sheet */
function toolsOf({ name, query }) {
  const csv = button("plain link", () => save(name), "CSV");
  return query ? [button("plain link", () => openCases(query), "Review all"), csv] : [csv];
}

/** @param {Parts} parts */
function mountAudit(parts) {
  const redraw = whenChanged();
  /** @type {ReturnType<typeof mountPlot>[]} */
  const plots = [];
  return (/** @type {AuditView | undefined} */ audit) => {
    redraw([audit], () => {
      fill(parts.tiles, audit?.headlines.map((its) => tile(its, audit)) ?? []);
      for (const [n, [title]] of audit?.figures.entries() ?? []) {
        if (n === plots.length) {
          const chart = el("div", "chart");
          parts.overall.append(el("section", "panel", el("h3"), chart));
          plots.push(mountPlot(chart, openCases));
        }
        setText(parts.overall.querySelectorAll("h3")[n], title);
      }
      parts.overall.hidden = !audit?.figures.length;
      const sheet = (/** @type {Sheet} */ its) => {
        const open = (/** @type {string} */ query, /** @type {number} */ row) =>
          its.name === "twins"
            ? twinsDialog.open(audit?.pairs[row] ?? [], String(its.rows[row].cells[0]))
            : openCases(query);
        return sheetElement(its, open, ...toolsOf(its));
      };
      fill(parts["first-sheets"], audit?.sheets.filter(({ name }) => FIRST.includes(name)).map(sheet) ?? []);
      fill(parts.sheets, audit?.sheets.filter(({ name }) => !FIRST.includes(name)).map(sheet) ?? []);
    });
    plots.forEach((plot, n) => plot(audit?.figures[n]?.[1]));
  };
}

/** @param {Parts} parts */
function mountQuestion(parts) {
  const asker = new Asker("audit_question");
  const [plots, menu] = [
    [mountPlot(parts.balance, openCases), mountPlot(parts.confusion, openCases)],
    parts["audit-question"],
  ];
  const [refill, redraw] = [whenChanged(), whenChanged()];
  menu.onchange = changed;
  return (/** @type {AuditView | undefined} */ audit) => {
    refill(
      [audit],
      () => fill(menu, (audit?.questions ?? []).map((id) => new Option(id, id, false, id === menu.value))),
    );
    parts["by-question"].hidden = !audit?.questions.length;
    const answer = audit?.questions.length
      ? asker.get({ split: store.split, question: menu.value }, audit.id)
      : undefined;
    redraw([answer, asker.error], () => {
      const sheets = answer?.sheets.map((its) => sheetElement(its, (query) => openCases(query), ...toolsOf(its)));
      fill(parts["key-sheets"], [asker.failure(), ...sheets ?? []]);
      setText(parts["balance-title"], answer?.figures[0]?.[0] ?? "");
      setText(parts["confusion-title"], answer?.figures[1]?.[0] ?? "");
      if (answer) parts["confusion-panel"].hidden = answer.figures.length < 2;
    });
    plots.forEach((plot, n) => plot(answer?.figures[n]?.[1]));
  };
}

/** @param {string | null} sheet Null for the report. */
function save(sheet) {
  runAside(async () => download(await call("audit_file", { split: store.split, sheet })));
}
