"""How long a dataset's decisions are, and what a limit would cut from them."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate

from kevui.decision import Json
from kevui.layouts.encoding import Encoding

_USUAL_LIMITS = tuple(2**power for power in range(7, 16))
_BARS = 32


@dataclass
class Lengths:
    """Holds a count for each length, so that its memory does not grow with the decisions."""

    limit: int = 0
    counts: Counter[int] = field(default_factory=Counter)
    head_needed: int = 0

    def add(self, encoding: Encoding) -> int:
        """Returns the decision's length. One that is refused before it has tokens has none."""
        self.head_needed = max(self.head_needed, encoding.head_needed or 0)
        if needed := encoding.needed:
            self.counts[needed] += 1
            self.limit = encoding.row_limit
        return needed

    def fitting(self, share: float) -> int | None:
        """The least limit that would leave this share of the decisions uncut."""
        lengths, wanted = sorted(self.counts), math.ceil(round(share * self.counts.total(), 6))
        totals = accumulate(self.counts[length] for length in lengths)
        return next((length for length, total in zip(lengths, totals, strict=True) if total >= wanted), None)

    def over(self, limit: int) -> dict[str, int]:
        excesses = [(length - limit, count) for length, count in self.counts.items() if length > limit]
        return {
            "limit": limit,
            "decisions": sum(count for _, count in excesses),
            "tokens": sum(excess * count for excess, count in excesses),
        }

    def bars(self) -> list[tuple[int, int, int]]:
        """Each bar's least length, greatest length and count. The limit is an edge, and the last bar takes the tail."""
        if not self.counts:
            return []
        least, most = min(self.counts), max(self.counts)
        width = max(1, math.ceil((min(most, max(2 * (self.fitting(0.99) or 0), self.limit)) - least + 1) / _BARS))
        first = least - (least - self.limit - 1) % width
        tally: Counter[int] = Counter()
        for length, count in self.counts.items():
            tally[min((length - first) // width, _BARS + 1)] += count
        return [
            (first + n * width, most if n > _BARS else first + (n + 1) * width - 1, tally[n]) for n in sorted(tally)
        ]

    def summary(self) -> dict[str, Json]:
        """`limits` says what would be cut at the present limit, and at the powers of two near the lengths."""
        least, most = min(self.counts, default=0), max(self.counts, default=0)
        usual = [limit for limit in _USUAL_LIMITS if least / 2 < limit < 2 * most]
        return {
            "limit": self.limit or None,
            "longest": most or None,
            "fits_99": self.fitting(0.99),
            "head_needed": self.head_needed or None,
            "limits": [self.over(limit) for limit in sorted({*usual, self.limit}) if limit],
        }

    def sentence(self) -> str:
        if not self.counts:
            return ""
        cuts = ", ".join(f"{over['decisions']:,} over {over['limit']:,}" for over in self.summary()["limits"])
        fits = f"{self.fitting(0.99):,} tokens would fit 99% of the decisions, and {max(self.counts):,} all of them."
        return f"{fits} There are {cuts}."
