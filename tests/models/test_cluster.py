"""A local Ray cluster, in a network namespace that has loopback only."""

import shutil
import subprocess
import sys

import pytest

from tests.support import checkpoints, processes
from tests.support.rows import DEMO, ROOT

LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 0x41))  # SIOCSIFFLAGS: up and running.
os.execv(sys.executable, [sys.executable, "-m", "kevui", *sys.argv[1:]])
"""
ISOLATED = ["unshare", "--net", "--map-root-user", sys.executable, "-c", LOOPBACK_UP]

pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*ISOLATED[:3], "true"], capture_output=True).returncode != 0,
    reason="a network namespace cannot be made here",
)


@pytest.fixture(autouse=True)
def _usual_priority(monkeypatch):
    """Ray's workers have a niceness of 15, and would hardly run beside other tests."""
    monkeypatch.setenv("RAY_worker_niceness", "0")


def test_ray_gives_the_plain_paths_answers(small_laya, cli):
    options = ["predict", DEMO, "--model", small_laya, "--no-cache"]
    on_ray, plain = processes.run(*options, "--ray", command=ISOLATED), cli(*options)
    assert on_ray.code == 0, on_ray.err
    assert on_ray.lines == [
        line | {"probabilities": pytest.approx(line["probabilities"], abs=1e-5)} for line in plain.lines
    ]


def test_a_killed_worker_loses_nothing(tmp_path):
    checkpoints.tokenizer(checkpoints.BERT).save_pretrained(tmp_path)
    options = ["predict", DEMO, "--model", "python:tests.support.own_model:dying"]
    where = {"env": {"KEVUI_TEST_FOLDER": str(tmp_path)}, "cwd": ROOT}
    on_ray = processes.run(*options, "--ray", "local", command=ISOLATED, **where)
    assert on_ray.code == 0 and (tmp_path / "died").exists(), on_ray.err
    assert on_ray.lines == processes.run_forked(*options, **where).lines and len(on_ray.lines) == 222
