import pytest

from kevui import KevuiError
from kevui.workspace.publish.spacefile import Spacefile
from tests.support.rows import ROOT


def read(tmp_path, text):
    (tmp_path / "Spacefile").write_text(text)
    return Spacefile.read(tmp_path / "Spacefile")


def test_the_projects_own_opens_the_demo_with_the_default_model():
    assert Spacefile.read(ROOT / "Spacefile") == Spacefile("demo", None, "kevui")


def test_version_1_takes_paths_from_its_own_folder(train, tmp_path):
    stated = read(tmp_path, "version: 1\ntitle: Desk\ndataset: data\nmodel: org/name\n")
    assert stated == Spacefile(str(train.parent), "org/name", "Desk")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version: 1\ndatset: x", "unknown key `datset`"),
        ("title: x", "no version"),
        ("version: 2", "Upgrade kevui"),
        ("version: 1\ntitle: [1]", "not text"),
        ("version: 1\ntitle: 'open", "line 2"),
    ],
)
def test_a_mistake_is_explained(tmp_path, text, cause):
    with pytest.raises(KevuiError, match=cause):
        read(tmp_path, text)
