"""`<state> state`, then for each question `<q> instructions <opt> option </opt> … <decide>`.

A question sees the state and itself only, so the state with one branch is an ordinary causal row. That row is
the encoding; `pack` joins a case's rows again.
"""

import re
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
        """One question over a limit refuses them all, so the whole case is laid out, and kept for the next."""
        if self._last is None or self._last[0] is not case:
            self._last = case, self._rows(case)
        return self._last[1][question.id]

    def _rows(self, case: Case) -> dict[str, Encoding]:
        settings = self._settings
        limit, state_limit = settings.max_length or 0, settings.state_length or 0
        state = [
            self.tokenizer.single("special", self._state),
            self.tokenizer.piece("state", self.state_text(case.state)),
        ]
        rows = {}
        for segment, (name, question) in enumerate(case.questions.items(), 1):
            branch = (replace(piece, segment=segment) for piece in self._branch(question))
            row = Encoding((*state, *branch), limit, attention="causal", options_apart=bool(settings.options_apart))
            rows[name] = replace(row, position_ids=_positions_apart(row)) if row.options_apart else row
        state_length = len(state[1].ids) + 1
        most_questions, most_options = settings.max_questions or MAX_QUESTIONS, settings.max_options or MAX_OPTIONS
        excesses = [
            ("The state", state_length, "tokens", state_limit),
            ("The case", len(rows), "questions", most_questions),
        ]
        for name, row in rows.items():
            excesses.append((f"The question `{name}`", len(case.questions[name].keys), "options", most_options))
            excesses.append(
                (f"The row of `{name}`", state_length + sum(len(p.ids) for p in row.pieces[2:]), "tokens", limit)
            )
        for subject, count, unit, most in excesses:
            if count > most:
                size = f"{subject} has {count:,} {unit}, and the limit is {most:,}"
                return {
                    n: row.refused(f"{size}, so Kev refuses the whole case. Shorten it.") for n, row in rows.items()
                }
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
            yield from (
                single("special", self._open, n),
                self._piece("option", text, n),
                single("marker", self._close, n),
            )
        yield single("decide", self._decide)

    def _text(self, value: Json) -> str:
        return indented(value, keep_space=self._settings.variant == UPSTREAM)

    def _piece(self, role: Role, text: str, option: int | None = None) -> Piece:
        return self.tokenizer.piece(role, _escaped(text), option)


def _escaped(text: str) -> str:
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
    """`opt` is the option's index in its span, -2 at `<decide>` and else -1."""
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
    """Every option starts at one position, and `<decide>` follows the longest."""
    start = sum(len(piece.ids) for piece in row.pieces[:-1] if piece.option is None)
    lengths: dict[int, int] = {}
    for piece in row.pieces:
        if piece.option is not None:
            lengths[piece.option] = lengths.get(piece.option, 0) + len(piece.ids)
    spans = (position for length in lengths.values() for position in range(start, start + length))
    return (*range(start), *spans, start + max(lengths.values()))
