import json
import re
import socket
import subprocess
import sys

import httpx
import pytest

import kevui
from kevui.ui.endpoints import ENDPOINTS
from tests.support import forking, processes
from tests.support.processes import App
from tests.support.rows import ROOT, compact, nested_row, split_row, write

VISITOR = {"X-Kevui-Visitor": "a" * 32}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "secret.txt").write_text("secret")
    file_record = {"path": str(folder / "secret.txt"), "meta": {"_type": "gradio.FileData"}}
    write(
        folder / "train.jsonl", [split_row("a"), nested_row("file", file_record), nested_row("huge", "word " * 10**6)]
    )
    return folder


@pytest.fixture(scope="module")
def local(folder):
    app = App(folder, "--model", "none")
    yield app
    app.kill()


@pytest.fixture(scope="module")
def space(folder):
    """`python app.py` as a Space runs it, but on loopback."""
    data = kevui.open(folder / "train.jsonl", author="Dolores")
    data.label("file", "team", "billing", note="hush, an undone note"), data.undo()
    data.label("file", "team", "other", note="hush, a note")
    (folder / "Spacefile").write_text("version: 1\ntitle: Desk <b>${1+1}\ndataset: train.jsonl\nmodel: none\n")
    (folder / "app.py").write_bytes((ROOT / "app.py").read_bytes())
    app = App("--host", "127.0.0.1", command=[sys.executable, folder / "app.py"], env={"SPACE_ID": "org/name"})
    yield app
    app.kill()


def correction(app, id):
    case = app.call("cases", refs=["train.jsonl/a"])["value"][0]
    question = case["questions"][0]
    seen = {"fingerprint": question["fingerprint"], "heads": question["heads"], "base": [["false", 1]]}
    return {"id": id, "kind": "correction", "ref": case["ref"], "question": "refund", "gold": [["true", 1]], **seen}


def test_it_prints_its_url(local):
    assert local.printed == local.url


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_another_page_cannot_drive_it(local, headers):
    assert local.post("list", {}, headers)[0] == 403
    assert local.get("", headers)[0] == 403
    assert local.post("list", {}, {"Origin": local.url.rstrip("/")})[0] == 200


def test_an_action_that_arrives_twice_is_kept_once(local):
    action = correction(local, "sent-twice")
    for batch in ([action, action], [action]):
        history = local.call("act", actions=batch)["value"]["cases"][0]["history"]
    assert [entry["id"] for entry in history] == ["sent-twice"]


@pytest.mark.parametrize(
    "fault", [{"kind": "saved"}, {"gold": None}, {"question": 3}, {"gold": [["true", -1]]}, {"id": ""}]
)
def test_a_malformed_action_does_not_enter_the_journal(local, fault):
    assert "error" in local.call("act", actions=[correction(local, "malformed") | fault])


def test_a_malformed_request_gets_one_clear_error(local):
    for name in ENDPOINTS:
        assert "`$.revision`" in local.call(name, revision=7)["error"]
    decision = {"refs": ["train.jsonl/a"], "question": "team"}
    for name, request, told in [
        ("cases", {}, "missing required field `refs`"),
        ("cases", {"refs": [1]}, "`$.refs[0]`"),
        ("state", {"refs": []}, "named no case"),
        ("score", {"slot": 2}, "`$.slot`"),
        ("play", {"form": {"state": "text"}}, "`$.form.state`"),
        ("compare", decision | {"other": {"tokenizer": 3}}, "by name"),
        ("act", {"actions": [correction(local, "malformed") | {"kind": "\ud800"}]}, "cannot read"),
    ]:
        assert told in local.call(name, **request)["error"]
    for text in ('"{"', '"[]"', "3"):
        reply = httpx.post(f"{local.url}gradio_api/run/list", content=f'{{"data": [{text}]}}', trust_env=False)
        assert "cannot read" in json.loads(reply.json()["data"][0])["error"]


def test_what_strict_json_refuses_still_travels_both_ways(local):
    state = '{"half": "\\ud800", "big": 1000000000000000000000000000000}'
    request = f'{{"state": {state}, "questions": {{"\\udc00": {{"type": "noul", "instructions": "Is it?"}}}}}}'
    form = local.call("form", text=request)["value"]
    played = local.call("play", form=form, original=form, focus=0, settings={"max_length": float("nan")})["value"]
    assert json.loads(played["request"])["state"] == json.loads(state) and form["questions"][0]["id"] == "\udc00"


