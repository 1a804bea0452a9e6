import os
import subprocess
import sys
from pathlib import Path

import pytest

from kevui.process import priority
from kevui.process.worker import Worker
from tests.support import chores
from tests.support.rows import ROOT

# As on Windows: the child cannot lower its priority, and its parent's id stays the same when the parent dies.
WINDOWS = """
import os, types
from kevui.storage import priority
del os.nice
os.getppid, priority.sys = lambda: 1, types.SimpleNamespace(platform="win32")
"""
APP = """
from kevui.models.worker import Worker
from tests.support.chores import linger
Worker(niceness=0).call(lambda event: print(event, flush=True), linger)
"""


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="this system has no priority for sessions")
def test_a_worker_gives_way_except_while_other_programs_starve_it_and_no_keys_come(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    core, worker = min(os.sched_getaffinity(0)), Worker(niceness=15)
    busy = f"import os\nos.sched_setaffinity(0, [{core}])\nwhile True: pass"
    others = []
    try:
        assert worker.call(print, chores.spin_until, core, 15) == min(os.nice(0) + priority.MILD, 19)
        others += (subprocess.Popen([sys.executable, "-c", busy], start_new_session=True) for _ in range(2))
        assert worker.call(print, chores.spin_until, core, 0) is not None
        monkeypatch.setattr(priority, "_held_until", 0.0)  # To be put back afterwards.
        monkeypatch.setattr(priority, "_HELD_BACK", 600)
        priority.hold_back()
        worker.call(print, chores.spin_until, core, 15)
        assert worker.call(print, chores.nicenesses, 1) == {15}
    finally:
        worker.stop()
        for other in others:
            other.kill()
            other.wait()


def test_a_busy_worker_ends_when_its_app_is_killed_without_calls_that_windows_lacks(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WINDOWS)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(tmp_path)])}
    app = subprocess.Popen([sys.executable, "-c", APP], env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert app.stdout.readline().strip() == b"started"
    app.kill()
    assert app.communicate(timeout=30) == (b"", b"")  # The worker holds standard error open for as long as it lives.
