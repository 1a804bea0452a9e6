"""Row formats: how a row stores a case. A new format is one file and one line in `FORMATS`."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from kevui.errors import KevuiError
from kevui.formats.base import Format, Row
from kevui.formats.laya import LayaFormat

FORMATS: dict[str, Format] = {
    "laya": LayaFormat(),
}

_VOTERS = 25


def named(name: str) -> Format:
    if name not in FORMATS:
        raise KevuiError(f"There is no format `{name}`. Choose from {', '.join(FORMATS)}.")
    return FORMATS[name]


def claimant(row: Row) -> Format | None:
    """The format that the row is plainly in. An unlabelled request could be in several."""
    return next((candidate for candidate in FORMATS.values() if candidate.claims(row)), None)


def detect(rows: Iterable[Row]) -> Format:
    """The format of most of the first rows that give theirs away, else `laya`."""
    votes = Counter(islice(filter(None, map(claimant, rows)), _VOTERS))
    return votes.most_common(1)[0][0] if votes else FORMATS["laya"]
