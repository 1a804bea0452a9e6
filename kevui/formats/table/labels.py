"""A table's column of labels: its question's options, and how a cell spells each."""

import contextlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from kevui.decision import Json, Question, as_text
from kevui.errors import Finding, Unreadable
from kevui.formats import weights
from kevui.formats.base import Findings
from kevui.formats.table.cells import is_blank, unguarded, with_decimal_point
from kevui.formats.values import MAX_OPTIONS, number, quote

_JOINERS = re.compile(r"\s*[#|;,]\s*")
_WHOLE = re.compile(r"(-?\d+)(?:\.0+)?")
_NO_LABEL = "-1"
"""Among class numbers, Hugging Face's datasets write this for an unlabelled row."""
_GAP = re.compile(r"n/?a|nan|<na>|null|-?inf(inity)?|#(n/a|value!|ref!|div/0!|name\?|num!)", re.IGNORECASE)
"""How programs write a missing value. `none` is not among them, as it is often a class."""
_NOUL_STYLES = (("no", "yes"), ("No", "Yes"), ("NO", "YES"), ("False", "True"), ("FALSE", "TRUE"), ("0", "1"), (0, 1))


Answers = Mapping[str, Mapping[str, Json]]
"""Annotators' labels: by the digest of the state, then by annotator."""


class Remembered(NamedTuple):
    """What the journal knows of a column's options, so that a save neither reorders them nor takes one away."""

    order: tuple[str, ...] = ()
    """The options when the column was first corrected."""
    used: frozenset[str] = frozenset()
    """Those that an entry gives or replaces. An undo may need them again."""


@dataclass(frozen=True)
class LabelColumn:
    question: Question
    cells: Sequence[Json] = ()
    """The distinct labels of all splits, in order of first appearance."""
    is_open: bool = False
    """Whether its options come from its cells, since nobody has listed them."""
    answers: Sequence[Answers] = field(default=(), compare=False, repr=False)
    """Those of each file."""

    @classmethod
    def of(cls, question: Question, cells: Sequence[Json], known: Remembered, has_semicolons: bool) -> "LabelColumn":
        if question.type != "choice" or question.criteria is not None:
            return cls(question, cells)
        singles = [cell for cell in cells if not _is_several(cell)]
        members = [member for cell in cells if _is_several(cell) for member in cell]
        options = _options(list(filter(None, map(_text_of, singles + members))), known, has_semicolons)
        return cls(replace(question, criteria=options), cells, is_open=True)

    def key_of(self, cell: Json) -> str | None:
        """None for a cell with no label. Raises `Unreadable`."""
        text = _text_of(cell)
        if not text:
            return None
        key = self._levels.get(text) or self.question.key(text)
        key = key or weights.label_key(self.question, with_decimal_point(text))
        if key is not None or number(text) == -1:
            return key
        if _is_joined(text, self.question.keys) or _is_several(cell):
            raise Unreadable(
                "joined-labels",
                f"{quote(cell)} is several labels, and a question has one answer. Laya would take it for an option of"
                " its own. Choose one, or ask a yes-or-no question for each.",
            )
        return weights.read_label(self.question, text).top

    def votes(self, state: str) -> dict[str, int]:
        """How many annotators chose each key for a state, by its digest. Empty unless there are several."""
        by_annotator = {
            who or n: label for n, its in enumerate(self.answers) for who, label in its.get(state, {}).items()
        }
        counts: Counter[str | None] = Counter()
        for label in by_annotator.values():
            with contextlib.suppress(Unreadable):
                counts[self.key_of(label)] += 1
        votes = {key: counts[key] for key in self.question.keys if key in counts}
        return votes if sum(votes.values()) > 1 else {}

    def cell_for(self, key: str) -> Json:
        """A key as this column writes its labels."""
        if key in self._spellings:
            return self._spellings[key][0]
        like = next((cells[0] for cells in self._spellings.values()), None)
        if isinstance(like, list):
            return [self._in_style_of(like[0], key)]
        return self._in_style_of(like, key)

    @cached_property
    def has_numbers_for_names(self) -> bool:
        """Where a score's levels are called 1 to 5, a cell is read as such a name, so a key cannot be written."""
        return any(self._levels.get(key, key) != key for key in self.question.keys)

    def findings(self) -> Iterator[Finding]:
        """About the column as a whole."""
        name, keys = self.question.id, self.question.keys
        self._remark(remarks := Findings())
        yield from (replace(its, question=name) for its in remarks)
        numbers = {number(_text_of(cell)) for cell in self.cells}
        if (
            self.question.type == "score"
            and len(keys) in numbers
            and 0 not in numbers
            and str(len(keys)) not in self._levels
        ):
            message = (
                f"The column seems to count from 1 to {len(keys)}, but levels count from 0, so each reads one too high."
            )
            yield Finding("level-values", "error", f"{message} Subtract 1, or ask it as a choice.", question=name)

    def alike(self) -> list[list[str]]:
        """The sets of options that look like one."""
        alike: defaultdict[str, list[str]] = defaultdict(list)
        for key in self.question.keys:
            alike[unicodedata.normalize("NFKC", key).casefold().rstrip(".")].append(key)
        return [keys for keys in alike.values() if len(keys) > 1]

    def gaps(self) -> list[str]:
        """The options that look like a missing value."""
        return list(filter(_GAP.fullmatch, self.question.keys))

    def _remark(self, findings: Findings) -> None:
        if any(number(_text_of(cell)) == -1 for cell in self.cells) and self.key_of(_NO_LABEL) is None:
            remedy = "If it is a class, list the options with --questions."
            findings.warning(
                "label-form", f"The label -1 is read as no label. Laya would read it as an option. {remedy}"
            )
        if not self.is_open:
            return
        if varied := [cell for key, cells in self._spellings.items() for cell in cells if _plain(cell) != key]:
            read = quote([self.key_of(cell) for cell in varied])
            findings.warning(
                "label-form", f"The labels {quote(varied)} are read as {read}. Laya would read each as it is written."
            )
        if twins := [key for keys in self.alike() for key in keys]:
            findings.warning(
                "alike-labels", f"These labels look alike, and each is an option of its own: {quote(twins)}."
            )
        if gaps := self.gaps():
            remedy = "If they stand for no label, empty those cells. If not, list the options with --questions."
            findings.warning(
                "label-form", f"The labels {quote(gaps)} look like missing values, and are read as options. {remedy}"
            )
        if len(self.question.keys) < 2:
            findings.warning(
                "option-count", "The column has one label or none so far. List the options with --questions."
            )
        if tuple(self._spellings) != self.question.keys and not any(map(_is_several, self.cells)):
            kept = "The options stay as they were when the column was first corrected."
            findings.warning(
                "option-order",
                f"{kept} Laya would take them from the file anew. Train on what `kevui convert` writes.",
            )

    def _in_style_of(self, like: Json, key: str) -> Json:
        if self.question.type == "noul":
            style = next((pair for pair in _NOUL_STYLES if repr(like) in map(repr, pair)), None)
            return style[key == "true"] if style else weights.label_like(self.question, key, like)
        if self.question.type == "score":
            is_named = _text_of(like) in self._levels or self.has_numbers_for_names
            return self.question.criteria[int(key)] if is_named else weights.label_like(self.question, key, like)
        if isinstance(like, int) and re.fullmatch(r"0|-?[1-9]\d{0,17}", key):
            return int(key)
        is_decimal_comma = _text_of(like) not in self.question.keys and "," in _text_of(like)
        return key.replace(".", ",") if is_decimal_comma and number(key) is not None else key

    @cached_property
    def _levels(self) -> dict[str, str]:
        """A score's cell may hold a level's own words, in place of its number."""
        options = self.question.options if self.question.type == "score" else ()
        by_words = {as_text(option.description).strip(): option.key for option in options}
        return by_words if len(by_words) == len(options) else {}

    @cached_property
    def _spellings(self) -> dict[str, list[Json]]:
        found: dict[str, list[Json]] = {}
        for cell in self.cells:
            try:
                key = self.key_of(cell)
            except Unreadable:
                continue
            if key is not None:
                found.setdefault(key, []).append(cell)
        return found


