"""One action that keeps the labels of questions which were reworded outside."""

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.edits.row_edits import weights_of
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal import edits
from kevui.storage.journal.edits import Rewording
from kevui.storage.journal.entry import Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import EXAMPLES


def preview(dataset: Dataset, question: str | None) -> Preview:
    """A label whose option has gone stays a conflict."""
    links, files = dict[tuple[int, int], Rewording](), dict[str, None]()
    found: dict[tuple[object, str], dict[str, Json]] = {}
    for case in dataset.standings(address for address in dataset.named() if address.file in dataset.files):
        for entry in (its for its in case.live if its.question and question in (None, its.question)):
            if link := _link(dataset, case, entry):
                links[link.old, link.new], files[case.address.file] = link, None
                about = {"case": case.case.id, "split": case.case.split, "question": link.question}
                gold = entry.change.gold if entry.change else entry.answer
                sides = {"old": weights_of(case.case.gold.get(link.question)), "new": weights_of(gold)}
                found[case.address, link.question] = about | sides
    if not links:
        raise KevuiError("No label is held back by a question that was reworded outside.")
    edit = edits.KeepLabels(files=tuple(files), questions=tuple(links.values()))
    return Preview(edit, len({address for address, _ in found}), len(found), list(found.values())[:EXAMPLES])


def _link(dataset: Dataset, case: CaseStanding, entry: Entry) -> Rewording | None:
    name, trail = entry.question or "", dataset.edited.trail
    asked, saw = case.case.questions.get(name), trail.saw(entry)
    gold = entry.change.gold if entry.change else entry.answer
    if not (asked and saw and gold and name in saw.asked) or entry.fingerprint == case.case.fingerprint(name):
        return None
    is_placed = asked.type == "score" or (case.stored is not None and not case.stored.format.has_option_keys)
    if trail.row(*trail.seen(entry))[0].state != case.case.state_mark:
        return None
    if not asked.fitted(gold) or (is_placed and len(gold) != len(asked.keys)):  # There a key is only a place in a list.
        return None
    seen = saw.asked[name]
    return Rewording(name, trail.expected_route(entry, name, seen).end(seen), asked.wording)