def test_a_state_cannot_make_gradio_serve_a_file(local, folder):
    status, body = local.post("cases", {"refs": ["train.jsonl/file"]})
    assert status == 200 and isinstance(json.loads(body)["data"][0], str)
    assert local.get(f"gradio_api/file={folder / 'secret.txt'}")[0] == 403


def test_a_huge_state_travels_in_part_until_it_is_asked_for(local):
    assert len(local.post("cases", {"refs": ["train.jsonl/huge"]})[1]) < 40_000
    assert len(local.call("state", refs=["train.jsonl/huge"])["value"][1]) == 5 * 10**6


def test_the_spacefile_names_the_dataset_the_model_and_the_title(space):
    listed = space.call("list")["value"]
    assert (listed["dataset"]["files"], listed["models"][0]["phase"]) == (["train.jsonl"], "off")
    assert json.loads(space.get("config")[1])["title"] == "Desk <b>${1+1}"


def test_a_visitor_can_neither_name_nor_see_the_servers_paths_and_models(space, local, folder, tmp_path):
    other = write(tmp_path / "other.jsonl", [split_row("private")])
    handle = local.call("open", path=str(other))["value"]
    attempts = [
        space.call("open", VISITOR, path=str(other)),
        space.call("list", VISITOR, data=handle),
        space.call("upload", VISITOR, paths=[str(other)]),
        space.call("download", VISITOR, file="../secret.txt"),
        space.call("model", VISITOR, name=str(tmp_path)),
        space.call("model", VISITOR, cancel=True),
        space.call("score", VISITOR, slot=0, split="train"),
        space.call(
            "tokens", VISITOR, refs=["train.jsonl/a"], questions=["team"], settings={"tokenizer": str(tmp_path)}
        ),
    ]
    assert [set(reply) for reply in attempts] == [{"error", "sandbox"}] * len(attempts)
    assert str(folder) not in json.dumps(space.call("list")["value"]["dataset"])


def test_a_visitor_gets_the_corrected_cases_and_no_authors_or_notes(space, folder):
    kevui.open(folder / "train.jsonl", author="Dolores").label("file", "refund", "true", note="hush, a later note")
    for _ in ("before they have a sandbox", "and in it"):
        (case,) = space.call("cases", VISITOR, refs=["train.jsonl/file"])["value"]
        assert case["questions"][1]["gold"] == [0, 0, 1] and case["history"] == []
        for where in ("hush", "by:dolores"):
            assert space.call("list", VISITOR, where=where)["value"]["count"] == 0
        space.call("act", VISITOR, actions=[])


@pytest.mark.parametrize("name", ["x.html", "x.svg"])
def test_a_download_is_an_inert_attachment_whatever_its_name(space, name):
    row = compact(split_row("a", "<script>document.title = 1</script>")) + "\n"
    with httpx.Client(base_url=f"{space.url}gradio_api/", headers=VISITOR, trust_env=False) as client:
        paths = client.post("upload", files={"files": (name, row)}).json()
        assert client.get(f"file={paths[0]}").status_code == 403
        data = space.call("upload", VISITOR, paths=paths)["value"]
        path = space.call("download", VISITOR, data=data, file=name)["value"]["path"]
        for reply in (client.get(f"file={path}"), client.get(f"file/{path}", headers={"Range": "bytes=0-"})):
            assert reply.text == row and reply.headers["content-type"] == "application/octet-stream"
            assert reply.headers["content-disposition"].startswith("attachment")


def test_a_restart_goes_back_to_the_port_where_a_browser_has_actions_waiting(train, start_app):
    app = start_app(train, "--model", "none")
    app.kill()
    command = [*forking.kevui(), "open", train, "--model", "none", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as again:
        printed = again.stdout.readline().strip()
        again.kill()
    assert printed == app.url


def test_a_port_in_use_is_a_clear_refusal(train):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = processes.run_forked(
            "open", train, "--model", "none", "--no-browser", "--port", taken.getsockname()[1]
        )
    assert result.code == 2 and "--port" in result.err and "Traceback" not in result.err


def test_a_browser_asks_again_for_our_scripts_and_keeps_those_of_gradio(space):
    """`space` is no fork. Forks let the browser keep everything."""

    def caching(path):
        return httpx.get(space.url + path, trust_env=False).headers.get("cache-control")

    gradios = re.search(rb"assets/index-[^.]+\.js", space.get("")[1])[0].decode()
    paths = ("kevui/js/review/index.js", gradios, "assets/missing.js")
    assert [caching(path) for path in paths] == ["no-cache", "private, max-age=86400", None]
