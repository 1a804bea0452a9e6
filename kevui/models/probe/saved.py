"""A probe that a run has saved. It needs no dataset, and its files hold only JSON and plain arrays."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kevui.decision import Case, Distribution, Json, Question
from kevui.errors import KevuiError
from kevui.formats.text import indented, script
from kevui.layouts.base import Settings
from kevui.models.base import Decision, ModelInfo, Prediction
from kevui.models.checkpoints.checkpoint import explained
from kevui.models.probe import CONFIG, texts
from kevui.models.probe.atlas import Atlas
from kevui.models.probe.classifier import Classifier
from kevui.models.probe.encoder import Encoder
from kevui.models.probe.space import Points, Space
from kevui.process.progress import Progress
from kevui.storage.hub import downloading

VERSION = 1
_ARRAYS, _QUESTIONS = "probe.npz", "questions.json"
_PARTS = [its.name for its in fields(Classifier)]


class Fitted(NamedTuple):
    question: Question
    is_worded_alike: bool
    """Whether all of its decisions had the same instructions. If not, those are read with the state."""
    classifier: Classifier

    def answers(self, asked: Question) -> bool:
        """A choice's named options may be in another order, or described anew. A noul is nothing but its wording."""
        own = self.question
        if (own.id, own.type) != (asked.id, asked.type):
            return False
        if own.type == "choice" and not (own.text_only or asked.text_only):
            return set(own.keys) == set(asked.keys)
        is_reworded = own.type == "noul" and self.is_worded_alike and own.instructions != asked.instructions
        return own.criteria == asked.criteria and not is_reworded


def write(folder: Path, atlas: Atlas, tasks: Sequence[Fitted]) -> None:
    space = atlas.space
    arrays = {"support": space.support, "settled": space.settled, "centres": np.array(space.centres)}
    arrays |= {f"{n}.{part}": getattr(its.classifier, part) for n, its in enumerate(tasks) for part in _PARTS}
    asked = [
        {name: getattr(its.question, name) for name in ("id", "type", "instructions", "criteria", "text_only")}
        | {"is_worded_alike": its.is_worded_alike}
        for its in tasks
    ]
    folder.mkdir()
    np.savez(folder / _ARRAYS, allow_pickle=False, **arrays)
    typed = {its.question.id: its.question.typed() for its in reversed(tasks)}
    (folder / _QUESTIONS).write_text(json.dumps(dict(reversed(typed.items())), indent=2))
    config = {"version": VERSION, "encoder": atlas.encoder.pinned, "questions": asked}
    (folder / CONFIG).write_text(json.dumps(config, indent=2))


class SavedProbe:
    settings = None

    def __init__(self, name: str) -> None:
        self.repo = downloading.open_repo(name)

    def load(
        self, chosen: Settings | None = None, exact: bool = False, progress: Progress | None = None
    ) -> "SavedProbe":
        name, self._folder = self.repo.name, self.repo.fetch([CONFIG, _ARRAYS])
        with explained(name):
            config = json.loads((self._folder / CONFIG).read_bytes())
            if config["version"] > VERSION:
                raise KevuiError(f"A newer kevui saved {name} (probe format {config['version']}). Upgrade kevui.")
            with np.load(self._folder / _ARRAYS, allow_pickle=False) as arrays:
                space = Space(arrays["support"], arrays["settled"], Points(*arrays["centres"]))
                self._tasks = [_fitted(n, its, arrays) for n, its in enumerate(config["questions"])]
            self._atlas = Atlas(Encoder(config["encoder"], progress), space)
        self._places = {texts.task_of(its.question): n for n, its in enumerate(self._tasks)}
        # The lasting cache does not go by a question's id, as these answers do. The embeddings are cached anyway.
        self.info = ModelInfo(name, None, "cpu", at_once=64)
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        found, rows = dict[int, Prediction](), defaultdict[int, list[int]](list)
        for n, (case, name) in enumerate(decisions):
            if (place := self._place_of(case.questions[name])) is None:
                remedy = f"Train on it, or ask those in {self._folder / _QUESTIONS}."
                found[n] = Prediction(case.id, name, error=f"This probe has not learnt the question. {remedy}")
            else:
                rows[place].append(n)
        for place, some in rows.items():
            task, asked = self._tasks[place], [decisions[n] for n in some]
            answers = task.classifier.probabilities(self._atlas.points(list(_read(task, asked)), keep=False))
            for n, (case, name), answer in zip(some, asked, answers.tolist(), strict=True):
                by_key = dict(zip(task.question.keys, answer, strict=True))
                found[n] = Prediction(case.id, name, Distribution({k: by_key[k] for k in case.questions[name].keys}))
        return [found[n] for n in range(len(decisions))]

    def answer(self, state: Json) -> dict[str, Distribution]:
        """Its answer to each question that it has learnt."""
        case = Case("", state, {its.question.id: its.question for its in self._tasks})
        answers = self.predict([Decision(case, name) for name in case.questions])
        return {its.question: its.probabilities for its in answers if its.probabilities}

    def _place_of(self, asked: Question) -> int | None:
        own = self._places.get(texts.task_of(asked))
        return next(
            (n for n in (range(len(self._tasks)) if own is None else [own]) if self._tasks[n].answers(asked)), None
        )


def _fitted(n: int, asked: dict[str, Json], arrays: Json) -> Fitted:
    is_worded_alike = asked.pop("is_worded_alike")
    parts: list[Json] = [its if its.ndim else its.item() for its in (arrays[f"{n}.{part}"] for part in _PARTS)]
    return Fitted(Question(**asked), is_worded_alike, Classifier(*parts))


def _read(task: Fitted, decisions: Iterable[Decision]) -> Iterable[str]:
    for case, name in decisions:
        instructions = None if task.is_worded_alike else indented(case.questions[name].instructions)
        yield texts.of_decision(script(case.state), instructions)
