"""Predictions kept across restarts. The cache is disposable: any fault in it costs only time."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Sequence
from typing import Any

from kevui.decision import Case, Distribution, digest
from kevui.errors import KevuiError
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.storage.folders import cache_folder

_VERSION = 1
"""Raise this when a change to kevui changes what a model answers."""


def input_key(case: Case, question: str) -> str:
    """Everything that a model may read of a decision. Its case id and its gold are no part of that."""
    asked = case.questions[question]
    return digest(case.fingerprint(question), dict(asked.extra), asked.text_only, asked.values)


class PredictionCache:
    """For a model with no identity it holds nothing."""

    def __init__(self, info: ModelInfo) -> None:
        self._path = cache_folder() / "predictions" / f"{digest(_VERSION, info.identity, info.precision)}.sqlite"
        self._is_on = info.identity is not None
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get(self, case: Case, question: str) -> Prediction | None:
        for (text,) in self._execute("SELECT answer FROM predictions WHERE input = ?", input_key(case, question)):
            with contextlib.suppress(ValueError, TypeError, KevuiError):
                weights, fed = json.loads(text)
                keyed = dict(zip(case.questions[question].keys, weights, strict=True))
                return Prediction(case.id, question, Distribution(keyed), fed=fed)
        return None

    def put(self, case: Case, prediction: Prediction) -> None:
        if prediction.probabilities:
            answer = json.dumps([list(prediction.probabilities.values()), prediction.fed])
            self._execute("REPLACE INTO predictions VALUES (?, ?)", input_key(case, prediction.question), answer)

    def _execute(self, statement: str, *values: str) -> list[Any]:
        if not self._is_on:
            return []
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.OperationalError, OSError):  # Busy, full or read-only.
                return []
            except sqlite3.DatabaseError:  # Damaged, so start again.
                self._connection = None
                with contextlib.suppress(OSError):
                    for file in self._path.parent.glob(f"{self._path.name}*"):
                        file.unlink()
                return []

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self._path, timeout=1, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("CREATE TABLE IF NOT EXISTS predictions (input TEXT PRIMARY KEY, answer TEXT) WITHOUT ROWID")
        return connection


class CachedModel:
    def __init__(self, model: Model) -> None:
        self.info, self._model, self.cache = model.info, model, PredictionCache(model.info)

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        known = [self.cache.get(*decision) for decision in decisions]
        missing = [decision for decision, answer in zip(decisions, known, strict=True) if answer is None]
        fresh = self._model.predict(missing) if missing else []
        for decision, answer in zip(missing, fresh, strict=True):
            self.cache.put(decision.case, answer)
        remaining = iter(fresh)
        return [answer or next(remaining) for answer in known]
