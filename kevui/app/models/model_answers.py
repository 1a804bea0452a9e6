"""What a live model has predicted: the latest in memory, and the rest in its cache on disk."""

import time
from collections import OrderedDict
from collections.abc import Callable

from kevui.app.models import loaded_model
from kevui.models.base import Decision, Prediction
from kevui.models.cache import RunCache
from kevui.process.worker import Worker

Keyed = dict[str, Decision]
"""By `answer_key`."""

_IN_MEMORY = 20_000


class Answers:
    def __init__(self, on_timed: Callable[[float], None]) -> None:
        """`on_timed` is told how many seconds a decision took."""
        self.latest: OrderedDict[str, Prediction] = OrderedDict()
        self.cache: RunCache | None = None
        self.at_once = 1
        """How many decisions to give the model in one call."""
        self._on_timed = on_timed

    def known(self, decisions: Keyed) -> dict[str, Prediction]:
        known = {key: self.latest.get(key) for key in decisions}
        if self.cache and (rest := [key for key, answer in known.items() if answer is None]):
            known |= zip(rest, self.cache.get_all([decisions[key] for key in rest]), strict=True)
        return {key: answer for key, answer in known.items() if answer}

    def work_out(self, worker: Worker, decisions: Keyed) -> bool:
        """Put the answer to each in `latest`. Returns whether all were known already."""
        answers = self.known(decisions)
        if missing := {key: decision for key, decision in decisions.items() if key not in answers}:
            started = time.perf_counter()
            answers |= zip(missing, worker.call(loaded_model.predict, list(missing.values())), strict=True)
            self._on_timed((time.perf_counter() - started) / len(missing))
        self.keep(answers, missing)
        return not missing

    def keep(self, answers: dict[str, Prediction], uncached: Keyed) -> None:
        for key, answer in answers.items():
            if self.cache and key in uncached:
                self.cache.put(uncached[key], answer)
            self.latest[key] = answer
            self.latest.move_to_end(key)
        while len(self.latest) > _IN_MEMORY:
            self.latest.popitem(last=False)
