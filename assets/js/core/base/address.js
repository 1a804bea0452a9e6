/** The address holds the whole view, so that a link or a reload restores it. Each part says what it keeps there. */

/** @typedef {Record<string, string | number | null | undefined>} Values */

const LONG = 200;

export const readAddress = () =>
  new URLSearchParams([...new URLSearchParams(location.search), ...new URLSearchParams(location.hash.slice(1))]);

/** What the address said when the page loaded. */
export const given = readAddress();

/** @type {(() => Values)[]} */
const keepers = [];
let timer = 0;

/** @param {() => Values} keeper A name whose value is null leaves the address. */
export const keepInAddress = (keeper) => void keepers.push(keeper);

/** Leave the view as it is now in the browser's history, for Back to return to. */
export function leaveForBack() {
  updateAddress();
  history.pushState(null, "");
}

/** A long value goes after the `#`, because servers limit what comes before it. */
export function updateAddress() {
  const address = new URL(location.href);
  const hash = new URLSearchParams(address.hash.slice(1));
  for (const [name, value] of keepers.flatMap((keeper) => Object.entries(keeper()))) {
    const home = String(value).length > LONG ? hash : address.searchParams;
    for (const place of [hash, address.searchParams]) {
      place === home && value !== null && value !== undefined ? place.set(name, String(value)) : place.delete(name);
    }
  }
  address.hash = String(hash);
  if (address.href === location.href) return;
  clearTimeout(timer);
  timer = setTimeout(updateAddress, 500); // Browsers ignore or refuse changes that come too fast.
  try {
    history.replaceState(null, "", address);
  } catch {
    // The timer tries again.
  }
}
