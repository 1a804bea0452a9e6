import os
import subprocess
import sys
from pathlib import Path

import pytest

from kevui.errors import KevuiError
from kevui.process import priority
from kevui.process.worker import Worker, WorkerDied
from tests.support import chores
from tests.support.rows import ROOT

# As on Windows: the child cannot lower its priority, and its parent's id stays the same when the parent dies.
WINDOWS = """
import os, types
from kevui.process import priority
del os.nice
os.getppid, priority.sys = lambda: 1, types.SimpleNamespace(platform="win32")
"""
SCRIPT = """
import os, signal
from kevui.process.worker import Worker
print("begun")
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
worker = Worker(niceness=0)
first = worker.call(os.getpid)
os.killpg(0, signal.SIGINT)
print(worker.call(os.getpid) == first)
"""
APP = """
from kevui.process.worker import Worker
from tests.support.chores import linger
Worker(niceness=0).call(linger, lambda event: print(event, flush=True))
"""


def test_a_worker_outlasts_printing_errors_and_its_own_death_until_it_is_stopped(tmp_path):
    worker = Worker(niceness=0)
    try:
        first = worker.call(os.getpid)
        assert worker.call(os.write, 1, b"not a reply") == 11
        with pytest.raises(KevuiError, match=r"^ValueError: invalid literal") as failed:
            worker.call(int, "one")
        assert failed.value.__cause__ is None
        with pytest.raises(KevuiError) as failed:
            worker.call(os.stat, tmp_path / "gone")
        assert isinstance(failed.value.__cause__, FileNotFoundError)
        assert worker.call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerDied, match="ended with status 7"):
            worker.call(os._exit, 7)
        with pytest.raises(WorkerDied, match="lack of memory"):
            worker.call(bytearray, 2**62)
    finally:
        worker.stop()
    with pytest.raises(WorkerDied, match="stopping"):
        worker.call(os.getpid)


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_the_callers_script_runs_once_and_alone_hears_ctrl_c(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command, env = [sys.executable, tmp_path / "script.py"], os.environ | {"PYTHONPATH": str(ROOT)}
    ran = subprocess.run(command, env=env, capture_output=True, text=True, start_new_session=True, timeout=60)
    assert (ran.stdout, ran.stderr) == ("begun\ninterrupted\nTrue\n", "")


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="this system has no priority for sessions")
def test_a_worker_gives_way_except_while_other_programs_starve_it_and_no_keys_come(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    core, worker = min(os.sched_getaffinity(0)), Worker(niceness=15)
    busy = f"import os\nos.sched_setaffinity(0, [{core}])\nwhile True: pass"
    others = []
    monkeypatch.setitem(priority._ran, 0, 60.0)  # As if another worker had the processor.
    try:
        assert worker.call(chores.spin_until, core, 15) == min(os.nice(0) + priority.MILD, 19)
        others += (subprocess.Popen([sys.executable, "-c", busy], start_new_session=True) for _ in range(2))
        assert worker.call(chores.nicenesses, 1.5) == {15}
        priority._ran[0] = 0
        assert worker.call(chores.spin_until, core, 0) is not None
        monkeypatch.setattr(priority, "_held_until", 0.0)  # To be put back afterwards.
        monkeypatch.setattr(priority, "_HELD_BACK", 600)
        priority.hold_back()
        worker.call(chores.spin_until, core, 15)
        assert worker.call(chores.nicenesses, 1) == {15}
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
