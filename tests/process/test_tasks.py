import time

import pytest

from kevui.errors import KevuiError
from kevui.process.tasks import Call, Scheduler, Task
from kevui.process.worker import WorkerDied
from tests.support import chores
from tests.support.rows import ROOT


class Spelling(Task):
    """Writes down one letter of its key at each step, and fails at a "!"."""

    def __init__(self, word, written, rank=0, is_on_demand=False):
        super().__init__(word)
        self.letters, self.written, self.rank, self.is_on_demand = list(word), written, rank, is_on_demand

    def step(self, worker):
        if self.letters[0] == "!":
            raise KevuiError("No such letter.")
        self.written.append(self.letters.pop(0))
        if not self.letters:
            self.finish(self.key)


@pytest.fixture
def scheduler():
    scheduler = Scheduler(niceness=0, kept=2)
    yield scheduler
    scheduler.stop()


def test_tasks_go_by_rank_take_turns_and_pause(scheduler):
    written = []
    last = scheduler.ask(Spelling("yz", written, rank=1))
    scheduler.ask(Spelling("ace", written))
    scheduler.ask(Spelling("bd", written))
    paused = scheduler.ask(Spelling("PQ", written, is_on_demand=True), pause=True)
    assert scheduler.start().wait(last) == "yz" and "".join(written) == "abcdeyz"
    assert scheduler.ask(Spelling("PQ", written, is_on_demand=True)) is paused
    assert scheduler.wait(paused) == "PQ"


def test_only_the_latest_on_demand_are_kept_and_a_failure_is_told_once(scheduler):
    a, b, c, failing = (Spelling(word, [], is_on_demand=True) for word in "abc!")
    for task in (a, b, a, c):
        scheduler.ask(task)
    assert scheduler.tasks(Spelling) == [a, c]
    assert scheduler.start().wait(b) == "b"
    assert scheduler.ask(failing).over.wait(30)
    again = Spelling("!", [], is_on_demand=True)
    with pytest.raises(KevuiError, match="No such letter"):
        scheduler.ask(again)
    assert scheduler.ask(again) is again


def test_a_call_runs_with_nobody_asking_shows_its_progress_and_is_cancelled_midway(scheduler, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    call, deadline = Call(chores.stall_halfway), time.monotonic() + 60
    scheduler.start().ask(call, pause=True)
    while call.progress != (1, 2):
        assert time.monotonic() < deadline and not call.over.wait(0.01)
    scheduler.stop()
    assert call.over.wait(30)
    with pytest.raises(WorkerDied):
        scheduler.wait(call)
