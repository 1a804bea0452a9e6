"""Real training, on a tiny encoder."""

import hashlib
import json
import subprocess

import pytest

import kevui
from kevui import KevuiError
from kevui.storage.runs import Runs
from tests.support import checkpoints
from tests.support.rows import nested_row, write
from tests.support.training import TEAM, WORDS, laya_run, learnable, tiny_encoder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    data = learnable(tmp_path_factory.mktemp("trained") / "data")
    return data, laya_run(data)


def dry_run(data, base=None, **options):
    return kevui.open(data).train(base or tiny_encoder(data.parent / "tiny-encoder"), dry_run=True, **options)


def test_a_run_learns_and_its_folder_tells_how(trained):
    data, run = trained
    folder = Runs(data).at(run["run"])
    assert (run["status"], run["kind"], run["decisions"]) == ("done", "encoder", 60)
    assert run["data"] == hashlib.sha256(folder.rows.read_bytes()).hexdigest()
    assert run["settings"]["max_len"] == 64, "the encoder has no more positions"
    losses = folder.losses()
    assert [its.step for its in losses] == list(range(1, run["steps"] + 1))
    assert sum(its.loss for its in losses[-7:]) < 0.9 * sum(its.loss for its in losses[:7])
    assert not folder.scratch.exists() and not (folder.checkpoint / "checkpoint_latest").exists()
    for model in (run["checkpoint"], f"recorded:{folder.predictions}"):
        overall = kevui.open(data, split="test").audit(model).metrics["overall"]
        assert overall["accuracy"] == run["metrics"]["test"]["accuracy"] > 0.7
        assert overall["brier"] == pytest.approx(run["metrics"]["test"]["brier"])


