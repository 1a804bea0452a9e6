"""How far independent answers agree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, combinations

from kevui.decision import Json

Unit = Mapping[str, str]
"""One decision: each labeler's key."""


def alpha(units: Iterable[Sequence[str]], *, ordinal: bool) -> float | None:
    """Krippendorff's alpha. With `ordinal`, the keys are a score's levels. None if undefined, as when all agree."""
    tallies = [Counter(unit) for unit in units if len(unit) > 1]
    totals = Counter(key for tally in tallies for key in tally.elements())
    levels = sorted(totals, key=int) if ordinal else []
    ends = accumulate(totals[key] for key in levels)
    ranks = {key: end - totals[key] / 2 for key, end in zip(levels, ends, strict=True)}

    def spread(tally: Counter[str]) -> float:
        """The sum of the squared distances between all pairs of the n answers, divided by n - 1."""
        count = tally.total()
        if not ordinal:
            return (count**2 - sum(n**2 for n in tally.values())) / (count - 1)
        mean = sum(n * ranks[key] for key, n in tally.items()) / count
        return 2 * count * sum(n * (ranks[key] - mean) ** 2 for key, n in tally.items()) / (count - 1)

    return 1 - sum(map(spread, tallies)) / spread(totals) if len(totals) > 1 else None


def dispute(keys: Sequence[str], levels: int | None) -> float:
    """From 0 to 1: the share of pairs that differ. For a score, which has `levels`, their mean distance."""
    pairs = list(combinations(keys, 2))
    gaps = (abs(int(a) - int(b)) / max(levels - 1, 1) if levels else a != b for a, b in pairs)
    return sum(gaps) / len(pairs) if pairs else 0.0


def of_question(units: Sequence[Unit], *, ordinal: bool) -> dict[str, Json]:
    keys = [list(unit.values()) for unit in units]
    pairs = sum(len(its) * (len(its) - 1) for its in keys)
    same = sum(n * (n - 1) for its in keys for n in Counter(its).values())
    return {
        "alpha": alpha(keys, ordinal=ordinal),
        "level": "ordinal" if ordinal else "nominal",
        "agreement": same / pairs if pairs else None,
        "decisions": len(units),
        "answers": sum(map(len, units)),
        "labelers": len({labeler for unit in units for labeler in unit}),
    }


def pairwise(units: Iterable[Unit]) -> list[dict[str, Json]]:
    """The agreement of each pair of labelers. Pairs who answered more of the same decisions come first."""
    tallies: defaultdict[tuple[str, str], list[int]] = defaultdict(lambda: [0, 0])
    for unit in units:
        for a, b in combinations(sorted(unit), 2):
            tallies[a, b][0] += 1
            tallies[a, b][1] += unit[a] == unit[b]
    ranked = sorted(tallies.items(), key=lambda item: (-item[1][0], item[0]))
    return [{"labelers": list(pair), "decisions": count, "agreement": same / count} for pair, (count, same) in ranked]
