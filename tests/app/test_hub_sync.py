"""A team's journal on the Hub, by the real client against the stand-in."""

import itertools
import json
import random
import socket
import threading

import pytest

import kevui
from kevui import KevuiError
from kevui.app.hub_sync import INTERVAL, HubSync, SyncStatus
from kevui.app.state import App
from kevui.decision import new_id
from kevui.storage import sources
from kevui.storage.hub import remote_journal
from kevui.ui.endpoints import Site, answer
from kevui.ui.viewer import Viewer
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset
from kevui.workspace.team import directing
from tests.support.hub import Fault
from tests.support.rows import edit, split_row, write
from tests.support.waiting import eventually

REPO = "acme/journal"


class Run:
    """One start of a Space: the splits as they were deployed, and nothing else."""

    def __init__(self, folder, **options):
        self.file = write(folder / "train.jsonl", [split_row(id) for id in "abc"])
        self.dataset, self.data = Dataset(sources.locate(folder)), kevui.open(folder)
        self.sync = HubSync(REPO, self.dataset, **options)

    def add(self, name):
        like = self.data.case("a")
        case = kevui.Case(name, f"New: {name}", like.questions, like.gold, {}, "train")
        new_cases.keep(self.dataset, "ada", case, new_id())

    def top(self, case):
        return self.data.case(case).gold["team"].top

    def view(self):
        return [(case.id, case.gold) for case in self.data.cases()], self.dataset.marks.all(), self.data.history()


@pytest.fixture
def boot(hub, monkeypatch, tmp_path):
    hub.serve_this_process(monkeypatch)
    disks = itertools.count()

    def boot(restore=True, **options):
        run = Run(tmp_path / f"disk-{next(disks)}", **options)
        if restore:
            run.sync.restore()
        return run

    return boot


def commits(hub):
    return sum("/commit/" in request for request in hub.requests)


def test_the_status_is_true_and_a_round_makes_one_commit_at_most(boot, hub):
    run = boot()
    assert hub.head(REPO).settings["private"] and run.sync.status == SyncStatus(True)
    run.data.label("a", "team", "billing"), run.data.label("b", "team", "other")
    assert not run.sync.status.is_current
    run.sync.flush(), run.sync.flush()
    assert run.sync.status.is_current and commits(hub) == 1 and 3600 / INTERVAL < 128 / 2

    hub.fault = Fault("/commit/", None, first=lambda: run.data.label("c", "team", "other"))
    run.data.label("a", "team", "other"), run.sync.flush()
    assert not run.sync.status.is_current, "a correction made during the commit is not in it"


@pytest.mark.parametrize("host", [socket.gethostname(), "another"])
def test_saved_and_pending_work_is_in_force_after_a_restart_on_an_empty_disk(boot, monkeypatch, host):
    first = boot()
    original = first.file.read_bytes()
    first.data.label("a", "team", "billing"), first.add("saved"), first.data.save()
    first.data.label("a", "team", "other"), first.data.label("saved", "team", "other"), first.add("pending")
    first.sync.stop()

    monkeypatch.setattr(socket, "gethostname", lambda: host)
    second = boot()
    assert second.view() == first.view() and second.file.read_bytes() == first.file.read_bytes()
    assert second.sync.status == SyncStatus(True) and second.top("a") == "other"
    second.data.save(), second.sync.stop()

    third = boot()
    assert third.view() == second.view()
    for _ in range(5):
        third.data.undo()
    third.data.save()
    assert third.file.read_bytes() == original


@pytest.mark.parametrize("seed", range(4))
def test_any_history_survives_restarts(boot, seed):
    chance, run = random.Random(seed), boot()
    for step in range(45):
        case, key = chance.choice([c.id for c in run.data.cases()]), chance.choice(["billing", "depot", "other"])
        action = chance.choice(["label", "label", "save", "save", "undo", "undo", "redo", "add"])
        try:
            arguments = {"label": (case, "team", key), "add": (f"new-{step}",)}.get(action, ())
            getattr(run if action == "add" else run.data, action)(*arguments)
        except KevuiError as error:
            assert "nothing to" in str(error)
        if step % 9 == 8:
            run.sync.stop()
            before, run = run.view(), boot()
            assert (dict(run.view()[0]), *run.view()[1:]) == (dict(before[0]), *before[1:])


