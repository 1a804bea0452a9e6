"""Two sequences of tokens, lined up."""

import re
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from kevui.errors import KevuiError
from kevui.formats.values import quote

Pair = tuple[int | None, int | None]

MOST_IDS = 65_536
_SURE_MATCH = 4
_MOST_EXACT = 1500
"""Beyond this many tokens, common ones are not used as anchors, which would take quadratic time."""
_SHAPE = re.compile(r"(torch\.Size|TensorShape)\(\[[\d, ]*\]\)|shape=\([\d, ]*\)|^\s*\([\d, ]*\)(?=\s*[\w(\[])")
"""A tensor's shape, pasted along with its ids: as torch or TensorFlow prints it, or as a tuple before them."""


def shared_start(a: Sequence[Hashable], b: Sequence[Hashable]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def first_difference(a: Sequence[Hashable], b: Sequence[Hashable]) -> int | None:
    return None if list(a) == list(b) else shared_start(a, b)


def aligned(a: Sequence[Hashable], b: Sequence[Hashable]) -> Iterator[Pair]:
    """Every index of both, in order. None stands opposite a token that the other side lacks."""
    start = shared_start(a, b)
    yield from ((n, n) for n in range(start))
    matcher = SequenceMatcher(None, a[start:], b[start:], autojunk=max(len(a), len(b)) - start > _MOST_EXACT)
    a_at = b_at = start
    for a0, b0, size in matcher.get_matching_blocks():
        a0, b0 = start + a0, start + b0
        is_chance = 0 < size < _SURE_MATCH and max(a0 - a_at, b0 - b_at) > 3 * size and a0 + size < len(a)
        if not is_chance:  # A stray comma or "the" in two unlike texts is not a real match.
            yield from zip_longest(range(a_at, a0), range(b_at, b0))
            a_at, b_at = a0 + size, b0 + size
            yield from zip(range(a0, a_at), range(b0, b_at), strict=True)


def pasted_ids(text: str) -> list[int]:
    """From a list, a tuple, a printed tensor, a line of `kevui encode`, or bare numbers."""
    text = _SHAPE.sub("", re.sub(r"np\.int\d+\((\d+)\)", r"\1", text))
    named = re.search(r"ids['\"]?\s*[:=]", text)
    listed = re.search(r"[(\[]([^()\[\]]*)[)\]]", text[named.end() if named else 0 :])
    words = re.findall(r"[^\s,]+", listed[1] if listed else text)
    if odd := next((word for word in words if not re.fullmatch(r"-?[0-9]{1,12}", word)), None):
        remedy = "Print them all, as with ids.tolist()." if odd in ("...", "…") else "Paste whole numbers."
        raise KevuiError(f"The pasted ids hold {quote(odd)}. {remedy}")
    if not 0 < len(words) <= MOST_IDS:
        raise KevuiError(f"Paste from 1 to {MOST_IDS:,} token ids, such as [101, 2023, 102].")
    return list(map(int, words))
