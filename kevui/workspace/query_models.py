"""The models that answer a query's `model.…` terms outside the app."""

import shutil
import tempfile
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kevui import models
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, Prediction
from kevui.models.cache import CacheSpec, RunCache
from kevui.models.probe import is_named
from kevui.workspace.audit import probe_examples
from kevui.workspace.dataset import Dataset
from kevui.workspace.feedback import Feedback
from kevui.workspace.query import fields
from kevui.workspace.query.syntax import Term, runs_in


def load(
    dataset: Dataset, feedback: Feedback, name: str | None, exact: bool = False, chosen: Settings | None = None
) -> Model:
    examples = partial(probe_examples.examples, dataset)
    told = feedback.model_found, feedback.progress("downloading")
    model = models.load(name, *told, exact=exact, chosen=chosen, examples=examples, runs=dataset.runs)
    place = f"{model.info.device} {model.info.precision}".strip()
    feedback.tell(f"Predicting with {model.info.name} ({place}).")
    return model


class QueryModels:
    """Each is loaded once and asked each decision once, for the query and for the command that follows it."""

    def __init__(
        self, names: Sequence[str] = (), *, exact: bool = False, chosen: Settings | None = None, cache: bool = True
    ) -> None:
        self.names = [name for name in names if name != models.NONE]
        self._is_given, self._exact, self._chosen, self._cache = bool(names), exact, chosen, cache
        self._loaded: dict[str, Model] = {}
        self._data: Hashable = None

    @property
    def probe(self) -> str | None:
        """The first that is a probe. Its encoder also serves a search by meaning."""
        return next(filter(is_named, self.names), None)

    def check(self, terms: Sequence[Term]) -> None:
        if runs_in(terms):
            return
        for its in terms:
            needed = fields.models_needed(its)
            if needed == 2 and len(self.names) < 2:
                raise its.mistake("asks about a second model. Give --model twice, or in Python a list as `model`.")
            if needed == 1 and not (self.names or (self._is_given and fields.is_about_suspicion(its))):
                raise its.mistake("asks about a model's predictions. Give --model, or in Python `model`.")

    def loaded(self, dataset: Dataset, feedback: Feedback) -> list[Model]:
        """A correction leaves them as they are. Otherwise labelling what a query finds would change what it finds."""
        if (data := (dataset, dataset.version())) != self._data:
            self._data, self._loaded = data, {}
        for name in (name for name in self.names if name not in self._loaded):
            self._loaded[name] = _Remembering(load(dataset, feedback, name, self._exact, self._chosen), self._cache)
        return [self._loaded[name] for name in self.names]

    def at_hand(self, name: str | None) -> Model | None:
        """The model, if the query has needed it."""
        return self._loaded.get(name or "")


class _Remembering:
    """What may not go into the lasting cache, such as a server's answers, is kept in a file for as long as this is."""

    def __init__(self, model: Model, may_last: bool) -> None:
        self.info, self._model = model.info, model
        scratch = Path(tempfile.mkdtemp(prefix="kevui-answers-"))
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        info = model.info if may_last else replace(model.info, identity=None)
        self._cache = RunCache(CacheSpec(info, scratch / "answers.sqlite"))

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        known = self._cache.get_all(decisions)
        missing = [decision for decision, answer in zip(decisions, known, strict=True) if answer is None]
        fresh = self._model.predict(missing) if missing else []
        for decision, answer in zip(missing, fresh, strict=True):
            self._cache.put(decision, answer)
        remaining = iter(fresh)
        return [answer or next(remaining) for answer in known]