def distinct_label(cell: Json) -> Json:
    """A cell as `LabelColumn.cells` lists it. None for a blank one."""
    if is_blank(cell):
        return None
    return cell.strip() if isinstance(cell, str) else cell


def _plain(cell: Json) -> str:
    """doccano and others write one label as a list of one."""
    if isinstance(cell, list):
        return "#".join(dict.fromkeys(map(_plain, cell)))
    return "" if is_blank(cell) else as_text(cell).strip()


def _is_several(cell: Json) -> bool:
    return isinstance(cell, list) and len(set(map(_plain, cell))) > 1


def _text_of(cell: Json) -> str:
    return unguarded(_plain(cell))


def _is_joined(text: str, labels: Collection[str]) -> bool:
    parts = _JOINERS.split(text)
    return len(parts) > 1 and all(part in labels for part in parts)


def _options(texts: list[str], known: Remembered, has_semicolons: bool) -> list[str]:
    """In the order of first appearance, as Laya has them, less what only looks like a label."""
    has_both_signs = any("." in text and number(text) is not None for text in texts)
    if has_semicolons and not has_both_signs and all(with_decimal_point(key) == key for key in known.order):
        texts = list(map(with_decimal_point, texts))
    labels = dict.fromkeys([*texts, *sorted(known.used)])
    wholes = [match[1] for text in labels if (match := _WHOLE.fullmatch(text))]
    if len(wholes) == len(labels):
        if not labels.keys().isdisjoint(wholes):  # pandas writes 1 as 1.0 in a column that has gaps.
            labels = dict.fromkeys(wholes)
        negative = [text for text in labels if text.startswith("-")]
        if list(map(float, negative)) == [-1] and "0" in wholes and negative[0] not in known.order:
            del labels[negative[0]]
    plain = [
        text
        for text in labels
        if text in known.used or with_decimal_point(text) != text or not _is_joined(text, labels)
    ]
    rank = {key: n for n, key in enumerate(known.order)}
    return sorted(plain, key=lambda key: rank.get(key, len(rank)))[:MAX_OPTIONS]
