"""Hub datasets, by the real client from a stand-in Hub."""

import io
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kevui import KevuiError
from kevui.storage.hub import dataset_files
from kevui.storage.hub.downloading import PINNED, Repo
from tests.support.processes import run
from tests.support.rows import compact, split_row

CARD = b"""---
configs:
- config_name: all
  default: true
  data_files:
  - split: train
    path: all/train-*
  - split: test
    path: [all/held-out.parquet]
- config_name: small
  data_files: small/*.jsonl
---
A dataset.
"""


def jsonl(*ids, state=None):
    return "".join(compact(split_row(id, state)) + "\n" for id in ids).encode()


def parquet(*ids):
    pq.write_table(pa.Table.from_pylist([split_row(id) for id in ids]), file := io.BytesIO())
    return file.getvalue()


def listed(hub, address, **env):
    result = run("cases", address, env=hub.env | env)
    assert result.code == 0, result.err
    return [(line["split"], line["case"]) for line in result.lines]


def test_configs_and_shards_download_only_what_is_chosen(hub):
    shards = {f"all/train-0000{n}-of-00002.parquet": parquet(f"t{n}") for n in range(2)}
    hub.add(
        "org/desk", shards | {"README.md": CARD, "all/held-out.parquet": parquet("h"), "small/dev.jsonl": jsonl("s")}
    )
    assert listed(hub, "hf://datasets/org/desk") == [("train", "t0"), ("train", "t1"), ("test", "h")]
    assert not any("small/" in request for request in hub.requests)
    assert listed(hub, "hf://datasets/org/desk/small") == [("validation", "s")]


def test_corrections_go_to_a_working_copy_that_outlasts_the_caches_and_the_network(hub, tmp_path):
    hub.add("org/desk", {"train.jsonl": jsonl("a", "b")})
    assert str(tmp_path / "home") in run("label", "hf://datasets/org/desk", "a", "team", "other", env=hub.env).err
    hub.repos["org/desk"][0].files["train.jsonl"] = jsonl("new", "a", "b")
    assert [line["case"] for line in run("save", "hf://datasets/org/desk", env=hub.env).lines] == ["a"]
    hub.stop()
    for cache in ("hf", "cache"):
        shutil.rmtree(tmp_path / cache)
    result = run("cases", "hf://datasets/org/desk", env=hub.env)
    assert [line["gold"]["team"]["other"] for line in result.lines] == [0, 1, 0] and "cannot be reached" in result.err


def test_a_revision_is_honoured_and_a_known_dataset_is_pinned(hub):
    name = "LocalLLaMA/typed-decisions"
    for id, revision in (("newest", "main"), ("tagged", "v1"), ("pinned", PINNED[name])):
        hub.add(name, {"data/test.jsonl": jsonl(id)}, revisions=[revision])
    assert [listed(hub, f"hf://datasets/{name}{at}")[0][1] for at in ("", "@v1")] == ["pinned", "tagged"]
    assert "no such revision" in run("cases", f"hf://datasets/{name}@v9", env=hub.env).err


def test_a_private_dataset_opens_with_the_users_token_and_shows_progress(hub):
    hub.add("org/secret", {"train.jsonl": jsonl("a", state="x" * 3 * 10**6)}, token="hf_secret")
    refused = run("cases", "hf://datasets/org/secret", env=hub.env)
    assert refused.code == 2 and refused.err.count("\n") == 1
    opened = run("cases", "hf://datasets/org/secret", env=hub.env | {"HF_TOKEN": "hf_secret"})
    assert opened.code == 0 and "3 of 3 MB" in opened.err and "hf_secret" not in opened.err


@pytest.mark.parametrize(
    ("files", "part", "expected"),
    [
        (["data/train-00000-of-00001.parquet", "dataset_infos.json"], "", ["train-00000-of-00001.jsonl"]),
        (["en/train/0000.parquet", "en/test/0000.parquet"], "", ["test.jsonl", "train.jsonl"]),
        (["en/train.jsonl", "de/dev.jsonl.gz"], "de", ["dev.jsonl.gz"]),
        (["desk_train.jsonl", "desk_test.jsonl", "train.csv"], "desk_test.jsonl", ["test.jsonl"]),
    ],
)
def test_without_a_card_the_names_tell_the_splits(files, part, expected):
    _, splits = dataset_files.choose(Repo("org/x", tuple(files), id="org/x"), part)
    assert list(dataset_files.copy_names(splits)) == expected


def test_several_configs_ask_for_a_choice():
    with pytest.raises(KevuiError, match="several configs: de, en"):
        dataset_files.choose(Repo("org/x", ("de/train.jsonl", "en/train.jsonl"), id="org/x"), "")
