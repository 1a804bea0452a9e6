/** What the Tokens tab is set to show. The address holds all of it. */
/** @import {TokenSettings} from "../core/work/token-feed.js" */
import { given, keepInAddress } from "../core/base/address.js";
import { changed } from "../core/base/store.js";
import { settingsForAddress, settingsFromAddress } from "../core/work/token-feed.js";

const USUAL = { colour: "role", compare: "", panel: "split", ids: "", packed: "yes" };

export const view = {
  ...USUAL,
  ...Object.fromEntries([...given].filter(([name]) => Object.hasOwn(USUAL, name))),
  /** What the other side of a comparison changes. @type {TokenSettings} */
  other: settingsFromAddress("other_"),
};

// A link that differs only after the `#` does not load the page again.
addEventListener("hashchange", ({ newURL }) => {
  const { hash, searchParams } = new URL(newURL);
  view.ids = new URLSearchParams(hash.slice(1)).get("ids") ?? searchParams.get("ids") ?? "";
  changed();
});

keepInAddress(() => ({
  ...Object.fromEntries(
    Object.entries(USUAL).map(([name, usual]) => {
      const value = Reflect.get(view, name);
      return [name, value === usual ? null : value];
    }),
  ),
  ...settingsForAddress(view.compare === "settings" ? view.other : {}, "other_"),
}));
