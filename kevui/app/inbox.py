"""Takes in the actions that a browser sends. Each has its own id, so that sending it twice is harmless."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from kevui.decision import Distribution, same_gold
from kevui.storage.edits.following.routes import GONE
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.changes import actions
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.sight import FULL, Sight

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
    group: str | None = None
    """Shared by the corrections that one key gave to several unlabelled cases. They are journalled as one action."""


def deliver(
    dataset: Dataset, author: str, batch: Sequence[Action], *, may_settle: bool = True, sight: Sight = FULL
) -> None:
    """Returns once every action is on disk. One whose case has changed or gone is kept too, as a conflict.

    Only one of a group is left out, if someone has labelled its decision meanwhile.
    """
    with dataset.lock:
        dataset.refresh(hurry=True)
        waiting: dict[Address, tuple[str, list[Entry]]] = {}

        def record() -> None:
            groups = groupby(waiting.values(), key=lambda its: its[0])
            dataset.record(author, ([entry for _, its in group for entry in its] for _, group in groups))
            waiting.clear()

        for n, sent in enumerate(batch):
            if waiting and sent.group and sent.group != batch[n - 1].group:  # So that no group is recorded in parts.
                record()
            action = _caught_up(dataset, sent)
            if action.address in waiting:  # This action builds on one that is still to be recorded.
                record()
            if action.id not in dataset.ledger.entries and not _is_forestalled(dataset, action, sight):
                entry = _entry(dataset, author, action, may_settle, sight)
                entry = entry.but(**sent.address._asdict()) if action.seen.saw else entry
                waiting[action.address] = action.group or action.id, [entry, *_adopted(dataset, entry, action, sight)]
        # Even with nothing new: an earlier attempt may have written the entries and failed to sync them.
        record()


def _is_forestalled(dataset: Dataset, action: Action, sight: Sight) -> bool:
    if action.group is None or action.question is None:
        return False
    case = sight.of(dataset.standing(action.address))
    return case.asks(action.question, action.seen.fingerprint) and not case.is_unanswered(action.question)


def _caught_up(dataset: Dataset, action: Action) -> Action:
    """An edit may have come while the action was on its way. Its `saw` stays only if it no longer fits its case."""
    seen, follower = action.seen, dataset.ledger.follower
    if seen.saw is None or follower is None:
        return action
    sent = _as_entry(action)
    if (address := dataset.ledger.address_of(sent)).file not in dataset.files:
        return action
    case, action = dataset.standing(address), replace(action, address=address)
    if case.stored is None or action.question not in (None, *case.case.questions):
        return action
    now, fingerprint = follower.fitted([sent], case.case, case.copies), case.case.fingerprint(action.question)
    if not now or now[0].fingerprint != fingerprint or (action.gold and not _is_held(now[0].answer)):
        return action
    if action.shown is not None and seen.saw != case.saw(action.question):
        golds = [sent.but(question=name, answer=gold) for name, gold in action.shown.items()]
        shown = {its.question or "": its.answer for its in follower.fitted(golds, case.case, None)}
        action = replace(action, shown=shown)
    return replace(action, seen=actions.Seen(seen.heads, fingerprint, now[0].base_gold), gold=now[0].answer)


def _as_entry(action: Action) -> Entry:
    """Only entries can follow edits, so this one stands in for the action. It is never recorded."""
    seen = action.seen
    about = {"question": action.question, "answer": action.gold, "fingerprint": seen.fingerprint, "saw": seen.saw}
    return Entry.new("answer", "", "", "", action.address, base=seen.base and dict(seen.base), **about)


def _is_held(gold: Distribution | None) -> bool:
    """Whether its options are still there. If not, it is kept as it was sent, and holds again if they come back."""
    return gold is not None and not any(key.endswith(GONE) for key in gold)


def _entry(dataset: Dataset, author: str, action: Action, may_settle: bool, sight: Sight) -> Entry:
    case = dataset.standing(action.address)
    if _is_only_an_answer(case, action, sight):
        note = " ".join(filter(None, [action.note, _KEPT_AS_ANSWER.format(action.kind)]))
        action = replace(action, kind="answer", note=note)
    if action.kind == "confirmation" and action.question in case.filled:  # It is then this person's own gold.
        action = replace(action, kind="correction", gold=action.gold or case.case.gold[action.question])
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
    is_as_now = entry.fingerprint == action.seen.fingerprint and not action.seen.saw and case.stored
    saw = case.saw(action.question) if is_as_now and entry.saw else action.seen.saw
    return entry.but(id=action.id, fingerprint=action.seen.fingerprint, saw=saw, **given)


def _adopted(dataset: Dataset, entry: Entry, action: Action, sight: Sight) -> list[Entry]:
    """To confirm a whole case is to make its filled gold one's own, as far as the screen showed that gold."""
    if entry.kind != "confirmation" or entry.question is not None or not dataset.ledger.fills:
        return []
    case = sight.of(dataset.standing(action.address))
    gold, shown = case.case.gold, action.shown or case.case.gold
    filled = case.filled if action.seen.fingerprint == case.case.fingerprint() else ()
    return [  # The page foresees these ids, so that its next correction can replace them.
        actions.correction(entry.author, case, name, gold[name], id=f"{action.id}-{n}")
        for n, name in enumerate(case.case.questions)
        if name in filled and same_gold(shown.get(name), gold[name])
    ]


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
