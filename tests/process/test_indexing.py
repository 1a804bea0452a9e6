"""What goes wrong in the worker that indexes a large file."""

import os

import pytest

from kevui.errors import KevuiError
from kevui.storage.files import indexing, split_file
from tests.support.rows import nested_row, write


class Instead:
    """Stands for `indexing.build`. As the worker unpickles it, it makes this call."""

    def __init__(self, function, *args):
        self.call = function, args

    def __call__(self):
        raise AssertionError("The file was not indexed in a worker.")

    def __reduce__(self):
        return self.call


def test_a_failure_is_explained_with_the_files_name_or_a_remedy(tmp_path, monkeypatch):
    file = split_file.SplitFile(write(tmp_path / "train.jsonl", [nested_row("a")]))
    monkeypatch.setattr(split_file, "LARGE", 1)
    monkeypatch.setattr(indexing, "build", Instead(os.stat, tmp_path / "gone"))
    assert [finding.code for finding in file.snapshot().index.skipped] == ["missing-file"]
    monkeypatch.setattr(indexing, "build", Instead(os.mkdir, tmp_path))
    with pytest.raises(KevuiError, match=r"^Cannot read .*train.jsonl: .*exists"):
        file.snapshot()
    monkeypatch.setattr(indexing, "build", Instead(os._exit, 1))
    with pytest.raises(KevuiError, match=r"^Reading the file was stopped"):
        file.snapshot()
    assert file.progress is None
