/** The browser's storage throws when it is full or switched off, and what it holds may be damaged. */

/** @template T @param {() => T} use @returns {T | undefined} Nothing if that throws. */
export function ifPossible(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}
