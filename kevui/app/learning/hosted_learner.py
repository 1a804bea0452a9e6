"""A learner in the worker, with what is remembered between the pages' questions to it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import tee
from weakref import WeakValueDictionary

from kevui.app.learning.advice import Hint, Members, Next, Ranking, Scope
from kevui.models.base import Decision
from kevui.models.cache import answer_key
from kevui.models.probe.encoder import Encoder
from kevui.process.progress import Progress
from kevui.storage.journal.entry import Address
from kevui.workspace.dataset import Dataset
from kevui.workspace.learning import order
from kevui.workspace.learning.corpus import Task
from kevui.workspace.learning.curve import Curves
from kevui.workspace.learning.learner import Learner
from kevui.workspace.query.runs import Named

_SCOPES = 16
_MOST_HINTS = 400
_encoders: WeakValueDictionary[str, Encoder] = WeakValueDictionary()


@dataclass
class _Ordered:
    """The order of one scope. A team's pages share it, so that one refit serves them all."""

    tasks: dict[str, Task]
    among: order.Chosen
    as_of: Hashable = None
    picks: Iterable[order.Pick] = ()
    """Worked out only as far as it is read. Each reader takes a copy."""
    left: int = 0


class HostedLearner(Learner):
    def __init__(self, dataset: Dataset, encoder: str | None, downloading: Progress) -> None:
        super().__init__(dataset, encoder, downloading)
        self.dataset, self.curves = dataset, Curves(self)
        self._orders: dict[Scope, _Ordered] = {}

    @property
    def encoder(self) -> Encoder:
        """The learners of one process share it, since its weights are most of their memory."""
        own = super().encoder
        self._encoder = _encoders.setdefault(own.name, own)
        return self._encoder

    def ranking(self, scope: Scope, members: Members | None, passed: Collection[Address], count: int) -> Ranking | None:
        if (ordered := self._ordered(scope, members)) is None:
            return None
        firsts: dict[Address, order.Pick] = {}
        for pick in copy(ordered.picks):
            if pick.case.address not in passed:
                firsts.setdefault(pick.case.address, pick)
            if len(firsts) == count:
                break
        cases = [Next(address, pick.question, order.reason(self, pick)) for address, pick in firsts.items()]
        return Ranking(cases, ordered.left, self.hints(list(firsts)))

    def hints(self, addresses: Sequence[Address]) -> list[Hint]:
        """For their decisions that have no gold."""
        wanted = [
            (its.address, Decision(its.case, name), question)
            for its in self.dataset.standings(its for its in addresses if its.file in self.dataset.files)
            for name, question in its.case.questions.items()
            if name not in its.case.gold
        ]
        by_task: defaultdict[Task, list[tuple[Address, Decision]]] = defaultdict(list)
        for address, decision, question in wanted[:_MOST_HINTS]:
            if (task := self.corpus.task_of(question)) and address in task.places:
                by_task[task].append((address, decision))
        return [hint for task, its in by_task.items() for hint in self._hints_for(task, its)]

    def _hints_for(self, task: Task, decisions: Sequence[tuple[Address, Decision]]) -> Iterable[Hint]:
        rows = self.probabilities(task, [task.places[address] for address, _ in decisions]).tolist()
        for (address, decision), row in zip(decisions, rows, strict=True):
            by_key = dict(zip(task.question.keys, row, strict=True))
            weights = [by_key[key] for key in decision.case.questions[decision.question].keys]
            yield Hint(address, decision.question, answer_key(decision), weights)

    def _ordered(self, scope: Scope, members: Members | None) -> _Ordered | None:
        tasks, ordered = self.corpus.tasks, self._orders.pop(scope, None)
        if ordered is None or ordered.tasks is not tasks:
            if scope.search and members is None:
                return None
            runs = None if members is None else [Named(addresses, 0, chosen) for addresses, chosen in members]
            ordered = _Ordered(tasks, order.chosen(self.corpus, scope.split, runs))
        self._orders = dict([*self._orders.items(), (scope, ordered)][-_SCOPES:])
        as_of = self.atlas, sum(task.revision for task in tasks.values())
        if ordered.as_of != as_of:
            ordered.as_of, ordered.picks = as_of, tee(order.most_useful(self, ordered.among), 1)[0]
            ordered.left = sum(int((mask & task.is_open()).sum()) for task, mask in ordered.among.items())
        return ordered
