"""A run that is stopped, killed, or short of disk or memory says so, and leaves no checkpoint."""

import errno
import os
import resource
import signal
import subprocess

import pytest

import kevui
from kevui import KevuiError, RunEnded
from kevui.storage.runs import Runs
from kevui.workspace.feedback import Feedback
from tests.support import faults, forking
from tests.support.processes import run_forked
from tests.support.training import learnable, probe_run, tiny_encoder
from tests.support.waiting import eventually


@pytest.fixture
def data(tmp_path):
    return learnable(tmp_path / "data")


def ended(data):
    (run,) = kevui.open(data).runs()
    assert run["checkpoint"] is None and not Runs(data).at(run["run"]).checkpoint.exists()
    assert Runs(data).latest() is None
    return run


def under_way(data):
    eventually(lambda: (run := Runs(data).running()) and len(Runs(data).at(run.id).losses()) > 8)


def test_a_detached_run_outlives_its_caller_and_can_be_stopped(data, cli, forked_workers):
    with pytest.raises(KevuiError, match="Only 1 of the decisions"):
        kevui.open(data, where="id:train-1").train("probe", detach=True)
    tiny = tiny_encoder(data.parent / "tiny")
    (started,) = run_forked("train", data, "--model", tiny, "--epochs", 10_000, "--detach").lines
    try:
        under_way(data)
        (run,) = cli("runs", data).lines
        assert run["run"] == started["run"] and run["step"] > 8 and run["seconds_left"] > 0
        assert "Another run is training" in cli("train", data, "--model", "probe").err
        assert "Stop it first" in cli("runs", data, "--delete", run["run"]).err
    finally:
        cli("runs", data, "--stop", started["run"])
    eventually(lambda: not Runs(data).running())
    assert ended(data)["status"] == "stopped" and not Runs(data).at(run["run"]).scratch.exists()


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, "killed"), (signal.SIGINT, "stopped")])
def test_a_signal(data, tmp_path, sent, status):
    command = [*forking.kevui(), "train", data, "--model", tiny_encoder(tmp_path / "tiny"), "--epochs", "10000"]
    with subprocess.Popen(command) as process:
        try:
            under_way(data)
        finally:
            process.send_signal(sent)
    eventually(lambda: not Runs(data).running())
    run = ended(data)
    assert process.returncode and run["status"] == status
    assert probe_run(data)["status"] == "done" and not Runs(data).at(run["run"]).scratch.exists()
    assert [its["status"] for its in kevui.open(data).runs()] == [status, "done"]


def train_until(data, trouble):
    """`trouble` comes at the third step."""

    class Troubled(Feedback):
        def progress(self, activity):
            return lambda done, total: activity == "training" and done == 3 and trouble()

    with pytest.raises(RunEnded):
        kevui.Workspace(data, feedback=Troubled()).train(tiny_encoder(data.parent / "tiny"))
    return ended(data)


def test_no_room_for_the_weights(data):
    """They are written by a library that only the system's own limit can stop."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        run = train_until(data, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, usual[1])))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert run["status"] == "failed" and "The disk is full" in run["reason"]


def test_no_memory(data):
    import torch

    run = train_until(data, lambda: torch.empty(2**60, dtype=torch.uint8))
    assert run["status"] == "failed" and "out of memory" in run["reason"]


def test_a_disk_that_fills_at_any_step_and_stays_full_until_something_is_removed(data):
    probe_run(data)
    runs, steps, statuses = Runs(data), [], set()
    with faults.intercepted(runs.folder, steps.append):
        kept = probe_run(data)["run"]
    for at in (n for n, call in enumerate(steps) if call.name in ("mkdir", "replace")):
        calls = []

        def fill(call, at=at, calls=calls):
            calls.append(call)
            is_full = len(calls) > at and (len(calls) == at + 1 or any(runs.folder.glob("*/unfinished/reserve")))
            if is_full and call.name in faults.TAKES_SPACE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with faults.intercepted(runs.folder, fill):
            try:
                kept = probe_run(data)["run"]  # To make a folder that is there already cannot fail.
            except KevuiError as error:
                assert "disk is full" in str(error) or "No space left" in str(error)
        assert runs.latest().id == kept
        for run in runs.all():
            statuses.add(run.status)
            assert runs.at(run.id).checkpoint.exists() == (run.status == "done")
    assert statuses == {"done", "failed"}
