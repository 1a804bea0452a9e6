"""`<state> state`, then for each question `<q> instructions <opt> option </opt> … <decide>`.

The tokens of one question are its branch. A branch attends to the state and to itself only, so the state followed by
one branch is an ordinary causal row, and that row is a decision's encoding. `joined` puts a case's rows together again.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from kevui.decision import NOUL_NAMES, Case, Json, Question
from kevui.errors import KevuiError
from kevui.formats.kev import MAX_OPTIONS, MAX_QUESTIONS
from kevui.formats.text import indented
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece, Role
from kevui.layouts.tokenizer import Tokenizer

QWEN = ("<|fim_prefix|>", "<|fim_middle|>", "<|box_start|>", "<|box_end|>", "<|fim_suffix|>")
LLAMA = tuple(f"<|reserved_special_token_{n}|>" for n in range(5))
UPSTREAM = "upstream"
"""The variant in which a list item that is text keeps its leading white space."""

_DELIMITER_TEXT = re.compile(r"<\|([A-Za-z0-9_]+)\|>")


class KevLayout:
    defaults: ClassVar = Settings(tokenizer="Qwen/Qwen3-0.6B", max_length=4096, state_length=2048)
    adjustable: ClassVar[tuple[str, ...]] = ("max_length", "state_length")

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None:
        self.tokenizer, self._settings = tokenizer, settings
        self._state, self._question, self._open, self._close, self._decide = delimiter_ids(tokenizer)
        self._last: tuple[Case, dict[str, Encoding]] | None = None

    def state_text(self, state: Json) -> str:
        return _escaped(self._text(state))

    def encode(self, case: Case, question: Question) -> Encoding:
        """If one question is over a limit, Kev refuses the whole case. So all are encoded at once, and remembered."""
        if self._last is None or self._last[0] is not case:
            self._last = case, self._rows(case)
        return self._last[1][question.id]

    def _rows(self, case: Case) -> dict[str, Encoding]:
        settings = self._settings
        limit, state_limit = settings.max_length or 0, settings.state_length or 0
        text = self.tokenizer.piece("state", self.state_text(case.state))
        state, rows = [self.tokenizer.single("special", self._state), text], {}
        for segment, (name, question) in enumerate(case.questions.items(), 1):
            branch = (replace(piece, segment=segment) for piece in self._branch(question))
            row = Encoding((*state, *branch), limit, attention="causal", options_apart=bool(settings.options_apart))
            rows[name] = replace(row, position_ids=_positions_apart(row)) if row.options_apart else row
        state_length = len(text.ids) + 1
        most_questions, most_options = settings.max_questions or MAX_QUESTIONS, settings.max_options or MAX_OPTIONS
        sizes = [
            ("The state", state_length, "tokens", state_limit),
            ("The case", len(rows), "questions", most_questions),
        ]
        for name, row in rows.items():
            sizes.append((f"The question `{name}`", len(case.questions[name].keys), "options", most_options))
            sizes.append((f"The row of `{name}`", sum(len(piece.ids) for piece in row.pieces), "tokens", limit))
        for subject, count, unit, most in sizes:
            if count > most:
                size = f"{subject} has {count:,} {unit}, and the limit is {most:,}"
                reason = f"{size}, so Kev refuses the whole case. Shorten it."
                return {name: row.refused(reason) for name, row in rows.items()}
        return rows

    def _branch(self, question: Question) -> Iterator[Piece]:
        single = self.tokenizer.single
        yield single("special", self._question)
        yield self._piece("question", self._text(question.instructions))
        for n, option in enumerate(question.options):
            name = NOUL_NAMES[option.key] if question.type == "noul" else option.key
            text = self._text(option.description)
            if question.type == "noul" or (question.type == "choice" and not question.text_only):
                text = name if option.description in (None, "") else f"{name}: {text}"
            yield single("special", self._open, n)
            yield self._piece("option", text, n)
            yield single("marker", self._close, n)
        yield single("decide", self._decide)

    def _text(self, value: Json) -> str:
        return indented(value, keep_space=self._settings.variant == UPSTREAM)

    def _piece(self, role: Role, text: str, option: int | None = None) -> Piece:
        return self.tokenizer.piece(role, _escaped(text), option)


def _escaped(text: str) -> str:
    """Kev rewrites `<|name|>` in a user's text, so that it cannot become a delimiter token."""
    return _DELIMITER_TEXT.sub(r"<¦\1¦>", text)


def delimiter_ids(tokenizer: Tokenizer) -> list[int]:
    for names in (QWEN, LLAMA):
        ids = [id for id in map(tokenizer.known, names) if id is not None]
        if len(set(ids)) == len(names):
            return ids
    lack = f"The tokenizer {tokenizer.name} lacks the kev layout's five delimiters as distinct single tokens"
    raise KevuiError(f"{lack}: Qwen's {', '.join(QWEN)}, or Llama's {LLAMA[0]} to 4. Use a Qwen or Llama tokenizer.")


def joined(rows: Sequence[Encoding]) -> Encoding:
    """A case's rows as the one sequence that the trainer reads: the state once, then each branch."""
    shared = [piece for piece in rows[0].pieces if not piece.segment]
    start = sum(len(piece.ids) for piece in shared)
    return replace(
        rows[0],
        pieces=(*shared, *(piece for row in rows for piece in row.pieces if piece.segment)),
        position_ids=(*range(start), *(position for row in rows for position in row.positions[start:])),
    )


def pack(rows: Sequence[Encoding]) -> dict[str, Json]:
    """A case under the trainer's field names. `opt` is each token's option: -2 at `<decide>`, and -1 for no option."""
    tokens = list(joined(rows).tokens())
    markers = [(at, token.piece.segment) for at, token in enumerate(tokens) if token.piece.role == "marker"]
    return {
        "ids": [token.id for token in tokens],
        "seg": [token.piece.segment for token in tokens],
        "pos": [token.position for token in tokens],
        "opt": [-2 if t.piece.role == "decide" else -1 if t.piece.option is None else t.piece.option for t in tokens],
        "n_state": sum(token.piece.segment == 0 for token in tokens),
        "decide_idx": [at for at, token in enumerate(tokens) if token.piece.role == "decide"],
        "opt_idx": [[at for at, its in markers if its == segment] for segment in range(1, len(rows) + 1)],
    }


def _positions_apart(row: Encoding) -> tuple[int, ...]:
    """All options start at the same position, so that their order cannot matter. `<decide>` follows the longest."""
    start = sum(len(piece.ids) for piece in row.pieces[:-1] if piece.option is None)
    lengths = Counter(piece.option for piece in row.pieces if piece.option is not None for _ in piece.ids)
    spans = (position for length in lengths.values() for position in range(start, start + length))
    return (*range(start), *spans, start + max(lengths.values()))
