"""A real `laya.serve`, and a stand-in for the hosted service, which also fails on cue."""

import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import kevui
from tests.support.processes import free_port
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.system_one import Service


@pytest.fixture
def server(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Service)
    server.script, server.seen, server.waits, server.over = [], [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    monkeypatch.setattr("kevui.models.server.time", SimpleNamespace(sleep=server.waits.append))
    yield server
    server.over.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def one(tmp_path):
    return write(tmp_path / "train.jsonl", [nested_row("a")])


def test_a_real_server_gives_its_checkpoints_answers_and_needs_its_key(
    laya_server, small_laya, sample, cli, monkeypatch
):
    refused = cli("predict", sample, "--model", laya_server)
    assert refused.code == 2 and "KEVUI_API_KEYS" in refused.err
    monkeypatch.setenv("KEVUI_API_KEYS", f"https://example.invalid=other {laya_server}=sesame")
    served, local = (kevui.open(sample).predict(name) for name in (f"{laya_server}/v1/", str(small_laya)))
    assert [dict(a.probabilities) for a in served] == [pytest.approx(dict(a.probabilities), abs=3e-4) for a in local]
    assert "reconstructed" in cli("encode", sample, "--model", laya_server).err


def test_a_case_over_a_real_servers_limits_is_split_and_only_the_culprit_fails(laya_server, tmp_path, monkeypatch):
    monkeypatch.setenv("KEVUI_API_KEYS", f"{laya_server}=sesame")
    questions = {f"q{n}": QUESTIONS["refund"] for n in range(70)} | {
        "listed": QUESTIONS["team"] | {"criteria": ["a", "b"]}
    }
    questions["wide"] = QUESTIONS["team"] | {"criteria": list(map(str, range(101)))}
    answers = list(
        kevui.open(write(tmp_path / "train.jsonl", [nested_row("a", "s", questions, {})])).predict(laya_server)
    )
    assert [answer.question for answer in answers if answer.error] == ["wide"] and "413" in answers[-1].error


def test_busy_and_broken_replies_are_retried_with_backoff_and_retry_after(server, one):
    server.script = [
        (429, {}, {"Retry-After": "7"}),
        (None, 0, {}),
        (503, {}, {"Retry-After-Ms": "2500"}),
        (408, {}, {}),
    ]
    answers = list(kevui.open(one).predict(f"{server.url}#kev-latest"))
    assert server.waits == [7, 1, 2.5, 4] and server.seen[0][1]["model"] == "kev-latest"
    assert [list(answer.probabilities.values()) for answer in answers[:2]] == [
        pytest.approx([29 / 99, 70 / 99]),
        [0.25, 0.25, 0.5],
    ]


@pytest.mark.parametrize(("model", "requests"), [("", 2), ("#kev-latest", 2), ("#jev-1.13.0", 1)])
def test_answers_are_cached_only_under_a_version(server, one, model, requests):
    for _ in range(2):
        assert not any(answer.error for answer in kevui.open(one).predict(server.url + model))
    assert [request["model"] for _, request in server.seen] == [model[1:] or "jev-latest"] * requests


def test_a_fault_names_its_field_and_only_one_in_a_question_is_sought_by_halving(server, one, tmp_path, cli):
    unknown = cli("predict", one, "--model", f"{server.url}#other")
    assert (unknown.code, len(server.seen)) == (2, 1) and "(model: " in unknown.err and "#MODEL" in unknown.err
    lines = cli("predict", write(tmp_path / "number.jsonl", [nested_row("a", 7)]), "--model", server.url).lines
    assert len(server.seen) == 2 and ["(state." in line["error"] for line in lines] == [True] * 3
    questions = QUESTIONS | {"urgency": QUESTIONS["urgency"] | {"criteria": list("abcdefghijk")}}
    data = kevui.open(write(tmp_path / "levels.jsonl", [nested_row("a", "s", questions, {})]))
    refund, team, urgency = (answer.error for answer in data.predict(server.url))
    assert (refund, team) == (None, None) and "questions.urgency.score.criteria: " in urgency


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([(429, {"detail": "Slow down, sesame."}, {})] * 5, "HTTP 429 (Slow down, [key])"),
        ([(429, {"detail": {"message": "Quota"}}, {"Retry-After": "3600"})], "(Quota)"),
        ([(401, {"detail": [{"msg": "Bad key sesame"}]}, {})], "Check its key"),
        ([(402, {"error": "No credit"}, {})], "(No credit)"),
        ([(403, {"error": {"message": "Key sesame is revoked"}}, {})], "(Key [key] is revoked)"),
        ([(404, {"message": "No such model"}, {})], "(No such model)"),
        ([(404, b"No such route", {"Content-Type": "text/plain"})], "(No such route)"),
        ([(307, {}, {"Location": "/elsewhere"})], "redirect"),
        ([(200, "<html>", {})], "System One"),
        ([(None, 30, {})], "did not answer within 0.3 s"),
    ],
)
def test_a_fault_is_one_clear_message_without_the_key(server, one, cli, monkeypatch, script, cause):
    monkeypatch.setenv("KEVUI_API_KEYS", f"{server.url}=sesame")
    monkeypatch.setenv("KEVUI_TIMEOUT", "0.3" if script[0][0] is None else "60")
    server.script = list(script)
    result = cli("predict", one, "--model", server.url)
    assert (result.code, result.out) == (2, "") and cause in result.err.splitlines()[-1] and "sesame" not in result.err
    assert [key for key, _ in server.seen] == ["Bearer sesame"] * len(script)


def test_a_server_that_is_not_there(server, one, cli):
    assert "cannot be reached" in cli("predict", one, "--model", f"http://127.0.0.1:{free_port()}").err


def test_a_reply_with_the_wrong_keys_is_an_error_line(server, one, cli):
    server.script = [
        (200, {"answers": {"refund": {"noul": 7}, "team": {"probabilities": {"billing": 1, "sales": 0}}}}, {}),
        (200, {"answers": {"refund": {"type": "noul", "error": "max_length_exceeded"}}}, {}),
    ]
    result = cli("predict", one, "--model", server.url)
    causes = zip(["not probabilities", "sales", "no answer"], result.lines, strict=True)
    assert result.code == 0 and all(cause in line["error"] for cause, line in causes)
    assert "max_length_exceeded" in cli("predict", one, "--model", server.url).lines[0]["error"]


def test_a_key_goes_only_to_its_own_server_and_never_in_an_address(server, one, cli, monkeypatch):
    monkeypatch.setenv("KEVUI_API_KEYS", f"http://127.0.0.1:1=sesame https://127.0.0.1:{server.server_port}=sesame")
    monkeypatch.setenv("TYPESAFE_API_KEY", "sesame")
    assert cli("predict", one, "--model", server.url).code == 0 and server.seen[0][0] is None
    for command in ("predict", "open"):
        result = cli(command, one, "--model", server.url.replace("//", "//me:sesame@"))
        assert result.code == 2 and "sesame" not in result.err
