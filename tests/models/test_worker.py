import os

import pytest

from kevui.models.worker import Worker
from tests.support.own_model import niceness
from tests.support.rows import ROOT


@pytest.mark.parametrize(("full_priority", "step"), [("", 5), ("1", 0)])
def test_a_worker_gives_way_unless_it_is_told_not_to(monkeypatch, full_priority, step):
    monkeypatch.setenv("KEVUI_FULL_PRIORITY", full_priority)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    worker = Worker(niceness=5)
    try:
        assert worker.call(print, niceness) == min(os.nice(0) + step, 19)
    finally:
        worker.stop()
