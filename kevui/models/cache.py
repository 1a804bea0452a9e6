"""Predictions kept across restarts. The cache is disposable: any fault in it costs only time."""

import contextlib
import json
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kevui.decision import Case, Distribution, digest
from kevui.errors import KevuiError
from kevui.formats.values import parse
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.storage.folders import cache_folder

_VERSION = 2
"""Raise this when a change to kevui changes what a model answers, or how it is kept."""
_AT_ONCE = 500


def input_key(case: Case, question: str) -> str:
    """A hash of all that a model may read of a decision, which excludes the case's id and its gold."""
    return case.state_digest + case.questions[question].digest


def answer_key(decision: Decision) -> str:
    """Like `input_key`, with the case's id, because recorded predictions can differ by id for the same input."""
    return digest(decision.case.id, input_key(*decision))


class Store:
    """Values by key, in SQLite. With no path it holds nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def get_all(self, keys: Sequence[str]) -> list[Any]:
        found: dict[str, Any] = {}
        for some in (keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE)):
            placeholders = ",".join("?" for _ in some)
            found.update(self._execute(f"SELECT key, value FROM kept WHERE key IN ({placeholders})", *some))
        return list(map(found.get, keys))

    def put(self, key: str, value: Any) -> None:
        self._execute("REPLACE INTO kept VALUES (?, ?)", key, value)

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        if self._path is None:
            return []
        with self._lock:
            try:
                self._connection = self._connection or _connect(self._path)
                return self._connection.execute(statement, values).fetchall()
            except (sqlite3.OperationalError, OSError):  # Busy, full or read-only.
                return []
            except sqlite3.DatabaseError:  # Damaged, so start again.
                self._connection = None
                with contextlib.suppress(OSError):
                    for file in self._path.parent.glob(f"{self._path.name}*"):
                        file.unlink()
                return []


class PredictionCache:
    """One model's answers. It holds nothing if `info.identity` is None, since they could be out of date."""

    def __init__(self, info: ModelInfo) -> None:
        name = f"{digest(_VERSION, info.identity, info.precision)}.sqlite"
        self._store = Store(cache_folder() / "predictions" / name if info.identity else None)

    def get_all(self, decisions: Sequence[Decision]) -> list[Prediction | None]:
        return list(map(_decoded, decisions, self._store.get_all([input_key(*decision) for decision in decisions])))

    def put(self, case: Case, prediction: Prediction) -> None:
        if prediction.probabilities:
            self._store.put(input_key(case, prediction.question), _encoded(prediction))


class CacheSpec(NamedTuple):
    info: ModelInfo
    scratch: Path


class RunCache:
    """All that one run of a model has answered, for other processes to read.

    Refusals, and the answers of a model with no identity, may be wrong for a later run, so they go to a scratch file.
    """

    def __init__(self, spec: CacheSpec) -> None:
        self._lasting, self._scratch = PredictionCache(spec.info), Store(spec.scratch)
        self._has_identity = bool(spec.info.identity)

    def get_all(self, decisions: Sequence[Decision]) -> list[Prediction | None]:
        known = self._lasting.get_all(decisions) if self._has_identity else [None] * len(decisions)
        missing = [decision for decision, answer in zip(decisions, known, strict=True) if answer is None]
        rest = map(_decoded, missing, self._scratch.get_all(list(map(answer_key, missing))))
        return [answer or next(rest) for answer in known]

    def put(self, decision: Decision, prediction: Prediction) -> None:
        if self._has_identity and prediction.probabilities:
            self._lasting.put(decision.case, prediction)
        else:
            self._scratch.put(answer_key(decision), _encoded(prediction))


class CachedModel:
    def __init__(self, model: Model) -> None:
        self.info, self._model, self.cache = model.info, model, PredictionCache(model.info)

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        known = self.cache.get_all(decisions)
        missing = [decision for decision, answer in zip(decisions, known, strict=True) if answer is None]
        fresh = self._model.predict(missing) if missing else []
        for decision, answer in zip(missing, fresh, strict=True):
            self.cache.put(decision.case, answer)
        remaining = iter(fresh)
        return [answer or next(remaining) for answer in known]


def _connect(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value) WITHOUT ROWID")
    return connection


def _encoded(prediction: Prediction) -> str:
    """As JSON: `[weights, error, fed, *weights before corrections]`."""
    before = list((prediction.before or {}).values())
    return json.dumps([list((prediction.probabilities or {}).values()), prediction.error, prediction.fed, *before])


def _decoded(decision: Decision, text: str | None) -> Prediction | None:
    if text is None:
        return None
    case, question = decision
    try:
        weights, error, fed, *before = parse(text, "A cached prediction")
        keys = case.questions[question].keys
        keyed = None if error else Distribution(dict(zip(keys, weights, strict=True)))
        earlier = Distribution(dict(zip(keys, before, strict=True))) if before else None
    except (ValueError, TypeError, KevuiError):
        return None
    return Prediction(case.id, question, keyed, error, fed, before=earlier)
