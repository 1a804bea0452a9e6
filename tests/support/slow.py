"""Which tests are slow. `--quick` leaves them out. A full run starts with them, so that its workers end together."""

import pytest

from tests.support.rows import ROOT

FILES = [
    "models/test_cluster.py",
    "faults/test_every_step.py",
    "browser",
    "ui",
    "test_project.py",
    "workspace/publish/test_deploying.py",
    "storage/gold/test_gold_rules.py",
    "faults/test_edits_at_every_step.py",
    "storage/edits/test_edit_rules.py",
    "workspace/edits/test_every_format.py",
    "faults/test_histories.py",
    "faults/test_large_files.py",
    "faults/test_outside.py",
    "app",
    "models",
    "training",
    "layouts",
    "process",
    "analysis/test_suspects.py",
    "storage/hub",
]
"""Files and folders under tests/, those with the longest files first. `--quick` does not even import them."""

FIXTURES = {"start_app", "small_laya", "small_causal", "kev_tokenizer", "encoder"}
"""These import Gradio or torch. Any other test is slow if it is marked `slow`."""


def place_of(path):
    """The place in FILES, or the one after the last."""
    return next((n for n, name in enumerate(FILES) if path.is_relative_to(ROOT / "tests" / name)), len(FILES))


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_ignore_collect(collection_path, config):
    return True if config.option.quick and place_of(collection_path) < len(FILES) else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: place_of(item.path))
    if config.option.quick:
        items[:] = [
            item for item in items if FIXTURES.isdisjoint(item.fixturenames) and not item.get_closest_marker("slow")
        ]
