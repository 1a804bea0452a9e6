"""Tables for tests."""

import shutil

import kevui
from tests.support.rows import ROOT


def content(path, **table):
    return [(case.id, case.state, case.questions, case.gold) for case in kevui.open(path, **table).cases()]


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def brought(name, folder):
    """A copy of one of the made-up files in `fixtures/tables`."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "tables", folder / "brought", dirs_exist_ok=True)
    return folder / "brought" / name


def labels(data, question="label"):
    return [case.gold[question].top if question in case.gold else None for case in data.cases()]


def options(data, question="label"):
    (keys,) = {case.questions[question].keys for case in data.cases()}
    return list(keys)


def codes(data):
    return [(finding.code, finding.line) for finding in data.check()]
