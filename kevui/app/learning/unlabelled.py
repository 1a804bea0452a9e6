"""Whether there is anything to label, judged from a few cases, so that labelled data never costs a pass."""

from collections.abc import Iterable

from kevui.app.listing import Listing
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset

_FIRST, _SPREAD = 16, 32


def is_in(standing: CaseStanding) -> bool:
    case = standing.case
    return any(question.keys and name not in case.gold for name, question in case.questions.items())


def share(dataset: Dataset, listing: Listing) -> float:
    """Roughly, of the listing's cases."""
    places = _spread(listing)
    return len(_among(dataset, listing, places)) / max(len(places), 1)


def some(dataset: Dataset, listing: Listing) -> list[Address]:
    """In the listing's order. It may have others, even if this finds none."""
    return _among(dataset, listing, sorted({*range(min(_FIRST, len(listing))), *_spread(listing)}))


def _spread(listing: Listing) -> list[int]:
    count = len(listing)
    return sorted({(2 * n + 1) * count // (2 * _SPREAD) for n in range(_SPREAD)}) if count else []


def _among(dataset: Dataset, listing: Listing, places: Iterable[int]) -> list[Address]:
    return [its.address for its in dataset.standings(listing[place] for place in places) if is_in(its)]
