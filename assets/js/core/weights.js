/** Arithmetic on a question's weights. */

/** The options that share the most weight. @param {number[] | null} weights */
export function tops(weights) {
  const most = Math.max(...weights ?? []);
  return [...(weights ?? []).keys()].filter((n) => weights && weights[n] > most - 1e-9);
}

/** @param {number} count @param {number[]} chosen */
export function even(count, chosen) {
  return Array.from({ length: count }, (_, n) => chosen.includes(n) ? 1 / chosen.length : 0);
}

/** @param {number[]} weights @param {number[] | null} values */
export const mean = (weights, values) => weights.reduce((sum, p, n) => sum + p * (values?.[n] ?? n), 0);

/** @param {number[] | null} a @param {number[] | null} b */
export const same = (a, b) => a && b ? a.every((p, n) => Math.abs(p - b[n]) < 1.5e-6) : a === b;

/**
 * Give option `n` the weight `p`. The others make room in proportion; `pinned` ones do so only if they must.
 * @param {number[]} weights @param {number} n @param {number} p @param {Set<number>} pinned
 * @returns {number[]}
 */
export function withWeight(weights, n, p, pinned = new Set()) {
  const total = (/** @type {number[]} */ options) => options.reduce((sum, option) => sum + weights[option], 0);
  const others = [...weights.keys()].filter((option) => option !== n);
  if (!others.length) return [1];
  const free = others.filter((option) => !pinned.has(option));
  const room = 1 - p - total(others.filter((option) => pinned.has(option)));
  if (Math.abs(room) > 1e-9 && (room < 0 || !free.length)) return withWeight(weights, n, p);
  const [share, rest] = [Math.max(room, 0), total(free)];
  return weights.map((old, option) => {
    if (option === n) return p;
    return pinned.has(option) ? old : share * (rest > 0 ? old / rest : 1 / free.length);
  });
}
