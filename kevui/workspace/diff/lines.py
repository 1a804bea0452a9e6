"""One difference, and those between two versions of a case."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from kevui.decision import Case, Distribution, Json, Question, as_text, option_names, same_gold, shortened
from kevui.storage.journal.entry import Entry

Kind = Literal["gold", "added", "removed", "moved", "state", "question"]

_TEXT = 200


@dataclass(frozen=True)
class Line:
    change: Kind
    split: str | None
    case: str | None
    question: str | None
    old: Json
    new: Json
    state: Json = None
    author: str | None = None
    note: str | None = None
    entry: str | None = None
    """To undo this entry is to take the change back."""
    more: Mapping[str, Json] = field(default_factory=dict)
    """The fields that only some lines have."""
    asked: Question | None = None
    """Names the options of a gold."""

    @classmethod
    def of(cls, change: Kind, case: Case, old: Json, new: Json, question: str | None = None) -> "Line":
        return cls(
            change, case.split, case.id, question, old, new, case.state, asked=case.questions.get(question or "")
        )

    def by(self, entry: Entry, **more: Json) -> "Line":
        more |= {"undo": True} if entry.kind == "undo" else {}
        more |= {"filled": entry.model} if entry.filled else {}
        return replace(self, author=entry.author, note=entry.note, entry=entry.id, more={**self.more, **more})

    def to_json(self) -> dict[str, Json]:
        old, new = (dict(its) if isinstance(its, Distribution) else its for its in (self.old, self.new))
        text = None if self.case is None else shortened(as_text(self.state), _TEXT)
        about = {"change": self.change, "split": self.split, "case": self.case, "question": self.question}
        source = {"author": self.author, "note": self.note, "entry": self.entry}
        return {**about, "old": old, "new": new, "text": text, **source, **self.more}


def between(old: Case | None, new: Case | None, *, splits_count: bool = True) -> Iterator[Line]:
    """A case that is in both goes by its old name."""
    if old is None or new is None:
        case = old or new
        assert case is not None
        yield Line.of("removed" if old else "added", case, old and old.state, new and new.state)
        return
    if splits_count and old.split != new.split:
        yield Line.of("moved", old, old.split, new.split)
    if plain_state(old.state) != plain_state(new.state):
        yield Line.of("state", old, old.state, new.state)
    for before, after in _paired(old, new):
        name = next(its.id for its in (before, after) if its)
        if not (before and after and before.id == after.id and plain_question(before) == plain_question(after)):
            sides = (its and its.typed() | ({} if its.id == name else {"id": its.id}) for its in (before, after))
            yield Line.of("question", old, next(sides), next(sides), name)
        if before and after:
            golds = old.gold.get(before.id), new.gold.get(after.id)
            if not _is_same_answer(before, after, *golds):
                yield Line.of("gold", old, *golds, name)


def plain_state(state: Json) -> str:
    """Some formats can hold JSON only as its text, which is no difference."""
    if isinstance(state, str) and state.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            state = json.loads(state)
    return json.dumps(state)


def plain_question(question: Question) -> str:
    """The same for a list of options as for a mapping with no descriptions."""
    options = [(its.key, its.description or None) for its in question.options]
    return repr((question.type, question.instructions, options))


def _paired(old: Case, new: Case) -> Iterator[tuple[Question | None, Question | None]]:
    """A format with one question to a row keeps no id for it, so its instructions serve."""
    left = {name: its for name, its in new.questions.items() if name not in old.questions}
    for name, question in old.questions.items():
        alike = (id for id, its in left.items() if its.instructions == question.instructions)
        yield question, new.questions.get(name) or left.pop(next(alike, name), None)
    yield from ((None, its) for its in left.values())


def _is_same_answer(before: Question, after: Question, old: Distribution | None, new: Distribution | None) -> bool:
    """The keys of levels, and of options that are only text, are mere places in a list."""
    if not (old and new and any(its.type == "score" or its.text_only for its in (before, after))):
        return same_gold(old, new)
    names = option_names(before), option_names(after)
    weights = [old.get(key, 0.0) for key in before.keys], [new.get(key, 0.0) for key in after.keys]
    if len(names[0]) == len(names[1]) and (set(names[0]) != set(names[1]) or names[0] == names[1]):
        names = before.keys, before.keys
    return same_gold(*(dict(zip(*its, strict=True)) for its in zip(names, weights, strict=True)))
