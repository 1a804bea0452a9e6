/** A correction of many decisions: first what it would do, then the deed, which is refused if that has changed. */
import { call, messageOf } from "./api.js";
import { acceptChange } from "./cases.js";
import { button, el, fill, prose } from "./dom.js";
import { delivered } from "./labelling.js";
import { context, toast } from "./store.js";
import { number, plural } from "./words.js";

/** @typedef {{digest: string, changes: number, moves: [[string, string], number][], cases: string[], unchanged: number, confirms: number, skipped: [string, number][]}} Preview */

/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/** Confirmations are entries too, which an undo counts. @param {{changes: number, confirms: number}} counts */
const deeds = ({ changes, confirms }) =>
  [changes && plural(changes, "correction"), confirms && plural(confirms, "confirmation")].filter(Boolean).join(
    " and ",
  );

/** @param {HTMLElement} box @param {string} endpoint @param {object} request @param {() => void} onDone */
export async function preview(box, endpoint, request, onDone) {
  const fail = (/** @type {unknown} */ error) =>
    latest.get(box) === request && fill(box, [el("p", "notice bad", messageOf(error))]);

  /** @param {string} digest */
  async function apply(digest) {
    fill(box, [el("p", "quiet", "Correcting…")]);
    const reply = await call(endpoint, { ...context(), ...request, digest });
    acceptChange(reply);
    toast(`Made ${deeds(reply)}. One undo takes them all back.`);
    onDone();
  }

  latest.set(box, request);
  fill(box, [el("p", "quiet", "Working out what would change…")]);
  try {
    await delivered();
    /** @type {Preview} */
    const { digest, changes, moves, cases, unchanged, confirms, skipped } = await call(endpoint, {
      ...context(),
      ...request,
    });
    if (latest.get(box) !== request) return;
    const rows = moves.map(([[old, now], count]) =>
      el("tr", "", el("td", "", prose("", old), " → ", prose("", now)), el("td", "count", number(count)))
    );
    const others = moves.reduce((left, [, count]) => left - count, changes);
    const more = others > 0 && el("tr", "", el("td", "quiet", "and other changes"), el("td", "count", number(others)));
    const named = cases.join(", ") + (changes > cases.length ? ` and ${number(changes - cases.length)} more` : "");
    fill(box, [
      el("table", "", ...rows, more),
      changes > 0 && el("p", "quiet small", prose("", named)),
      unchanged > 0 && el("p", "small", `Already so: ${plural(unchanged, "decision")}.`),
      ...skipped.map(([why, count]) => el("p", "notice", `${number(count)} left alone. ${why.replaceAll("`", "")}`)),
      changes + confirms > 0 &&
      button(
        "primary",
        () => apply(digest).catch(fail),
        changes ? `Make ${deeds({ changes, confirms })}` : "Confirm them",
      ),
    ]);
  } catch (error) {
    fail(error);
  }
}
