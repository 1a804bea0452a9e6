"""The work of a save grows in line with a question's options."""

import json

import pytest

import kevui
from tests.support.rows import write
from tests.support.styles import STYLES


@pytest.mark.parametrize("style", STYLES)
def test_a_row_is_parsed_as_often_with_many_options_as_with_few(tmp_path, monkeypatch, style):
    parse, parsed = json.JSONDecoder.raw_decode, []

    def counted(decoder, text, idx=0):
        value, end = parse(decoder, text, idx)
        parsed.append(end - idx)
        return value, end

    def characters_parsed(count):
        keys = [f"{n:03}" for n in range(count)]
        question = {"type": "choice", "instructions": "Which?", "criteria": dict.fromkeys(keys)}
        path = write(tmp_path / str(count) / "train.jsonl", [STYLES[style]("a", question, [1 / count] * count)])
        data, original = kevui.open(path), path.read_bytes()
        weights = {key: 1 + n for n, key in enumerate(data.case("a").questions["question"].keys)}
        parsed.clear()
        data.label("a", "question", weights), data.save()
        assert path.read_bytes() != original
        data.undo(), data.save()
        assert path.read_bytes() == original
        return sum(parsed)

    monkeypatch.setattr(json.JSONDecoder, "raw_decode", counted)
    assert characters_parsed(128) < 10 * characters_parsed(16)
