"""kevui as a user runs it: in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import urllib.error
import urllib.request
import weakref
from typing import NamedTuple

import httpx

from tests.support import forking

KEVUI = [sys.executable, "-m", "kevui"]
_WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_LEFT_PORTS = []


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def run(*arguments, env=None, command=KEVUI, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, encoding="utf-8", env=os.environ | (env or {}), **options
    )
    return Result(done.returncode, done.stdout, done.stderr)


def run_forked(*arguments, **options):
    """For a command that would spend most of its time importing Gradio or torch."""
    return run(*arguments, command=forking.kevui(), **options)


def free_port(wanted=0):
    with socket.create_server(("127.0.0.1", wanted)) as probe:
        return probe.getsockname()[1]


def _port_for(app):
    """That of an app that is gone for good, if possible, because the browser has cached that address's scripts."""
    try:
        port = free_port(_LEFT_PORTS.pop())
    except (IndexError, OSError):
        port = free_port()
    weakref.finalize(app, _LEFT_PORTS.append, port)
    return port


class App:
    def __init__(self, *arguments, env=None, command=None, cwd=None):
        command = command or [*forking.kevui(), "open"]
        self.port = _port_for(self)
        self.url = f"http://127.0.0.1:{self.port}/"
        self._command = [*command, *map(str, arguments), "--no-browser", "--port", str(self.port)]
        self._options = {"env": os.environ | (env or {}), "cwd": cwd}
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True, **self._options)
        lines = iter(self.process.stdout.readline, "")  # On a Space, Gradio prints a line of its own first.
        self.printed = next(
            (line.strip() for line in lines if line.startswith("http") or "SYSTEM" not in self._options["env"]), ""
        )
        assert self.printed.startswith("http"), "the app did not start"

    def kill(self):
        self.process.kill()
        self.process.wait()
        if not self.process.stdout.closed:
            self.process.communicate()  # A fork outlives its client by a moment, and holds the pipe until it ends.

    def get(self, path, headers=None, body=None):
        request = urllib.request.Request(self.url + path, body, {"Content-Type": "application/json", **(headers or {})})
        try:
            with _WITHOUT_PROXY.open(request) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def post(self, name, request, headers=None):
        return self.get(f"gradio_api/run/{name}", headers, json.dumps({"data": [json.dumps(request)]}).encode())

    def sign_in(self, name, password):
        """The status, and the headers that later requests need."""
        reply = httpx.post(f"{self.url}login", data={"username": name, "password": password}, trust_env=False)
        return reply.status_code, {"Cookie": reply.headers.get("set-cookie", "").partition(";")[0]}

    def call(self, endpoint, headers=None, /, **request):
        """The reply's `value` or `error`."""
        status, body = self.post(endpoint, request, headers)
        assert status == 200, body
        return json.loads(json.loads(body)["data"][0])
