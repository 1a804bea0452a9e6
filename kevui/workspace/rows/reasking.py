"""Gives a case from another file the dataset's questions, with as many of its labels as fit them."""

import contextlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from kevui.decision import Case, Distribution, Question, as_text
from kevui.errors import Unreadable
from kevui.formats.table.labels import LabelColumn
from kevui.formats.text import option_texts
from kevui.formats.values import quote
from kevui.storage.journal import edits


class Reasker:
    def __init__(self, questions: Mapping[str, Question], history: Sequence[edits.Edit], open: Sequence[str]) -> None:
        """`history` has the edits in force, as the file may use old names. The `open` questions take any option."""
        self.questions, self._history, self._open = questions, history, open
        self._columns = {name: LabelColumn(question) for name, question in questions.items()}
        self._by_text = {name: _keys_by_text(question) for name, question in questions.items()}

    def reasked(self, case: Case, remark: Callable[[str], None]) -> Case:
        questions, gold, evidence = dict(self.questions), {}, {}
        for name, theirs in case.questions.items():
            ours = self._counterpart(theirs, case)
            if ours is None:
                labels = " with its labels" if name in case.gold else ""
                remark(f"The dataset does not ask `{name}`, so that question is left out{labels}.")
            elif name in case.gold:
                weights = Counter[str | None]()
                for key, weight in (pair for pair in case.gold[name].items() if pair[1]):
                    if (own := self._key(key, theirs, ours)) is None and ours.id in self._open:
                        remark(f"`{ours.id}` gains the option {quote(own := key)}.")
                        questions[ours.id] = replace(ours, criteria=[*questions[ours.id].keys, key])
                    elif own is None:
                        remark(f"{quote(key)} is no option of `{ours.id}`, so the case comes with no label for it.")
                    weights[own] += weight  # type: ignore[assignment]
                if None not in weights:
                    gold[ours.id] = Distribution({key: float(weights[key]) for key in questions[ours.id].keys})
                    if name != ours.id:
                        remark(f"The labels under `{name}` are taken for answers to `{ours.id}`.")
                    elif theirs.instructions != ours.instructions and not (theirs.is_column or ours.is_column):
                        remark(f"`{name}` is worded otherwise in the file, and its labels are taken all the same.")
                    if name in case.evidence and theirs.keys == ours.keys:
                        evidence[ours.id] = case.evidence[name]
        return replace(case, questions=questions, gold=gold, evidence=evidence)

    def _counterpart(self, theirs: Question, case: Case) -> Question | None:
        """By its id, else by its words. A table's lone column of labels may also go by its options."""
        if theirs.id in self.questions:
            return self.questions[theirs.id]
        spare = [its for name, its in self.questions.items() if name not in case.questions]
        found = [its for its in spare if (its.type, its.instructions) == (theirs.type, theirs.instructions)]
        if not found and len(case.questions) == 1:
            found = [its for its in spare if self._has_options_of(theirs, its)]
        return found[0] if len(found) == 1 else None

    def _has_options_of(self, theirs: Question, ours: Question) -> bool:
        """Any two yes-or-no questions have the same options, so those of a worded question prove nothing."""
        if not theirs.is_column and theirs.type != "choice":
            return False
        return 2 * sum(self._key(key, theirs, ours) is not None for key in theirs.keys) >= len(theirs.keys)

    def _key(self, key: str, theirs: Question, ours: Question) -> str | None:
        """An option that has only a place goes by its text. A table's cell may hold either."""
        by_text, texts = self._by_text[ours.id], _texts_of(theirs, key)
        if theirs.is_column or not (_has_places(theirs) or _has_places(ours)):
            for name in (key, self._renamed(key, ours)):
                with contextlib.suppress(Unreadable):
                    if (found := self._columns[ours.id].key_of(name)) is not None:
                        return found
        found = next(filter(None, map(by_text.get, map(_folded, texts))), None)
        is_same_scale = theirs.type == ours.type == "score" and theirs.keys == ours.keys
        return found or (key if is_same_scale else None)

    def _renamed(self, key: str, question: Question) -> str:
        for edit in self._history:
            if isinstance(edit, edits.RenameOption | edits.MergeOptions) and edit.question == question.id:
                new = edit.new if isinstance(edit, edits.RenameOption) else edit.into
                key = new if key == edit.old else key
        return key


def _has_places(question: Question) -> bool:
    return question.type == "score" or (question.text_only and question.keys[:1] == ("0",))


def _texts_of(question: Question, key: str) -> list[str]:
    """What an option may be called in another format. A key that became text stands before its description."""
    if question.is_column:
        return [key, *([as_text(question.criteria[int(key)])] if question.type == "score" else [])]
    place = question.keys.index(key)
    shown, description = option_texts(question)[place], as_text(question.options[place].description or "")
    return list(filter(None, [shown, description, shown.partition(": ")[0] if _has_places(question) else key]))


def _keys_by_text(question: Question) -> dict[str, str | None]:
    """None for a text that fits several options."""
    found: dict[str, str | None] = {}
    for key in question.keys:
        for text in map(_folded, _texts_of(question, key)):
            found[text] = key if found.get(text, key) == key else None
    return found


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")
