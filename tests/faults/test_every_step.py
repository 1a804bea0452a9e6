"""A kill, a full disk and an I/O error at every call that appending and saving make to the system."""

import gzip
import hashlib
import json
from dataclasses import replace
from functools import partial
from itertools import product

import pytest
from hypothesis import settings

import kevui
from kevui.workspace.changes import new_cases
from tests.support import faults
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.styles import STYLES
from tests.support.tables import saved

TEAM = {"team": QUESTIONS["team"]}
DEPOT = {"team": {"billing": 0.0, "depot": 1.0, "other": 0.0}}
TABLES = {
    "csv": ("train.csv", b'id,text,team\r\na,"Late, again",depot\r\nb,Late,"depot"\r\nb,Late,depot'),
    "csv with no labels": ("train.csv", b"id;text\na;Caf\xe9 ferm\xe9\nb;Late\n"),
    "flat": ("train.jsonl", b'{"id": "a", "text": "Late"}\n{"text": "Late", "team": "depot"}\n'),
}


def dataset(folder, form):
    if form in TABLES:
        path = saved(folder / TABLES[form][0], TABLES[form][1])
        kevui.open(path, questions=TEAM)
        return path
    if form == "a row to a question":
        rows = [STYLES["candidates/"](id, QUESTIONS["team"], [0.0, 1.0, 0.0]) for id in "abc"]
    else:
        rows = [nested_row(id, None, TEAM, DEPOT) for id in "abc"]
    path = write(folder / "train.jsonl", rows)
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    if form == "manifest":
        listed = {path.name: {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}}
        (folder / "manifest.json").write_text(json.dumps({"files": listed}))
    return path


def label(data):
    data.label("a", "team", "other")


def relabel(data):
    data.relabel("team", "billing")


def add(data):
    asked = next(iter(data.case("a").questions.values()))
    questions = {name: kevui.Question(name, "choice", name, asked.criteria) for name in ("one", "two")}
    new_cases.keep(data._dataset, "ada", kevui.Case("new", "A new parcel.", questions, split="train"), "the-same-id")


def add_a_row(data):
    new_cases.keep(data._dataset, "ada", replace(data.case("a"), id="new", state="A new parcel."), "the-same-id")


def undo(data):
    data.undo()


def save(data):
    assert data.save().conflicts == []


SCENES = {
    "the first entry": ("plain", [], label),
    "a bulk action": ("plain", [label], relabel),
    "the undo of a bulk action": ("plain", [relabel], undo),
    "a new case of two entries": ("a row to a question", [], add),
    "a save": ("plain", [relabel], save),
    "a save to gzip": ("gzip", [label], save),
    "a save of a new case, with a manifest": ("manifest", [label, add], save),
    "a save that takes a case out, with a manifest": ("manifest", [add, save, undo], save),
    "a save to a table, with repeats and a new case": ("csv", [relabel, add_a_row], save),
    "a save to a table that adds a column": ("csv with no labels", [label], save),
    "a save to a table that takes the column out": ("csv with no labels", [label, save, undo], save),
    "a save to a table of JSON": ("flat", [relabel], save),
}
READS = ("stat", "fstat", "open", "read")
"""The Python API lets their errors through. The command line and the app make a refusal of them."""
FAULTS = {
    "kill": (faults.CHANGES, None),
    "full disk": (faults.TAKES_SPACE, partial(faults.at, fault=faults.full_disk, lasts=True)),
    "one I/O error": (None, partial(faults.at, fault=faults.io_error)),
    "a disk that dies": (faults.TAKES_SPACE, partial(faults.at, fault=faults.io_error, lasts=True)),
}


def shown(data):
    return [(case.id, dict(case.gold)) for case in data.cases()]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