def test_git_sees_neither_weights_nor_text(trained):
    data, _ = trained
    subprocess.run(["git", "init", "-q"], cwd=data, check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", ".kevui"], cwd=data, text=True)
    assert {line.rpartition("/")[2] for line in seen.split()} == {".gitignore", "run.json", "loss.jsonl"}


def test_laya_opens_it_and_laya_train_makes_the_same(trained, tmp_path):
    import laya
    from laya import train_cli

    from kevui.training import fresh_head

    data, run = trained
    folder, settings = Runs(data).at(run["run"]), run["settings"]
    kevui.open(data).convert(tmp_path / "rows", "laya-train")
    lengths = {name: settings[name] for name in ("max_len", "head_max_len")}
    base = fresh_head.make(run["base"], folder.rows, tmp_path / "base", **lengths)
    flags = settings | {"base": base, "out": tmp_path / "theirs", "data": tmp_path / "rows/train.jsonl"}
    flags["eval"] = tmp_path / "rows/test.jsonl"
    assert train_cli.main([f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]) == 0
    assert (tmp_path / "theirs/model.safetensors").read_bytes() == (
        folder.checkpoint / "model.safetensors"
    ).read_bytes()

    ours, agent = kevui.open(data, split="test"), laya.load(run["checkpoint"], device="cpu")
    for case, said in zip(ours.cases(), ours.predict(str(tmp_path / "theirs")), strict=True):
        answer = agent.predict(case.state, {"team": TEAM})["answers"]["team"]
        assert answer["probabilities"] == pytest.approx(dict(said.probabilities), abs=2e-3)


def test_a_run_from_a_run_has_learnt_what_that_did_wherever_the_cases_are_now(trained, tmp_path):
    data = learnable(tmp_path / "data")
    kevui.open(data, where="id:train-0,train-1").edit("move", "test", preview=False)
    run = kevui.open(data).train(trained[1]["checkpoint"], epochs=1)
    assert (run["kind"], run["decisions"], run["settings"]["loss"]) == ("laya", 58, "soft-ce")
    assert run["metrics"]["test"]["decisions"] == 15 and "leave out 2 held-out decisions" in " ".join(run["notes"])
    assert Runs(data).at(run["run"]).learnt().has(kevui.open(data).case("train-0"), "team")


def test_the_engine_runs_a_checkpoint_with_no_head_layers(tmp_path, train):
    base = str(checkpoints.laya(tmp_path / "base", head_layers=0))
    quick, exact = (list(kevui.open(train).predict(base, exact=its)) for its in (False, True))
    assert [dict(its.probabilities) for its in quick] == [
        pytest.approx(dict(its.probabilities), abs=1e-3) for its in exact
    ]


def test_a_collapsed_model_is_a_failed_run(tmp_path, cli):
    data, teams = tmp_path / "data", ["depot"] * 4 + ["billing"]
    # The tiny encoder knows none of these words, so all cases read the same to it.
    write(
        data / "train.jsonl",
        [nested_row(f"c{n}", f"w{n}", {"team": TEAM}, {"team": {teams[n % 5]: 1}}) for n in range(30)],
    )
    result = cli("train", data, "--model", tiny_encoder(tmp_path / "tiny"), "--epochs", 2)
    (run,) = result.lines
    assert (result.code, run["status"], run["checkpoint"]) == (1, "failed", None)
    assert "collapsed to the prior" in result.err and "kevui split" in result.err
    assert Runs(data).latest() is None and not Runs(data).at(run["run"]).checkpoint.exists()


def test_the_preflight_says_what_is_dropped_cut_and_leaked(tmp_path):
    data = learnable(tmp_path / "data", train=300)
    first = next(kevui.open(data, split="test").cases())
    states = {"blank": " ", "half": "\ud83d", "long": "parcel " * 100, "leak": first.state}
    with (data / "train.jsonl").open("a") as file:
        for id, state in states.items():
            print(json.dumps(nested_row(id, state, {"team": TEAM}, {"team": {"depot": 1}})), file=file)
    planned = dry_run(data)
    assert planned["counts"] == {"decisions": 302, "filled": 0, "dropped": 2, "corrected": 0}
    for words in ("is blank", "half of a character", "cut in 1 decision", "A twin of", "leave out 1 held-out"):
        assert words in " ".join(planned["notes"])
    assert not (data / ".kevui").exists()


def test_lengths_grow_to_fit_the_options_and_a_laya_base_gets_enough_updates(tmp_path, small_laya):
    asked = {
        "q": {"type": "choice", "instructions": "Which?", "criteria": [f"card payment kind {n}" for n in range(77)]}
    }
    rows = [nested_row(f"c{n}", f"Case {n}", asked, {"q": {f"card payment kind {n % 77}": 1}}) for n in range(900)]
    data = write(tmp_path / "data/train.jsonl", rows).parent
    planned = dry_run(data, small_laya)
    settings = planned["settings"]
    assert planned["decisions"] == 900 and settings["head_max_len"] > 77 * 5 and planned["notes"][:-1] == []
    assert (settings["loss"], settings["epochs"], settings["grad_accum"]) == ("rlcd", 4, 2)
    with pytest.raises(KevuiError, match=r"drops 900 decisions of `q`.*--model probe"):
        dry_run(data)


@pytest.mark.parametrize(("items", "epochs"), [(9, 20), (360, 4), (10_000, 3), (500_000, 1)])
def test_epochs_follow_the_size_of_the_data(items, epochs):
    from kevui.training.laya_trainer import settings_for

    assert settings_for(items, has_head_layers=False)["epochs"] == epochs


def test_the_trainer_gets_the_tokens_that_are_served_and_the_gold_in_order(small_laya):
    from laya import train

    from kevui import Case, Distribution, Question
    from kevui.layouts import Encoder
    from kevui.layouts.base import Settings
    from kevui.training import material

    questions = {
        "pick": Question("pick", "choice", "Which?", {"b": "a lost parcel", "a": "a bill"}, text_only=True),
        "late": Question("late", "noul", "Is it late?"),
        "level": Question("level", "score", "How bad?", ["mild", "bad"]),
    }
    gold = {name: Distribution(dict(zip(its.keys, (1, 3), strict=True))) for name, its in questions.items()}
    case, encoder = Case("a", {"text": "東京"}, questions, gold), Encoder(Settings("laya", str(small_laya)))
    words, rows = encoder.tokenizer.inner, map(json.loads, material.rows(material.labelled([case])))
    items, skipped = train.items_from_rows(words, rows, 512, 192)
    assert not skipped and [its["target"] for its in items] == [[0.25, 0.75]] * 3
    fed = [train.encode_item(words, its, 512, 192)["ids"] for its in items]
    assert fed == [encoder.encode(case, name).ids for name in questions]


def test_with_no_default_to_download_a_small_encoder_or_the_probe_stands_in(tmp_path, hub, monkeypatch):
    tiny, data = tiny_encoder(tmp_path / "tiny"), learnable(tmp_path / "data")
    hub.serve_this_process(monkeypatch)
    monkeypatch.setenv("KEVUI_ENCODER", str(tiny))
    many = {"team": TEAM | {"criteria": [*WORDS, *map(str, range(20))]}}
    write(
        tmp_path / "many/train.jsonl",
        [
            nested_row(its.id, its.state, many, {"team": {its.gold["team"].top: 1}})
            for its in kevui.open(data, split="train").cases()
        ],
    )
    for folder, kind in ((data, "encoder"), (tmp_path / "many", "probe")):
        planned = kevui.open(folder).train(dry_run=True)
        assert planned["kind"] == kind and "cannot be downloaded" in planned["notes"][0]


def test_what_is_no_encoder_is_refused(tmp_path, small_causal):
    with pytest.raises(KevuiError, match="not an encoder"):
        dry_run(learnable(tmp_path / "data"), small_causal)
