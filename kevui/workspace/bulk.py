"""One correction for everything that a query finds. It is previewed first, and undone as one action."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from kevui.decision import Distribution, Json, Question, digest, same_gold
from kevui.errors import KevuiError
from kevui.storage.entry import Entry
from kevui.storage.standing import DISPUTED, CaseStanding
from kevui.workspace import actions
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import Query

Choose = Callable[[CaseStanding, str], Distribution]
"""A decision's new gold. It raises `KevuiError` where there is none."""


@dataclass
class Plan:
    entries: list[Entry] = field(default_factory=list)
    changes: list[dict[str, Json]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    """The question of each change."""
    unchanged: int = 0
    confirmations: list[Entry] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def digest(self) -> str:
        """Equal for two plans only if they do the same."""
        return digest(
            [
                [e.file, e.anchor, e.fingerprint, repr(c["old"]), repr(c["new"])]
                for e, c in zip(self.entries, self.changes, strict=True)
            ]
        )


def to_value(value: actions.Value) -> Choose:
    return lambda case, question: actions.gold_from(case.case.questions[question], value)


def plan(
    dataset: Dataset,
    author: str,
    query: Query,
    question: str | None,
    choose: Choose,
    note: str | None = None,
    *,
    confirms: bool = False,
) -> Plan:
    """Nothing is recorded. What changes between now and then shows as a conflict, as with any correction."""
    made = Plan()
    for case in dataset.standings(query.addresses()):
        for name in (name for name in query.questions(case) if question in (None, name)):
            try:
                gold = choose(case, name)
            except KevuiError as error:
                made.skipped[str(error)] += 1
                continue
            standing = case.decisions[name]
            if same_gold(gold, standing.gold) and standing.status not in DISPUTED:
                made.unchanged += 1
                made.confirmations += [actions.entry("confirmation", author, case, name)] * (
                    confirms and case.awaits_ruling(name)
                )
            else:
                made.entries.append(actions.correction(author, case, name, gold).but(note=note or None))
                about = {"case": case.case.id, "split": case.case.split, "question": name}
                made.changes.append(about | {"old": standing.gold, "new": gold})
                made.questions.append(case.case.questions[name])
    if not made.entries and not made.unchanged:
        raise KevuiError(
            next(iter(made.skipped), f"The query finds no decision{f' of `{question}`' * bool(question)}. Change it.")
        )
    return made


def apply(dataset: Dataset, author: str, made: Plan) -> None:
    if entries := [*made.entries, *made.confirmations]:
        dataset.record(author, [entries])
