"""How a fill falls on each option. The promise is about the whole, so a rare option can fare much worse."""

from collections import Counter
from typing import Literal, NamedTuple

from kevui.analysis.vouching import RIGHT, UNKNOWN, WRONG, lower_bound
from kevui.storage.spot_checks import Check, Pool
from kevui.workspace.filling.judging import Judged

Doubt = Literal["often wrong", "under-filled", "unchecked", "unused"]
_DOUBTS = ("often wrong", "under-filled", "unchecked", None, "unused")


class OptionRow(NamedTuple):
    question: str
    key: str
    filled: int
    checked: int
    """Of the model's answers with this key that are sure enough to be filled, those that were drawn and answered."""
    right: int
    filled_share: float
    label_share: float | None
    """Its share of people's labels for the question."""
    doubt: Doubt | None


def rows(check: Check, pool: Pool, judged: Judged, vouched: int) -> list[OptionRow]:
    """The doubtful come first, but for those that nobody uses: there may be so many as to hide the rest."""
    outcomes = judged.outcomes[:vouched].tolist()
    options = [(its.question, its.key) for its in pool[:vouched]]
    filled = Counter(option for option, its in zip(options, outcomes, strict=True) if its == UNKNOWN)
    drawn = Counter((options[its.rank], outcomes[its.rank]) for its in check.drawn if its.rank < vouched)
    labels = {(name, key): weight for name, its in check.labels.items() for key, weight in its.items()}
    labels |= {option: labels.get(option, 0) + judged.labels[option] for option in (*judged.labels, *filled)}
    all_filled, all_labels = dict.fromkeys(check.questions, 0), dict.fromkeys(check.questions, 0.0)
    for option, weight in labels.items():
        all_filled[option[0]] += filled[option]
        all_labels[option[0]] += weight
    found = []
    for option, weight in labels.items():
        name, right = option[0], drawn[option, RIGHT]
        share = round(filled[option] / max(all_filled[name], 1), 4)
        label_share = round(weight / all_labels[name], 4) if all_labels[name] else None
        row = OptionRow(*option, filled[option], right + drawn[option, WRONG], right, share, label_share, None)
        found.append(row._replace(doubt=_doubt(row, check.accuracy)))
    return sorted(found, key=lambda row: (_DOUBTS.index(row.doubt), row.question, -row.filled, row.key))


def _doubt(row: OptionRow, accuracy: float) -> Doubt | None:
    misses = row.checked - row.right
    if misses > 1 and lower_bound(misses, row.checked) > 1 - accuracy:  # Among many options, one miss is mere chance.
        return "often wrong"
    if not (row.filled or row.label_share):
        return "unused"
    if row.filled_share < (row.label_share or 0) / 2:
        return "under-filled"
    return None if row.checked else "unchecked"
