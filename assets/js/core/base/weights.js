/** Arithmetic on a question's weights. */

/** Weights that differ by less are equal, as rounded thirds are. */
const TIE = 1.5e-6;

/** The options that share the most weight. @param {number[] | null} weights */
export function tops(weights) {
  const most = Math.max(...weights ?? []);
  return [...(weights ?? []).keys()].filter((n) => weights && weights[n] > most - TIE);
}

/** @param {number} count @param {number[]} chosen */
export function even(count, chosen) {
  return Array.from({ length: count }, (_, n) => chosen.includes(n) ? 1 / chosen.length : 0);
}

/** @param {number[]} weights @param {number[] | null} values */
export const mean = (weights, values) => weights.reduce((sum, p, n) => sum + p * (values?.[n] ?? n), 0);

/** @param {number[] | null} a @param {number[] | null} b */
export const same = (a, b) => a && b ? a.every((p, n) => Math.abs(p - b[n]) < TIE) : a === b;

/** As the server takes them. @param {string[]} keys @param {number[]} weights @returns {[string, number][]} */
export const keyed = (keys, weights) => weights.map((p, n) => [keys[n], p]);

/** @param {number[]} weights */
export const sum = (weights) => weights.reduce((total, p) => total + p, 0);

/** The same proportions, adding up to 1. @param {number[]} weights */
export function scaled(weights) {
  const total = sum(weights);
  return total > 0 ? weights.map((p) => p / total) : null;
}

/**
 * Give some options exactly these weights. The others share what is left: in proportion, or evenly if none has any.
 * @param {number[]} weights @param {Map<number, number>} given
 * @returns {number[] | null} Null if the whole cannot add up to 1.
 */
export function withWeights(weights, given) {
  const free = weights.filter((_, n) => !given.has(n));
  const left = 1 - sum([...given.values()]);
  const [room, rest] = [Math.abs(left) < 1e-9 ? 0 : left, sum(free)];
  if (room < 0 || (room > 0 && !free.length)) return null;
  return weights.map((old, n) => given.get(n) ?? room * (rest > 0 ? old / rest : 1 / free.length));
}

/**
 * At most `most` options that stand out, the heaviest first. One that ties with an option left out is left out too, unless it is the top.
 * @param {number[] | null | undefined} weights @param {number} most @param {number} above By default, what would show as 0.00 is left out.
 */
export function leaders(weights, most, above = 0.005) {
  if (!weights) return [];
  const ranked = [...weights.keys()].filter((n) => weights[n] > 0).sort((a, b) => weights[b] - weights[a]);
  const bar = Math.max(above, (weights[ranked[most]] ?? 0) + TIE);
  return ranked.slice(0, most).filter((n, place) => place === 0 || weights[n] >= bar);
}
