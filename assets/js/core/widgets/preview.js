/** A correction of many decisions: first what it would do, then the correction, which is refused if that has changed. */
/** @import {Applied, Preview, Requests} from "messages" */
import { button, el, fill, prose } from "../base/dom.js";
import { toast } from "../base/store.js";
import { number, plural } from "../base/words.js";
import { call, messageOf } from "../server/api.js";
import { acceptChange } from "../work/cases.js";
import { delivered } from "../work/labelling.js";

/** @type {WeakMap<Element, object>} */
const latest = new WeakMap();

/** Confirmations are entries too, which an undo counts. @param {{changes: number, confirms: number}} counts */
const deeds = ({ changes, confirms }) =>
  [changes && plural(changes, "correction"), confirms && plural(confirms, "confirmation")].filter(Boolean).join(
    " and ",
  );

/**
 * @template {"bulk" | "reapply" | "adjudicate"} Name
 * @param {HTMLElement} box @param {Name} endpoint @param {Requests[Name]} request @param {() => void} onDone
 */
export async function preview(box, endpoint, request, onDone) {
  const fail = (/** @type {unknown} */ error) =>
    latest.get(box) === request && fill(box, [el("p", "notice bad", messageOf(error))]);

  /** @param {string} digest */
  async function apply(digest) {
    fill(box, [el("p", "quiet", "Correcting…")]);
    const reply = /** @type {Applied} */ (await call(endpoint, { ...request, digest }));
    acceptChange(reply);
    toast(`Made ${deeds(reply)}. One undo takes them all back.`);
    onDone();
  }

  latest.set(box, request);
  fill(box, [el("p", "quiet", "Working out what would change…")]);
  try {
    await delivered();
    const reply = /** @type {Preview} */ (await call(endpoint, request));
    const { digest, changes, moves, cases, unchanged, confirms, skipped } = reply;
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
