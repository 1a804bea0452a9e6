import pytest

import kevui
from kevui.models.checkpoints.token_model import TokenModel
from tests.support import checkpoints
from tests.support.rows import split_row, write


@pytest.fixture
def computed(monkeypatch):
    """The cases that really reach a model."""
    seen, real = [], TokenModel.predict

    def predict(self, decisions):
        seen.extend(decision.case.id for decision in decisions)
        return real(self, decisions)

    monkeypatch.setattr(TokenModel, "predict", predict)
    return seen


def answers(path, model, **options):
    return [dict(prediction.probabilities) for prediction in kevui.open(path).predict(str(model), **options)]


def test_predictions_are_keyed_by_input_and_never_by_id(tmp_path, small_laya, computed):
    path = write(tmp_path / "train.jsonl", [split_row("a", "one")])
    first = answers(path, small_laya)
    write(path, [split_row("renamed", "one"), split_row("a", "another state")])
    second = answers(path, small_laya)
    assert second[:3] == first != second[3:]
    assert computed == ["a"] * 6
    answers(path, small_laya, cache=False)
    assert len(computed) == 12


def test_new_weights_in_the_same_folder_are_another_model(train, tmp_path):
    before = answers(train, checkpoints.laya(tmp_path / "model", seed=1))
    assert answers(train, checkpoints.laya(tmp_path / "model", seed=2)) != before


def test_a_damaged_cache_costs_only_time(train, small_laya, tmp_path):
    before = answers(train, small_laya)
    for file in (tmp_path / "cache" / "predictions").iterdir():
        file.unlink()
        file.write_bytes(b"not a database" * 100)
    assert answers(train, small_laya) == before