def test_a_gold_that_a_new_deploy_changed_still_wins(boot):
    first, second = boot(), boot(restore=False)
    first.data.label("a", "team", "billing"), first.data.label("b", "team", "billing")
    first.data.save(), first.sync.stop()
    edit(second.file, "0.2,", "0.7,")
    second.sync.restore()
    assert [(found.code, found.case) for found in second.data.check() if found.code == "changed-outside"] == [
        ("changed-outside", "a")
    ]
    assert (second.top("a"), second.top("b")) == ("depot", "billing")


@pytest.mark.parametrize("fault", [Fault("", 503), Fault("", 0), Fault("/resolve/", 403)])
def test_a_run_that_could_not_read_the_hub_overwrites_nothing_and_catches_up(boot, hub, fault):
    first = boot()
    first.data.label("a", "team", "billing"), first.data.save(), first.sync.stop()
    kept, hub.fault = hub.head(REPO).files, fault
    second = boot()
    second.data.label("b", "team", "other"), second.sync.flush()
    assert REPO in second.sync.status.error and not second.sync.status.is_restored
    assert second.sync.status.is_current == (fault.where == "/resolve/")

    hub.fault = None
    second.sync.flush()
    assert second.sync.status == SyncStatus(True) and kept.items() <= hub.head(REPO).files.items()
    assert [(run.top("a"), run.top("b")) for run in (second, boot())] == [("billing", "other")] * 2


def test_it_backs_off_and_heeds_a_429(boot, hub):
    run, pauses = boot(), []
    run.data.label("a", "team", "billing")
    limits = [{"Retry-After": "1000"}, {"RateLimit": '"api";r=0;t=2000'}]
    for fault in [*[Fault("/commit/", 500)] * 4, *(Fault("/commit/", 429, headers) for headers in limits), None]:
        hub.fault = fault
        run.sync.flush()
        pauses.append(run.sync.pause)
        assert run.sync.status.is_current == (run.sync.status.error is None) == (fault is None)
    assert pauses == [120, 240, 480, 480, 1000, 2000, 60]


def test_a_commit_whose_answer_is_lost_is_not_sent_twice(boot, hub):
    run = boot()
    hub.fault = Fault("/commit/", 504, lands=True)
    run.data.label("a", "team", "billing"), run.sync.flush()
    hub.fault = None
    run.sync.flush()
    assert run.sync.status.is_current and commits(hub) == 1


def test_a_commit_that_hangs_and_lands_late_takes_nothing_away(boot, hub, monkeypatch):
    run, released = boot(), threading.Event()
    with monkeypatch.context() as hurried:
        hurried.setattr(remote_journal, "_TIMEOUT", 1)
        hub.fault = Fault("/commit/", None, first=lambda: released.wait(30))
        run.data.label("a", "team", "billing"), run.sync.flush()
    assert "in time" in run.sync.status.error
    hub.fault = None
    run.data.label("b", "team", "other"), run.sync.flush()
    released.set()
    eventually(lambda: len(hub.repos[REPO]) == 3)
    assert boot().view() == run.view()


def test_overlapping_runs_meet_and_a_deleted_file_is_sent_again(boot, hub):
    old, new = boot(), boot(interval=0.05)
    new.sync.start()
    new.data.label("b", "team", "other")
    old.data.label("a", "team", "billing"), old.data.save(), old.sync.stop()
    eventually(lambda: len(new.dataset.ledger.entries) == 3 and new.sync.status.is_current)
    new.sync.stop()
    hub.commit(REPO, dict.fromkeys(hub.head(REPO).files))
    new.sync.flush()
    assert boot().view() == new.view() and new.top("a") == "billing"


def test_with_no_token_the_error_names_the_remedy(boot, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "")
    assert "HF_TOKEN" in boot().sync.status.error


def test_labelers_wait_until_the_journal_is_read_since_it_may_say_that_they_are_blind(boot, hub, tmp_path):
    first = boot()
    directing.set_blind(first.dataset, "ada", True), first.sync.stop()
    hub.fault = Fault("", 503)
    with App(str(boot(restore=False).file), ["none"], journal=REPO) as app:

        def cases(role):
            request = json.dumps({"refs": ["train.jsonl/a"]})
            return json.loads(answer(Site(app, tmp_path, tmp_path), Viewer("bo", role), "cases", request))

        assert "cannot be read from the Hub yet" in cases("labeler")["error"] and "value" in cases("owner")
        hub.fault = None
        app._sync.flush()
        assert cases("labeler")["value"][0]["questions"][0]["gold"] is None
