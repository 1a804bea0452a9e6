"""Encodings as plain values for the screen, made in a worker that holds the tokenizers."""

import contextlib
import threading
from collections.abc import Sequence
from functools import lru_cache

from kevui.analysis.tokens import TokenCheck
from kevui.decision import Case, Json
from kevui.layouts import Encoder, kev
from kevui.layouts import tokenizer as tokenizers
from kevui.layouts.base import Settings
from kevui.layouts.encoding import Encoding, Piece
from kevui.layouts.tokenizer import Tokenizer
from kevui.models.worker import Emit, Worker, WorkerDied
from kevui.storage.hub import Unavailable

CUT_SHOWN = 2000
"""Of the tokens that are cut from a piece, how many are sent: those nearest to what is kept."""
REFUSED_SHOWN = 8192
_NICENESS = 5


class TokenViewer:
    def __init__(self) -> None:
        self._worker = Worker(_NICENESS)
        self._is_stopped = False
        self._lock = threading.Lock()
        threading.Thread(target=self._warm_up, daemon=True, name="tokens").start()

    def views(self, settings: Settings, case: Case, questions: Sequence[str]) -> list[dict[str, Json]]:
        with self._lock:
            try:
                return self._worker.call(lambda _: None, _views, settings, case, questions)
            except WorkerDied:
                if not self._is_stopped:
                    self._worker = Worker(_NICENESS)
                raise

    def stop(self) -> None:
        self._is_stopped = True
        self._worker.stop()

    def _warm_up(self) -> None:
        with contextlib.suppress(WorkerDied):
            self._worker.call(lambda _: None, _import_libraries)


def _import_libraries(_: Emit) -> None:
    tokenizers.import_transformers().AutoTokenizer  # noqa: B018  The attribute is what imports it.


@lru_cache(maxsize=4)
def _tokenizer(name: str) -> Tokenizer:
    """Without Kev's own tokenizer, the screen can still show how its layout is built."""
    try:
        return tokenizers.load(name)
    except Unavailable as error:
        if name != kev.KevLayout.defaults.tokenizer:
            raise
        notice = "These are a stand-in's tokens, not Kev's: GPT-2's, with Kev's delimiters added."
        notice += f" {name} cannot be downloaded: {error.cause}."
        return tokenizers.load("openai-community/gpt2").extended(kev.QWEN, notice)


@lru_cache(maxsize=8)
def _tools(settings: Settings) -> tuple[Encoder, TokenCheck]:
    encoder = Encoder(settings, _tokenizer(settings.tokenizer or ""))
    return encoder, TokenCheck(encoder)


def _views(_: Emit, settings: Settings, case: Case, questions: Sequence[str]) -> list[dict[str, Json]]:
    encoder, check = _tools(settings)
    views = []
    for question in questions:
        encoding = encoder.encode(case, question)
        findings = [[finding.code, finding.message] for finding in check.findings(case, question, encoding)]
        notices = [["notice", notice] for notice in encoder.notices]
        views.append(_view(encoder.tokenizer, encoding) | {"question": question, "findings": findings + notices})
    return views


def _view(tokenizer: Tokenizer, encoding: Encoding) -> dict[str, Json]:
    return {
        "pieces": [_piece(tokenizer, piece, bool(encoding.refusal)) for piece in encoding.pieces],
        "length": len(encoding.ids),
        "limit": encoding.limit,
        "refusal": encoding.refusal,
        "digest": encoding.digest,
        "positions": [] if encoding.refusal else list(encoding.position_ids),
        "attention": encoding.attention,
        "optionsApart": encoding.options_apart,
    }


def _piece(tokenizer: Tokenizer, piece: Piece, is_refused: bool) -> dict[str, Json]:
    first, last = max(piece.kept.start - CUT_SHOWN, 0), min(piece.kept.stop + CUT_SHOWN, len(piece.ids))
    last = min(last, first + REFUSED_SHOWN) if is_refused else last
    shown = zip(piece.ids[first:last], piece.offsets[first:last], strict=True)
    return {
        "role": piece.role,
        "option": piece.option,
        "segment": piece.segment,
        "total": len(piece.ids),
        "kept": [piece.kept.start, piece.kept.stop],
        "first": first,
        "tokens": [
            [id, tokenizer.text_of(id), tokenizer.vocabulary_entry(id), piece.text[a:b][:200]] for id, (a, b) in shown
        ],
    }
