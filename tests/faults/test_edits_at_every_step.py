"""A kill, a full disk and an I/O error at every call to the system that making and saving an edit makes."""

import shutil
from functools import partial
from itertools import product

import pytest
from hypothesis import settings

import kevui
from tests.support import editable, faults
from tests.support.editable import files_in, golds


def label(data):
    editable.label(data, "b", "billing")


def move(data, split="test"):
    kevui.open(data._path, where='"Parcel b"').edit("move", split, preview=False)


def rename(data):
    data.edit("rename-option", "question", "billing", "payments", preview=False)


def undo(data):
    data.undo()


def save(data):
    assert data.save().is_whole


to_a_new_split = partial(move, split="validation")

SCENES = {
    "a move": ("kev with no ids", [label], move),
    "the save of a move": ("kev with no ids", [label, move], save),
    "the save of a move to a new split": ("csv", [label, to_a_new_split], save),
    "the undo of a saved move": ("laya/nested", [label, move, save], undo),
    "the save that takes a new split away": ("laya/nested", [label, to_a_new_split, save, undo], save),
    "the save of a table's cells and settings": ("csv with settings", [label, rename], save),
}
FAULTS = {
    "kill": (faults.CHANGES, None),
    "full disk": (faults.TAKES_SPACE, partial(faults.at, fault=faults.full_disk, lasts=True)),
    "one I/O error": (None, partial(faults.at, fault=faults.io_error)),
}
READS = ("stat", "fstat", "open", "read", "listdir")
"""The Python API lets their errors through. The command line and the app make a refusal of them."""


def shown(data):
    """A case that is in two splits is here twice."""
    return sorted((case.state, case.split) for case in data.cases()), golds(data)


class Scene:
    def __init__(self, root, name):
        form, earlier, self.work = SCENES[name]
        self.root, self.folder = root, editable.make(root / "data", form)
        self.original = files_in(self.folder)
        for work in earlier:
            work(kevui.open(self.folder))
        self._rewind, self.old_shown = faults.rewinder(self.folder), shown(kevui.open(self.folder))
        self.old_on_disk, data = self.on_disk(), self.begin()
        self.calls = faults.calls_of(root, lambda: self.work(data))
        self.new_shown, self.new_on_disk, self.new_files = shown(data), self.on_disk(), files_in(self.folder)

    def begin(self):
        self._rewind()
        shutil.rmtree(self.root / "cache", ignore_errors=True)
        data = kevui.open(self.folder)
        shown(data)
        return data

    def on_disk(self):
        """The cases and their options as a program finds them that knows nothing of the journal."""
        shutil.rmtree(bare := self.root / "bare", ignore_errors=True)
        cases = kevui.open(shutil.copytree(self.folder, bare, ignore=shutil.ignore_patterns(".*"))).cases()
        return sorted((its.state, its.split, its.questions["question"].keys, bool(its.findings)) for its in cases)

    def steps(self, names):
        """A seeded run takes each rename and removal in the dataset's folder, and a sample of the other calls."""
        steps = [n for n, call in enumerate(self.calls) if names is None or call.name in names]
        renames = (n for n in steps if self.calls[n].name in ("replace", "unlink"))
        crucial = (n for n in renames if self.calls[n].path.is_relative_to(self.folder))
        return sorted({*steps[:: len(steps) // 4], *crucial}) if settings().derandomize else steps

    def fail_at(self, n, failing):
        """Returns the workspace that goes on afterwards."""
        data = self.begin()
        if failing is None:
            assert faults.in_a_child(self.root, faults.at(n, faults.kill), lambda: self.work(data)) == faults.KILLED
            return data
        try:
            with faults.intercepted(self.root, failing(n)):
                self.work(data)
        except kevui.KevuiError:
            pass
        except OSError:
            assert self.calls[n].name in READS
        return data


def is_tried(name, fault):
    """A seeded run kills each save, and lets each scene fail in one way."""
    failing = ["full disk", "one I/O error"][list(SCENES).index(name) % 2]
    return fault == failing or (fault == "kill" and "the save" in name)


@pytest.mark.parametrize(("name", "fault"), list(product(SCENES, FAULTS)))
def test_each_case_is_in_one_split_with_its_label_after_a_fault_at_any_step(tmp_path, name, fault):
    if settings().derandomize and not is_tried(name, fault):
        pytest.skip("Only with --hypothesis-profile long.")
    scene, (names, failing) = Scene(tmp_path, name), FAULTS[fault]
    for turn, n in enumerate(scene.steps(names)):
        where, running = f"call {n}: {scene.calls[n]}", scene.fail_at(n, failing)
        data = running if turn % 2 else kevui.open(scene.folder)  # Either only reads.
        now = shown(data)
        assert now in (scene.old_shown, scene.new_shown), where
        assert scene.on_disk() in (scene.old_on_disk, scene.new_on_disk), where
        assert shown(running) == now, where

        if turn % 3:  # Otherwise the undo comes straight after the fault.
            if now == scene.old_shown:
                scene.work(data)
            assert (shown(data), files_in(scene.folder)) == (scene.new_shown, scene.new_files), where
        while any(entry["kind"] in ("correction", "edit") and "undone" not in entry for entry in data.history()):
            data.undo()
        save(data)
        assert files_in(scene.folder) == scene.original, where
        assert [*scene.folder.rglob("*.kevui-tmp"), *scene.folder.rglob("*.intent")] == [], where


def test_no_case_is_ever_missing_from_the_files_and_each_rename_follows_a_sync(tmp_path):
    scene = Scene(tmp_path, "the save of a move")
    order = [
        (call.name, call.path.name.lstrip(".").partition(".")[0])
        for call in scene.calls
        if call.name in ("fsync", "replace") and call.path.parent.name in ("data", "locks") and call.path.suffix
    ]
    synced, renamed = ([(call, name) for name in ("edits", "test", "train")] for call in ("fsync", "replace"))
    assert (set(order[:3]), order[3:6]) == (set(synced), renamed)
