/** The sign-in page tells of work that waits in this browser. `ui/auth/guard.py` lists the modules that it may import. */
import { el, fill, partsOf, prose } from "../core/base/dom.js";
import { plural } from "../core/base/words.js";
import { bundles, onDiscarded, stored, waysOut } from "../core/server/unsent.js";

/** @param {import("../core/server/unsent.js").Unsent[]} actions */
function notice(actions) {
  return el(
    "div",
    "notice bad",
    `${plural(actions.length, "action")} by `,
    prose("", actions[0].author),
    " not yet saved. Sign in under that name to send them. If you cannot, download them for an owner.",
    el("div", "row", ...waysOut(actions)),
  );
}

function draw() {
  const { unsent } = partsOf(document.body);
  fill(unsent, bundles(stored()).map(notice));
  unsent.hidden = !unsent.hasChildNodes();
}

onDiscarded(draw);
addEventListener("storage", draw);
draw();
