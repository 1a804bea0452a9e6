/** The status line, and the warning about where corrections go. Neither ever says more than the server has confirmed. */
/** @import {Alarm} from "./alarm.js" */
import { setText, showText } from "../core/base/dom.js";
import { store } from "../core/base/store.js";
import { plural } from "../core/base/words.js";
import { outbox } from "../core/server/outbox.js";
import { sandbox } from "../core/server/sandbox.js";
import { bundles } from "../core/server/unsent.js";
import { drawAlarm } from "./alarm.js";

const WARNINGS = /** @type {Record<string, string>} */ ({
  sandbox:
    "This is your own sandbox. Nobody else sees it, and it is temporary: download your corrections to keep them.",
  fleeting:
    "This Space has nowhere durable to write, so a restart loses every correction. Download them often, or name a journal in the Spacefile.",
});

/** @param {HTMLElement} line @param {HTMLElement} banner */
export function drawStatus(line, banner) {
  const alarm = danger();
  const [text, tone] = alarm ? [`⚠ ${alarm.text}`, "bad"] : words();
  drawAlarm(banner, alarm);
  setText(line, text);
  line.title = text;
  line.className = `status ${tone}`;
  const warning = WARNINGS[store.journal[0]];
  showText(banner, warning);
  banner.classList.toggle("bad", store.journal[0] === "fleeting");
  document.documentElement.classList.toggle("has-banner", Boolean(warning));
}

/** What nobody should go on working without knowing. @returns {Alarm | null} */
function danger() {
  if (!store.dataset) return null;
  const { handle } = store.dataset;
  const here = outbox.waiting.filter((action) => action.data === handle);
  if (outbox.error && here.length) {
    const where = outbox.isStored ? "They wait in this browser." : "Keep this tab open.";
    return { text: `${plural(here.length, "action")} not yet saved. ${outbox.error} ${where}`, actions: here };
  }
  if (sandbox.isLost) {
    const text =
      "Your earlier corrections and uploads are gone: the server restarted, or the sandbox was idle too long.";
    return { text, dismiss: sandbox.acceptLoss };
  }
  const [elsewhere] = bundles(outbox.waiting.filter((action) => action.data !== handle));
  if (elsewhere) {
    const text = `${plural(elsewhere.length, "action")} for another dataset not yet saved. Open it again.`;
    return { text, actions: elsewhere };
  }
  const [theirs] = bundles(outbox.ofOthers);
  if (theirs) {
    const [{ author }] = theirs;
    const text = `${
      plural(theirs.length, "action")
    } by ${author} not yet saved. Open kevui in this browser as ${author}.`;
    return { text, actions: theirs };
  }
  if (!store.trouble) return null;
  const isSafe = store.journal[0] === "disk" && !here.length;
  return { text: isSafe ? `${store.trouble} Every correction so far is on disk.` : store.trouble };
}

function words() {
  const [kind, isCurrent, error] = store.journal;
  if (!store.dataset) return [store.trouble, "bad"];
  if (outbox.waiting.length) return [`saving ${plural(outbox.waiting.length, "action")}…`, "quiet"];
  if (store.you.role === "viewer") return ["you can look, and not correct", "quiet"];
  if (kind === "disk") return ["✓ every correction is on disk", "good"];
  if (kind === "sandbox") return ["✓ every correction is in your temporary sandbox", "good"];
  if (kind === "fleeting") return ["⚠ on this disk only, which a restart wipes", "bad"];
  if (error) return [`⚠ ${isCurrent ? "" : "on this disk, and not yet on the Hub. "}${error}`, "bad"];
  return isCurrent ? ["✓ every correction is on the Hub", "good"] : ["on this disk, and not yet on the Hub", "quiet"];
}
