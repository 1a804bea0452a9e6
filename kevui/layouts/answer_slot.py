"""A prompt with labelled options, which ends where a language model would write the label."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, product
from typing import ClassVar, NamedTuple

from kevui.decision import NOUL_NAMES, Case, Json, Question
from kevui.errors import KevuiError, Refusal
from kevui.formats.text import indented, script
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece, Role
from kevui.layouts.tokenizer import Tokenizer

TEMPLATE = "{state}\n\nQuestion: {question}\nOptions:{options}\nAnswer:"
OPEN_ENDED = "open-ended"
"""The variant for a causal model, whose prompt must not be closed with an end token."""

_PLACEHOLDER = re.compile(r"(\{state\}|\{question\}|\{options\})")
_USUAL_LIMIT = 2048


class _Part(NamedTuple):
    role: Role
    text: str
    option: int | None = None


class AnswerSlotLayout:
    defaults: ClassVar = Settings(tokenizer="google/flan-t5-base", truncate="right", template=TEMPLATE)
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "truncate", "template")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._may_cut = tokenizer, settings.truncate == "right"
        self._limit = settings.max_length or tokenizer.limit or _USUAL_LIMIT
        self._template = _PLACEHOLDER.split(settings.template or "")
        if sorted(self._template[1::2]) != ["{options}", "{question}", "{state}"]:
            raise KevuiError("A template must hold each of {state}, {question} and {options} once. Mend it.")
        if not self._template[-1].strip():
            raise KevuiError("A template must end with the words before the answer, such as `Answer:`. Add them.")
        framed, bare = tokenizer.inner("a")["input_ids"], tokenizer.tokenize("a")[0]
        start = framed.index(bare[0])
        self._opening = framed[:start]
        self._closing = [] if settings.variant == OPEN_ENDED else framed[start + len(bare) :]
        self._labels: dict[int, str] = {}
        self._candidates = _label_candidates()

    def state_text(self, state: Json) -> str:
        return script(state)

    def encode(self, case: Case, question: Question) -> Encoding:
        tokenizer, labels = self.tokenizer, self._labels_for(len(question.keys))
        pieces = [
            *(tokenizer.single("special", id) for id in self._opening),
            *self._pieces(list(self._parts(case, question, list(labels.values())))),
            *(tokenizer.single("special", id) for id in self._closing),
        ]
        pieces[-1:] = _split_off_last(pieces[-1], pieces[-1].role, "decide")
        whole = Encoding(tuple(pieces), self._limit, attention="full" if self._closing else "causal", labels=(*labels,))
        excess = len(whole.ids) - self._limit
        if len(whole.markers) != len(labels):
            return whole.refused("The tokenizer does not keep each label a token of its own. Use another.")
        if excess <= 0:
            return whole
        too_long = f"The prompt has {len(whole.ids):,} tokens, and the limit is {self._limit:,}."
        if not self._may_cut:
            return whole.refused(f"{too_long} Shorten the state, or allow it to be cut.")
        if excess >= sum(len(piece.ids) for piece in pieces if piece.role == "state"):
            return whole.refused(f"{too_long} That leaves no room for the state. Shorten the question or its options.")
        cut = (piece.keeping(len(piece.ids) - excess) if piece.role == "state" else piece for piece in whole.pieces)
        return replace(whole, pieces=tuple(cut))

    def _parts(self, case: Case, question: Question, labels: list[str]) -> Iterator[_Part]:
        for chunk in self._template:
            if chunk == "{state}":
                yield _Part("state", self.state_text(case.state))
            elif chunk == "{question}":
                yield _Part("question", indented(question.instructions))
            elif chunk == "{options}":
                for n, (label, text) in enumerate(zip(labels, _option_texts(question), strict=True)):
                    yield from (_Part("template", "\n "), _Part("marker", label, n), _Part("option", f". {text}", n))
            else:
                yield _Part("template", chunk)

    def _pieces(self, parts: list[_Part]) -> Iterator[Piece]:
        """Tokenized as one text, as in the model's training. A token that spans two parts goes to the later one."""
        prompt = "".join(part.text for part in parts)
        starts = [0, *accumulate(len(part.text) for part in parts)]

        def part_of(token: tuple[int, tuple[int, int]]) -> int:
            return min(bisect_right(starts, max(token[1][0], token[1][1] - 1)) - 1, len(parts) - 1)

        for n, run in groupby(zip(*self.tokenizer.tokenize(prompt), strict=True), part_of):
            ids, spans = zip(*run, strict=True)
            offsets = tuple((max(start - starts[n], 0), end - starts[n]) for start, end in spans)
            piece = Piece(parts[n].role, parts[n].text, ids, offsets, range(len(ids)), parts[n].option)
            yield from _split_off_last(piece, "template", "marker") if piece.role == "marker" else [piece]

    def _labels_for(self, count: int) -> dict[int, str]:
        """By token id, the first `count` labels that each add one distinct token when written after the prompt."""
        lead = self._template[-1]
        before, gap = self.tokenizer.tokenize(lead)[0], "" if lead[-1].isspace() else " "
        while len(self._labels) < count:
            label = next(self._candidates, None)
            if label is None:
                have = f"the tokenizer has only {len(self._labels):,} labels that are single tokens"
                raise Refusal(f"The question has {count:,} options, and {have}. Use fewer options.")
            *start, id = self.tokenizer.tokenize(lead + gap + label)[0]
            if tuple(start) == before and id != self.tokenizer.unknown:
                self._labels.setdefault(id, label)
        return dict(list(self._labels.items())[:count])


def _label_candidates() -> Iterator[str]:
    yield from string.ascii_uppercase
    yield from map("".join, product(string.ascii_uppercase, repeat=2))
    yield from map(str, range(1, 1000))
    for length in (2, 3):
        yield from map("".join, product(string.ascii_lowercase, repeat=length))


def _option_texts(question: Question) -> Iterator[str]:
    for option in question.options:
        name = NOUL_NAMES[option.key] if question.type == "noul" else option.key
        text = indented(option.description)
        if text and (question.type == "score" or (question.text_only and question.type == "choice")):
            yield text
        else:
            yield f"{name}: {text}" if text else name


def _split_off_last(piece: Piece, rest: Role, last: Role) -> Iterator[Piece]:
    if len(piece.ids) > 1:
        yield replace(piece, role=rest, ids=piece.ids[:-1], offsets=piece.offsets[:-1], kept=range(len(piece.ids) - 1))
    yield replace(piece, role=last, ids=piece.ids[-1:], offsets=piece.offsets[-1:], kept=range(1))
