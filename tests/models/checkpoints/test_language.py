import json
import shutil

import pytest

import kevui
from tests.support.checkpoints import T5
from tests.support.rows import QUESTIONS, nested_row, write

PROMPT = (
    "I was charged twice.\n\nQuestion: Which team takes this?\n"
    "Options:\n A. billing: charges\n B. depot: parcels\n C. other\nAnswer:"
)


@pytest.fixture
def data(tmp_path):
    return kevui.open(
        write(tmp_path / "train.jsonl", [nested_row("a", "I was charged twice.", {"team": QUESTIONS["team"]}, {})])
    )


def first_generated_scores(loader, name, labels):
    """The distribution of the first token that the model would write."""
    import transformers

    words, model = transformers.AutoTokenizer.from_pretrained(name), getattr(transformers, loader).from_pretrained(name)
    output = model.generate(
        **words(PROMPT, return_tensors="pt"), max_new_tokens=1, output_logits=True, return_dict_in_generate=True
    )
    return output.logits[0][0, words.convert_tokens_to_ids(labels)].softmax(-1).tolist()


def test_an_encoder_decoder_gives_the_softmax_of_its_labels(data):
    (prediction,) = data.predict(T5, exact=True)
    expected = first_generated_scores("AutoModelForSeq2SeqLM", T5, ["▁A", "▁B", "▁C"])
    assert list(prediction.probabilities.values()) == pytest.approx(expected, abs=1e-4)


def test_a_causal_model_gives_the_softmax_of_its_labels(data, small_causal):
    (prediction,) = data.predict(str(small_causal), exact=True)
    expected = first_generated_scores("AutoModelForCausalLM", small_causal, ["ĠA", "ĠB", "ĠC"])
    assert list(prediction.probabilities.values()) == pytest.approx(expected, abs=1e-4)


def test_a_checkpoints_own_code_is_never_run(data, small_causal, tmp_path):
    folder = shutil.copytree(small_causal, tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | own))
    with pytest.raises(kevui.KevuiError, match="Cannot load"):
        list(data.predict(str(folder)))
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_refused_not_made_up(data, small_causal, tmp_path):
    folder = shutil.copytree(small_causal, tmp_path / "deeper")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | {"n_layer": 3}))
    with pytest.raises(kevui.KevuiError, match="lacks"):
        list(data.predict(str(folder)))


def test_a_decision_beyond_the_models_positions_is_refused_with_its_limit(small_causal, tmp_path):
    rows = [nested_row("long", "word " * 500), nested_row("short", "word")]
    answers = list(kevui.open(write(tmp_path / "train.jsonl", rows)).predict(str(small_causal), max_length=1000))
    assert "at most 400 tokens" in answers[0].error and answers[-1].probabilities
