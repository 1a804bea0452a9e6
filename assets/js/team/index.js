/** The Team tab: ask for answers, see how far they agree, and adjudicate. */
/** @import {Part} from "../core/dom.js" */
/** @import {Sheet} from "../core/sheet.js" */
/** @import {Case} from "../core/types.js" */
import { call } from "../core/api.js";
import { Asker } from "../core/asker.js";
import { acceptChange } from "../core/cases.js";
import { el, fill, partsOf, setText, whenChanged } from "../core/dom.js";
import { runAside } from "../core/keys.js";
import { delivered } from "../core/labelling.js";
import { preview } from "../core/preview.js";
import { sheetElement } from "../core/sheet.js";
import { changed, context, onChange, store, toast } from "../core/store.js";
import { openCases, watchTab } from "../core/tabs.js";
import { number, plural } from "../core/words.js";
import { disputeElement } from "./dispute.js";

/**
 * @typedef {object} Team
 * @property {boolean} [isBusy]
 * @property {Sheet[]} sheets
 * @property {{wanted: number, given: number}} asked
 * @property {string[]} labelers
 * @property {[name: string, cases: number][]} holders
 * @property {number} disputeCount
 * @property {[Case, string][]} disputes
 */

const PAGE = 12;
const FOLLOW_MS = 4000;

/** The figures follow the journal. The disputes hold still until they are asked for again, so that none moves under the pointer. */
const page = { skip: 0, round: Date.now(), wantsDisputes: true };
/** While any is on its way, the box shows what was asked, and not what the server last said. */
let blindRequests = 0;

function refresh(skip = page.skip) {
  runAside(async () => {
    await delivered();
    Object.assign(page, { skip, round: Date.now(), wantsDisputes: true });
    changed();
  });
}

/** @param {HTMLElement} root */
export function mount(root) {
  const parts = partsOf(root);
  /** @type {Asker<Team>} */
  const asker = new Asker("team");
  const [onScope, onRevision, onTeam, onError] = [whenChanged(), whenChanged(), whenChanged(), whenChanged()];
  /** @type {Team | undefined} */
  let team;
  mountDirecting(parts);
  parts["team-refresh"].onclick = () => refresh(0);
  parts.earlier.onclick = () => refresh(page.skip - PAGE);
  parts.later.onclick = () => refresh(page.skip + PAGE - parts.disputes.querySelectorAll(".ruled").length);
  onChange(() => onScope([store.tab, store.dataset?.handle, store.split], () => store.tab === "team" && refresh(0)));
  setInterval(
    () =>
      store.tab === "team" && team && onRevision([String(store.revision)], () => (page.round = Date.now(), changed())),
    FOLLOW_MS,
  );

  watchTab("team", root, () => {
    parts.owner.hidden = store.you.role !== "owner";
    parts["not-owner"].hidden = !parts.owner.hidden;
    if (parts.owner.hidden || !store.dataset) return;
    const answer = asker.get({ split: store.split, skip: page.skip, round: page.round });
    team = answer?.isBusy ? team : answer ?? team;
    if (!blindRequests) parts.blind.checked = store.counts.isBlindMode;
    onError([asker.error], () => fill(parts["team-error"], [asker.failure()]));
    onTeam([team], () => team ? draw(parts, team) : setText(parts["team-state"], "Counting…"));
  });
}

/** @param {Record<string, Part>} parts @param {Team} team */
function draw(parts, { sheets, asked, holders, labelers, disputes, disputeCount }) {
  const progress = asked.wanted
    ? `${number(asked.given)} of ${plural(asked.wanted, "answer")} asked for are in.`
    : "No answers are asked for in this split.";
  const holding = holders.map(([name, count]) => `${name} (${plural(count, "case")})`).join(", ");
  setText(parts["team-state"], progress + (holding && ` At work now: ${holding}.`));
  const elements = sheets.map((sheet) => sheetElement(sheet, (query) => openCases(query)));
  fill(parts["team-first"], elements.filter((_, n) => sheets[n].name !== "pairs"));
  fill(parts["team-rest"], elements.filter((_, n) => sheets[n].name === "pairs"));
  if (!page.wantsDisputes && parts.disputes.querySelector(".dispute")) return;
  page.wantsDisputes = false;
  const rulings = [
    ["the vote shares", "shares"],
    ["the majority's answer", "majority"],
    ...labelers.map((name) => [`${name}'s answer`, `labeler ${name}`]),
  ];
  fill(parts.ruling, rulings.map(([text, value]) => new Option(text, value, false, value === parts.ruling.value)));
  const range = disputeCount > PAGE ? `${number(page.skip + 1)} to ${number(page.skip + disputes.length)} of ` : "";
  setText(parts["dispute-title"], `To adjudicate: ${range}${plural(disputeCount, "decision")}, most disputed first`);
  [parts.earlier.disabled, parts.later.disabled] = [page.skip <= 0, page.skip + PAGE >= disputeCount];
  const advice = el("p", "wide quiet", "Nothing waits. Ask for answers above, or import some with kevui answers.");
  fill(parts.disputes, disputes.length ? disputes.map(([shown, id]) => disputeElement(shown, id)) : [advice]);
}

/** @param {Record<string, Part>} parts */
function mountDirecting(parts) {
  const scope = () => ({ split: store.split, where: parts["team-where"].value });

  /** @param {string} endpoint @param {object} request @param {(count: number) => string} told */
  function direct(endpoint, request, told) {
    return runAside(async () => {
      const reply = await call(endpoint, { ...context(), ...scope(), ...request }).finally(changed);
      acceptChange(reply);
      toast(told(reply.count));
      refresh();
    });
  }

  parts.request.onsubmit = (event) => {
    event.preventDefault();
    const wanted = Number(parts.request.wanted.value);
    direct(
      "request_answers",
      { wanted },
      (count) => `Asked for ${plural(wanted, "answer")} to each of ${plural(count, "decision")}.`,
    );
  };
  parts.again.onclick = () => direct("send_again", {}, (count) => `Sent ${plural(count, "case")} round again.`);
  parts.blind.onchange = async () => {
    const isBlind = parts.blind.checked;
    const told = isBlind ? "Labelers are blind now." : "Labelers see gold and predictions again.";
    blindRequests += 1;
    await direct("blind", { isBlind }, () => told);
    blindRequests -= 1;
    changed();
  };
  parts["rule-all"].onclick = () => {
    const [by, ...name] = parts.ruling.value.split(" ");
    parts["ruling-dialog"].showModal();
    preview(parts["ruling-preview"], "adjudicate", { ...scope(), by, labeler: name.join(" ") }, () => {
      parts["ruling-dialog"].close();
      refresh(0);
    });
  };
}
