/** The Team tab: ask for answers, see how far they agree, and adjudicate. */
/** @import {Adjudicate, Changed, Sheet, Team} from "messages" */
/** @import {Parts} from "../core/base/dom.js" */
import { fill, partsOf, setText, showText, whenChanged } from "../core/base/dom.js";
import { changed, dataHandle, onChange, store, toast } from "../core/base/store.js";
import { ago, number, plural } from "../core/base/words.js";
import { call } from "../core/server/api.js";
import { Asker } from "../core/server/asker.js";
import { preview } from "../core/widgets/preview.js";
import { sheetElement } from "../core/widgets/sheet.js";
import { acceptChange } from "../core/work/cases.js";
import { runAside } from "../core/work/keys.js";
import { delivered } from "../core/work/labelling.js";
import { openCases, watchTab } from "../core/work/tabs.js";
import { Cards } from "./cards.js";

const PAGE = 12;
const FOLLOW_MS = 2000;

/** A new `round` makes the server count the figures again. A new `askedAt` only makes the page ask again. */
const page = { skip: 0, round: Date.now(), askedAt: Date.now(), cards: /** @type {Cards["decisions"]} */ ([]) };
/** @type {Cards} */
let cards;
/** While such a request is on its way, the checkbox keeps the owner's choice, whatever a poll says. */
let blindRequests = 0;

/** @param {boolean} hasJournalChanged */
function askAgain(hasJournalChanged) {
  Object.assign(page, { askedAt: Date.now(), cards: cards.decisions }, hasJournalChanged && { round: Date.now() });
  changed();
}

/** Turn to a page, which drops the cards that have been ruled on. */
function refresh(skip = page.skip) {
  runAside(async () => {
    await delivered();
    cards.clear();
    page.skip = Math.max(skip, 0);
    askAgain(true);
  });
}

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  const asker = new Asker("team");
  const [onScope, onTeam, onSheets, onError] = [whenChanged(), whenChanged(), whenChanged(), whenChanged()];
  let [isAnswered, revision] = [false, ""];
  cards = new Cards(parts.disputes, () => askAgain(true));
  mountDirecting(parts);
  parts["team-refresh"].onclick = () => refresh(0);
  parts.earlier.onclick = () => refresh(page.skip - PAGE);
  parts.later.onclick = () => refresh(page.skip + cards.waiting);
  onChange(() => onScope([store.tab, dataHandle(), store.split], () => store.tab === "team" && refresh(0)));
  setInterval(() => {
    if (store.tab !== "team" || !isAnswered) return;
    askAgain(revision !== String(store.revision));
    revision = String(store.revision);
  }, FOLLOW_MS);

  watchTab("team", root, () => {
    parts.owner.hidden = store.you.role !== "owner";
    parts["not-owner"].hidden = !parts.owner.hidden;
    if (parts.owner.hidden || !store.dataset) return;
    const team = asker.get({ split: store.split, ...page });
    if (!blindRequests) parts.blind.checked = store.counts.isBlindMode;
    onError([asker.error], () => fill(parts["team-error"], [asker.failure()]));
    isAnswered = Boolean(team && "sheets" in team);
    if (!team || !("sheets" in team)) return;
    onSheets([JSON.stringify([team.sheets, team.labelers]), new Date().getMinutes()], () => drawFigures(parts, team));
    onTeam([team], () => {
      drawState(parts, team);
      drawCards(parts, team);
    });
  });
}

/** @param {Parts} parts @param {Team} team */
function drawState(parts, { asked, places, startsOn }) {
  const progress = asked.wanted
    ? `${number(asked.given)} of ${plural(asked.wanted, "answer")} asked for are in.`
    : "No answers are asked for in this split.";
  const atWork = places.map(([name, data, split, id]) =>
    `${name} (${data ? `other data: ${data}` : `${split}, ${id}`})`
  );
  setText(parts["team-state"], atWork.length ? `${progress} At work now: ${atWork.join(", ")}.` : progress);
  showText(
    parts.elsewhere,
    startsOn &&
      `Labelers start on ${startsOn}, and what you set here holds for this data only. To bring them here, send them this page's address.`,
  );
}

