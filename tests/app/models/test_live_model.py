"""The order in which the app's model works."""

import pytest

import kevui
from kevui.app.state import App
from kevui.models.base import Decision
from kevui.models.cache import answer_key
from tests.support import checkpoints
from tests.support.rows import ROOT, nested_row, write
from tests.support.waiting import eventually

GATED = '''
import os, pathlib, time
from tests.support.checkpoints import BERT, tokenizer

def load():
    """Writes down each state that it reads, and then waits until the test allows that many."""
    words, here = tokenizer(BERT), pathlib.Path(__file__).parent

    def forward(batch):
        with (here / "read").open("a") as file:
            print(words.decode(batch["input_ids"][0, 2]), file=file)
        while len((here / "read").read_text().split()) > len(list(here.glob("allow-*"))):
            time.sleep(0.01)
        return batch["option_positions"] / 10

    return words, "sections", forward
'''


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    question = {"q": {"type": "noul", "instructions": "So?"}}
    return write(tmp_path / "train.jsonl", [nested_row(word, word, question, {}) for word in "abcdef"])


def test_the_screen_comes_first_what_is_left_behind_is_dropped_and_scoring_resumes(tmp_path, path, forked_workers):
    (tmp_path / "gated.py").write_text(GATED)
    (tmp_path / "read").touch()
    decisions = {case.id: Decision(case, "q") for case in kevui.open(path).cases()}

    def has_read(expected):
        for n in range(len(expected) - 1):
            (tmp_path / f"allow-{n}").touch()
        eventually(lambda: len((tmp_path / "read").read_text().split()) >= len(expected))
        assert "".join((tmp_path / "read").read_text().split()) == expected

    with App(str(path), [f"python:{tmp_path / 'gated.py'}:load"]) as app:
        model = app.models[0]
        eventually(lambda: model.status.phase == "ready")
        app.score(0, app.dataset(app.first), None)
        has_read("a")
        model.answers("viewer", [decisions["e"], decisions["d"]])
        has_read("ae")
        assert model.answers("viewer", [decisions["f"], decisions["a"]]).keys() == {answer_key(decisions["a"])}
        has_read("aefb")
        model.stop_scoring()
        app.score(0, app.dataset(app.first), None)
        has_read("aefbcd")
        (tmp_path / "allow-last").touch()
        eventually(lambda: model.scoring.state == "done")
        assert (model.scoring.progress[0], model.scoring.errors) == (6, 0)


def test_a_dead_worker_is_one_message_and_the_model_starts_again(tmp_path, path, monkeypatch):
    checkpoints.tokenizer(checkpoints.BERT).save_pretrained(tmp_path)
    monkeypatch.setenv("KEVUI_TEST_FOLDER", str(tmp_path))
    wanted = [Decision(case, "q") for case in kevui.open(path).cases()]
    with App(str(path), ["python:tests.support.own_model:dying"]) as app:
        app.models[0].answers("viewer", wanted)
        eventually(lambda: app.models[0].status.phase == "failed")
        assert "ended with status -9" in app.models[0].status.error
        with pytest.raises(kevui.KevuiError, match="only when kevui starts"):
            app.use_model(0, "python:os:getcwd", app.dataset(app.first))
        app.use_model(0, app.models[0].asked_for, app.dataset(app.first))
        eventually(lambda: len(app.models[0].answers("viewer", wanted)) == 6)
