/** The status line, and the warning about where corrections go. Neither ever says more than the server has confirmed. */
import { setText, showText } from "../core/dom.js";
import { outbox } from "../core/outbox.js";
import { store } from "../core/store.js";
import { plural } from "../core/words.js";

const WARNINGS = /** @type {Record<string, string>} */ ({
  sandbox:
    "This is your own sandbox. Nobody else sees it, and it is temporary: download your corrections to keep them.",
  fleeting:
    "This Space has nowhere durable to write, so a restart loses every correction. Download them often, or name a journal in the Spacefile.",
});

/** @param {HTMLElement} line @param {HTMLElement} banner */
export function drawStatus(line, banner) {
  const [text, tone] = words();
  setText(line, text);
  line.title = text;
  line.className = `status ${tone}`;
  const warning = WARNINGS[store.keeping[0]];
  showText(banner, warning);
  banner.classList.toggle("bad", store.keeping[0] === "fleeting");
  document.documentElement.classList.toggle("has-banner", Boolean(warning));
}

function words() {
  const waiting = outbox.waiting.length;
  const elsewhere = outbox.waiting.filter((action) => action.data !== store.dataset?.handle).length;
  const [kind, isCurrent, error] = store.keeping;
  if (!store.dataset) return [store.trouble, "bad"];
  if (outbox.error) {
    const where = outbox.isStored ? "They wait in this browser." : "Keep this tab open.";
    return [`⚠ ${plural(waiting, "action")} not yet saved. ${outbox.error} ${where}`, "bad"];
  }
  if (waiting > elsewhere) return [`saving ${plural(waiting, "action")}…`, "quiet"];
  if (elsewhere) return [`⚠ ${plural(elsewhere, "action")} for another dataset not yet saved. Open it again.`, "bad"];
  if (outbox.ofOthers.length) {
    const { length, 0: { author } } = outbox.ofOthers;
    return [
      `⚠ ${plural(length, "action")} by ${author} not yet saved. Open kevui in this browser as ${author}.`,
      "bad",
    ];
  }
  if (store.trouble) {
    return [`⚠ ${store.trouble}${kind === "disk" ? " Every correction so far is on disk." : ""}`, "bad"];
  }
  if (store.you.role === "viewer") return ["you can look, and not correct", "quiet"];
  if (kind === "disk") return ["✓ every correction is on disk", "good"];
  if (kind === "sandbox") return ["✓ every correction is in your temporary sandbox", "good"];
  if (kind === "fleeting") return ["⚠ on this disk only, which a restart wipes", "bad"];
  if (error) return [`⚠ ${isCurrent ? "" : "on this disk, and not yet on the Hub. "}${error}`, "bad"];
  return isCurrent ? ["✓ every correction is on the Hub", "good"] : ["on this disk, and not yet on the Hub", "quiet"];
}