class Scene:
    def __init__(self, root, name):
        form, earlier, self.work = SCENES[name]
        self.root, self.path = root, dataset(root / "data", form)
        self.original = files(self.path.parent)
        for work in earlier:
            work(kevui.open(self.path))
        self._rewind, data = faults.rewinder(self.path.parent), kevui.open(self.path)
        self.old_shown, self.old_files = shown(data), files(self.path.parent)
        data = self.begin()
        self.calls = faults.calls_of(root, lambda: self.work(data))
        self.new_shown, self.new_files = shown(data), files(self.path.parent)
        assert (self.old_shown, self.old_files) != (self.new_shown, self.new_files)

    def begin(self):
        self._rewind()
        data = kevui.open(self.path)
        shown(data)
        return data

    def steps(self, names):
        return [n for n, call in enumerate(self.calls) if (names is None or call.name in names) and self._is_tried(n)]

    def _is_tried(self, n):
        """Most calls only look at one file again. Of those, a seeded run takes the last and every eighth."""
        call = self.calls[n]
        is_sampled = settings().derandomize and call.name not in faults.CHANGES | faults.TAKES_SPACE
        return not (is_sampled and call in self.calls[n + 1 :]) or self.calls[:n].count(call) % 8 == 0

    def kill_at(self, n):
        data = self.begin()
        assert faults.in_a_child(self.root, faults.at(n, faults.kill), lambda: self.work(data)) == faults.KILLED

    def undo_everything(self, data):
        while any(entry["kind"] in ("correction", "new-case") and "undone" not in entry for entry in data.history()):
            data.undo()
        save(data)
        assert files(self.path.parent) == self.original


def is_tried(name, fault):
    """A table is written as other files are, so each of its scenes is killed, and only two fail."""
    failing = {"one I/O error": "adds a column", "full disk": "takes the column out", "kill": "table"}
    return "table" not in name or (fault in failing and failing[fault] in name)


@pytest.mark.parametrize(("name", "fault"), [its for its in product(SCENES, FAULTS) if is_tried(*its)])
def test_work_is_whole_or_absent_after_a_fault_at_any_step_and_a_retry_succeeds(tmp_path, name, fault):
    scene, (names, failing) = Scene(tmp_path, name), FAULTS[fault]
    assert len(scene.steps(names)) > 3
    for n in scene.steps(names):
        where, complaint = f"call {n}: {scene.calls[n]}", "Killed."
        if failing is None:
            scene.kill_at(n)
            data = kevui.open(scene.path)
        else:
            data, complaint = scene.begin(), None
            try:
                with faults.intercepted(tmp_path, failing(n)):
                    scene.work(data)
            except (kevui.KevuiError, OSError) as error:
                complaint = str(error)
                assert isinstance(error, kevui.KevuiError) or scene.calls[n].name in READS, where

        now, on_disk = shown(kevui.open(scene.path)), files(scene.path.parent)
        assert now == shown(data) and now in (scene.old_shown, scene.new_shown), where
        assert all(on_disk[its] in (scene.old_files[its], scene.new_files[its]) for its in scene.old_files), where
        if complaint is None:
            assert (now, on_disk) == (scene.new_shown, scene.new_files), where
        elif "is saved, but" in complaint:
            assert on_disk == scene.new_files, where
        elif "Nothing was recorded" in complaint:
            assert (now, on_disk) == (scene.old_shown, scene.old_files), where

        if now == scene.old_shown or scene.work is add:
            scene.work(data)
        assert (shown(data), files(scene.path.parent)) == (scene.new_shown, scene.new_files), where
        assert data._dataset.journal.damage == [], where


@pytest.mark.parametrize(
    "name", [name for name in SCENES if name == "a save" or "manifest" in name or "column" in name]
)
def test_undoing_everything_after_a_killed_save_restores_every_byte(tmp_path, name):
    scene = Scene(tmp_path, name)
    for n in scene.steps(faults.CHANGES):
        scene.kill_at(n)
        scene.undo_everything(kevui.open(scene.path))


def test_a_save_syncs_in_the_order_that_survives_a_power_cut(tmp_path):
    scene = Scene(tmp_path, "a save")
    order = [
        (call.name, "draft" if call.path.suffix == ".kevui-tmp" else call.path.suffix or "folder")
        for call in scene.calls
        if call.name in ("write", "fsync", "replace") and call.path.is_relative_to(scene.path.parent)
    ]
    draft, intent, journal = ([("write", what), ("fsync", what)] for what in ("draft", ".intent", ".jsonl"))
    assert order == [*draft, *intent, ("replace", "draft"), ("fsync", "folder"), *journal]


def test_a_new_journal_has_a_durable_name_before_it_has_an_entry(tmp_path):
    """Later appends do not sync the folders, so a kill must not come between the two."""
    scene = Scene(tmp_path, "the first entry")
    created, written = (
        next(n for n, call in enumerate(scene.calls) if call.name == name and call.path.suffix == ".jsonl")
        for name in ("create", "write")
    )
    synced = [call.path.name for call in scene.calls[created:written] if call.name == "fsync"]
    assert synced == ["journal", ".kevui", "data"]
