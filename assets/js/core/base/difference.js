/** Where two sequences of words differ. Order counts. */

/** Beyond this many pairs of words, all that lies between the common start and the common end is taken to differ. */
const MOST_PAIRS = 9e6;

/**
 * For each of the two, whether each word is outside their longest common subsequence.
 * @param {string[]} a @param {string[]} b @returns {[boolean[], boolean[]]}
 */
export function differences(a, b) {
  let [start, end] = [0, 0];
  const shorter = Math.min(a.length, b.length);
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [inA, inB] = [a, b].map((words) => words.map((_, n) => n >= start && n < words.length - end));
  const [ours, theirs] = [a, b].map((words) => words.slice(start, words.length - end));
  if (ours.length * theirs.length <= MOST_PAIRS) {
    for (const [i, j] of common(ours, theirs)) inA[start + i] = inB[start + j] = false;
  }
  return [inA, inB];
}

/** The places, in each, of their longest common subsequence. @param {string[]} a @param {string[]} b */
function* common(a, b) {
  const width = b.length + 1;
  const lengths = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      lengths[at] = a[i] === b[j] ? lengths[at + width + 1] + 1 : Math.max(lengths[at + width], lengths[at + 1]);
    }
  }
  for (let [i, j] = [0, 0]; i < a.length && j < b.length;) {
    if (a[i] === b[j]) yield [i++, j++];
    else if (lengths[(i + 1) * width + j] >= lengths[i * width + j + 1]) i++;
    else j++;
  }
}