/** @param {Parts} parts @param {Team} team */
function drawFigures(parts, { sheets, labelers }) {
  const elements = sheets.map((sheet) => sheetElement(withTimesInWords(sheet), (query) => openCases(query)));
  fill(parts["team-first"], elements.filter((_, n) => sheets[n].name !== "pairs"));
  fill(parts["team-rest"], elements.filter((_, n) => sheets[n].name === "pairs"));
  const rulings = [
    ["the vote shares", "shares"],
    ["the majority's answer", "majority"],
    ...labelers.toSorted().map((name) => [`${name}'s answer`, `labeler ${name}`]),
  ];
  if (String(rulings) === parts.ruling.dataset.shown) return; // Filling it again would close it under the pointer.
  parts.ruling.dataset.shown = String(rulings);
  fill(parts.ruling, rulings.map(([text, value]) => new Option(text, value, false, value === parts.ruling.value)));
}

/** @param {Sheet} sheet @returns {Sheet} */
function withTimesInWords(sheet) {
  const at = sheet.columns.indexOf("last");
  const rows = sheet.rows.map((row) => ({
    ...row,
    cells: row.cells.map((cell, n) => n === at && cell ? ago(String(cell)) : cell),
  }));
  return { ...sheet, rows };
}

/** @param {Parts} parts @param {Team} team */
function drawCards(parts, team) {
  const { disputeCount, skip } = team;
  cards.show(team.cards, page.askedAt);
  const last = Math.min(skip + cards.waiting, disputeCount);
  const range = cards.waiting && cards.waiting < disputeCount ? `${number(skip + 1)} to ${number(last)} of ` : "";
  setText(parts["dispute-title"], `To adjudicate: ${range}${plural(disputeCount, "decision")}, most disputed first`);
  [parts.earlier.disabled, parts.later.disabled] = [skip <= 0, last >= disputeCount];
  parts["nothing-waits"].hidden = team.cards.length > 0;
  page.skip = skip;
}

/** @param {Parts} parts */
function mountDirecting(parts) {
  const scope = () => ({ split: store.split, where: parts["team-where"].value });

  /** @template {Changed} Reply @param {Promise<Reply>} pending @param {(reply: Reply) => string} told */
  function direct(pending, told) {
    return runAside(async () => {
      const reply = await pending.finally(changed);
      acceptChange(reply);
      toast(told(reply));
      refresh();
    });
  }

  parts.request.onsubmit = (event) => {
    event.preventDefault();
    const wanted = Number(parts.request.wanted.value);
    direct(
      call("request_answers", { ...scope(), wanted }),
      ({ count }) => `Asked for ${plural(wanted, "answer")} to each of ${plural(count, "decision")}.`,
    );
  };
  parts.again.onclick = () =>
    direct(call("send_again", scope()), ({ count }) => `Sent ${plural(count, "case")} round again.`);
  parts.blind.onchange = async () => {
    const isBlind = parts.blind.checked;
    const told = isBlind ? "Labelers are blind now." : "Labelers see gold and predictions again.";
    blindRequests += 1;
    await direct(call("blind", { isBlind }), () => told);
    blindRequests -= 1;
    changed();
  };
  parts["rule-all"].onclick = () => {
    const [by, ...name] = (parts.ruling.value || "shares").split(" ");
    parts["ruling-dialog"].showModal();
    preview(parts["ruling-preview"], "adjudicate", {
      ...scope(),
      by: /** @type {Adjudicate["by"]} */ (by),
      labeler: name.join(" "),
    }, () => {
      parts["ruling-dialog"].close();
      refresh(0);
    });
  };
}
