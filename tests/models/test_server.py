"""A real `laya.serve`, and a scripted server for the faults that it cannot be made to show."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import kevui
from tests.support.processes import free_port
from tests.support.rows import QUESTIONS, nested_row, write

GOOD = {
    "refund": {"probabilities": {"true": 0.7, "false": 0.29}},
    "team": {"probabilities": {"other": 0.5, "billing": 0.25, "depot": 0.25}},
    "urgency": {"probabilities": {"2": 1, "1": 0, "0": 0}},
}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append(
            (self.headers["Authorization"], json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        )
        status, body, headers = self.server.script.pop(0) if self.server.script else (200, {"answers": GOOD}, {})
        if status is None:
            self.server.over.wait(body)
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
    server.script, server.seen, server.waits, server.over = [], [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    monkeypatch.setattr(time, "sleep", server.waits.append)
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
    server.script = [(429, {}, {"Retry-After": "7"}), (None, 0, {}), (503, {}, {}), (408, {}, {})]
    answers = list(kevui.open(one).predict(f"{server.url}#kev-latest"))
    assert server.waits == [7, 1, 2, 4] and server.seen[0][1]["model"] == "kev-latest"
    assert [list(answer.probabilities.values()) for answer in answers[:2]] == [
        pytest.approx([29 / 99, 70 / 99]),
        [0.25, 0.25, 0.5],
    ]


def test_answers_are_cached_only_under_a_models_name(server, one):
    for name in (server.url, server.url, f"{server.url}#v1", f"{server.url}#v1"):
        list(kevui.open(one).predict(name))
    assert len(server.seen) == 3


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ([(429, {"detail": "Slow down, sesame."}, {})] * 5, "HTTP 429 (Slow down, [key])"),
        ([(429, {"detail": {"message": "Quota"}}, {"Retry-After": "3600"})], "(Quota)"),
        ([(401, {"detail": [{"msg": "Bad key sesame"}]}, {})], "Check its key"),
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
        (200, {"answers": {"refund": {"noul": 7}, "team": {"probabilities": {"billing": 1, "sales": 0}}}}, {})
    ]
    result = cli("predict", one, "--model", server.url)
    causes = zip(["not probabilities", "sales", "no answer"], result.lines, strict=True)
    assert result.code == 0 and all(cause in line["error"] for cause, line in causes)


def test_a_key_goes_only_to_its_own_server_and_never_in_an_address(server, one, cli, monkeypatch):
    monkeypatch.setenv("KEVUI_API_KEYS", f"http://127.0.0.1:1=sesame https://127.0.0.1:{server.server_port}=sesame")
    monkeypatch.setenv("TYPESAFE_API_KEY", "sesame")
    assert cli("predict", one, "--model", server.url).code == 0 and server.seen[0][0] is None
    for command in ("predict", "open"):
        result = cli(command, one, "--model", server.url.replace("//", "//me:sesame@"))
        assert result.code == 2 and "sesame" not in result.err
