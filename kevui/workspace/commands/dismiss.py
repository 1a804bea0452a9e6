"""Dismissing near-duplicates by their cases' ids, or by a query."""

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.workspace.dataset import lookup
from kevui.workspace.selection import Selection


def dismiss(
    selection: Selection, case: str | None, twin: str | None, note: str | None, preview: bool
) -> list[dict[str, Json]]:
    selection.dataset.refresh()
    chosen = set(selection.addresses())
    if case is not None:
        chosen &= {lookup.only(selection.dataset, case, selection.split).address}
    pairs = [
        pair
        for pair in selection.repeats().pairs
        if pair.finding.code == "near-duplicate"
        and any(
            own in chosen and twin in (None, other)
            for own, other in ((pair.later, pair.finding.twin), (pair.earlier, pair.finding.case))
        )
    ]
    if not pairs:
        raise KevuiError("There is no such near-duplicate, or it is dismissed already. `kevui check` lists them.")
    if not preview:
        selection.dismiss([(pair.later, pair.earlier) for pair in pairs], note)
    return [
        {"case": its.finding.case, "split": its.splits[0], "twin": its.finding.twin, "twin_split": its.splits[1]}
        for its in pairs
    ]
