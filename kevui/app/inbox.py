"""Takes in the actions that a browser sends. Each has its own id, so that sending it twice is harmless."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from kevui.decision import Distribution, same_gold
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import FULL, Sight
from kevui.workspace.edit import actions

_KEPT_AS_ANSWER = "Sent as a {}, and kept as an answer, because the gold was hidden from its author by then."


@dataclass(frozen=True)
class Action:
    id: str
    kind: Literal["correction", "confirmation", "flag", "note", "answer"]
    address: Address
    seen: actions.Seen
    question: str | None = None
    gold: Distribution | None = None
    note: str | None = None
    flagged: bool | None = None
    model: str | None = None
    shown: Mapping[str, Distribution | None] | None = None
    """For a confirmation of the whole case: each question's gold, as the screen showed it."""


def deliver(
    dataset: Dataset, author: str, batch: Sequence[Action], *, may_settle: bool = True, sight: Sight = FULL
) -> None:
    """Returns once every action is on disk. One whose case has changed or gone is kept too, as a conflict."""
    with dataset.lock:
        dataset.refresh(hurry=True)
        waiting: dict[Address, Entry] = {}
        for action in batch:
            if action.address in waiting:  # This action builds on one that is still to be recorded.
                dataset.record(author, ([entry] for entry in waiting.values()))
                waiting = {}
            if action.id not in dataset.ledger.entries:
                waiting[action.address] = _entry(dataset, author, action, may_settle, sight)
        # Even with nothing new: an earlier attempt may have written the entries and failed to sync them.
        dataset.record(author, ([entry] for entry in waiting.values()))


def _entry(dataset: Dataset, author: str, action: Action, may_settle: bool, sight: Sight) -> Entry:
    case = dataset.standing(action.address)
    if _is_only_an_answer(case, action, sight):
        note = " ".join(filter(None, [action.note, _KEPT_AS_ANSWER.format(action.kind)]))
        action = replace(action, kind="answer", note=note)
    if action.question is not None and (action.kind == "correction" or _confirms_a_former_gold(case, action)):
        seen, standing = action.seen, case.decisions.get(action.question)
        if standing and standing.status == "conflict" and not may_settle:  # So that it adds a side to the conflict.
            others = {head.entry.id for head in standing.heads if head.entry.author != author}
            seen = replace(seen, heads=tuple(head for head in seen.heads if head not in others))
        entry = actions.correction(author, case, action.question, action.gold, seen, action.id)
    elif action.kind == "answer" and action.gold:
        entry = actions.entry("answer", author, case, action.question).but(answer=action.gold.rounded())
    elif action.kind == "confirmation":
        shown = {action.question: action.gold} if action.question is not None and action.gold else action.shown
        entry = actions.confirmation(author, case, action.question, shown, action.seen.heads if shown else None)
    else:
        entry = actions.entry(action.kind, author, case, action.question)
    given = {"note": action.note, "flagged": action.flagged, "model": action.model}
    return entry.but(id=action.id, fingerprint=action.seen.fingerprint, **given)


def _is_only_an_answer(case: CaseStanding, action: Action, sight: Sight) -> bool:
    """A choice on a hidden decision leaves its gold alone. So does one that amends such a choice."""
    if action.kind not in ("correction", "confirmation") or action.question is None or not action.gold:
        return False
    amends = any(entry.kind == "answer" and entry.id in action.seen.heads for entry in case.entries)
    return amends or sight.hides(case, action.question)


def _confirms_a_former_gold(case: CaseStanding, action: Action) -> bool:
    """Whether someone has since replaced the gold that was confirmed. It is then kept as a rival correction."""
    name = action.question or ""
    if action.kind != "confirmation" or not action.gold or name not in case.case.questions:
        return False
    standing, is_as_asked = case.decisions[name], action.seen.fingerprint == case.case.fingerprint(name)
    return is_as_asked and standing.head_ids != action.seen.heads and not same_gold(action.gold, standing.gold)
