"""For NLI classifiers: a row for each option, with the state as premise and the option as hypothesis.

The encoding holds the rows one after another, each as a segment of its own.
"""

from dataclasses import replace
from typing import ClassVar

from kevui.decision import Case, Json, Question
from kevui.errors import KevuiError
from kevui.formats.text import indented, script
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece
from kevui.layouts.tokenizer import Tokenizer

READ_LAST = "read-last"
"""The variant for a classifier that reads its last token, as BART does."""


class EntailmentLayout:
    defaults: ClassVar = Settings(tokenizer="cross-encoder/nli-deberta-v3-xsmall", max_length=512, truncate="right")
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "truncate")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._settings = tokenizer, settings
        pair = tokenizer.inner("a", "b", return_token_type_ids=True)
        owners = pair.sequence_ids()
        first, second = owners.index(0), owners.index(1)
        self._opening = pair["input_ids"][:first]
        self._between = pair["input_ids"][first + owners.count(0) : second]
        self._closing = pair["input_ids"][second + owners.count(1) :]
        if not self._opening or not self._closing:
            raise KevuiError(f"The tokenizer {tokenizer.name} does not frame a pair of texts. Use an NLI classifier's.")

    def state_text(self, state: Json) -> str:
        return script(state)

    def encode(self, case: Case, question: Question) -> Encoding:
        limit, state = self._settings.max_length or 0, self.tokenizer.piece("state", self.state_text(case.state))
        rows = [self._row(state, question, n, limit) for n in range(len(question.keys))]
        pieces = tuple(replace(piece, segment=n) for n, row in enumerate(rows) for piece in row)
        lengths = [sum(len(piece.kept) for piece in row) for row in rows]
        positions = tuple(position for length in lengths for position in range(length))
        encoding = Encoding(pieces, limit * len(rows), attention="segment", position_ids=positions)
        states = [piece for piece in pieces if piece.role == "state"]
        if max(lengths) > limit or (state.ids and not all(piece.kept for piece in states)):
            return encoding.refused(f"An option leaves no room for the state in {limit:,} tokens. Shorten it.")
        if self._settings.truncate == "error" and any(piece.cut for piece in states):
            over = f"A row is over the limit of {limit:,} tokens."
            return encoding.refused(f"{over} Shorten the state, or allow it to be cut.")
        return encoding

    def _row(self, state: Piece, question: Question, n: int, limit: int) -> list[Piece]:
        tokenizer = self.tokenizer
        opening, between, closing = (
            [tokenizer.single("special", id) for id in ids] for ids in (self._opening, self._between, self._closing)
        )
        frame, at = (closing, -1) if self._settings.variant == READ_LAST else (opening, 0)
        frame[at] = replace(frame[at], role="marker", option=n)
        asked = tokenizer.piece("question", indented(question.instructions))
        option = tokenizer.piece("option", _hypothesis(question, n), n)
        rest = [*between, asked, option, *closing]
        return [*opening, state.keeping(limit - len(opening) - sum(len(piece.ids) for piece in rest)), *rest]


def _hypothesis(question: Question, n: int) -> str:
    option = question.options[n]
    text = indented(option.description)
    if question.type == "noul":
        return f" {text or ('This is not true.', 'This is true.')[n]}"
    if question.type == "score" or question.text_only:
        return f" {text}"
    return f" {option.key}: {text}" if text else f" {option.key}"
