"""Imports the heavy libraries once, and forks for each `client.py` that calls. It ends with its standard input."""

import atexit
import contextlib
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback

PRELOADED = [
    "anyio._backends._asyncio",
    "gradio.http_server",
    "kevui.cli",
    "kevui.ui.server",
    "laya.agent",
    "plotly.basedatatypes",
    "plotly.graph_objects",
    "pydantic.v1",
    "scipy.optimize",
    "sklearn.linear_model",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "transformers.models.modernbert.modeling_modernbert",
    "uvicorn",
]
BETWEEN_COLLECTIONS = 50_000
"""New objects. At Python's 700, searching for cycles is much of the work of loading a tokenizer or a library."""


def preload():
    for name in PRELOADED:
        importlib.import_module(name)


def let_browsers_keep_scripts():
    """No upgrade comes during a run, and to ask after a hundred scripts is a third of the work of opening a page."""
    from kevui.ui.auth import guard

    guard.CACHING["/kevui/"] = "max-age=3600"


def serve(listener):
    gc.disable()
    preload()
    gc.freeze()  # Otherwise each fork's first collection would copy all of this memory.
    gc.set_threshold(BETWEEN_COLLECTIONS)
    gc.enable()
    let_browsers_keep_scripts()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # So that nobody need wait for the children.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if os.fork() == 0:
                listener.close()
                os._exit(status_of(attend, client))


def attend(client):
    """Runs the client's command in a further fork, to tell the client how that ends and to kill it with the client."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(client, 1, 3)[1]
    from_client = client.makefile("rb")
    request = json.loads(from_client.readline())
    child = os.fork()
    for number, stream in enumerate(streams):
        if child == 0:
            os.dup2(stream, number)
        os.close(stream)
    if child == 0:
        os._exit(status_of(run, *request))

    def pass_on_signals():
        with contextlib.suppress(OSError):
            while number := from_client.read(1):
                os.kill(child, number[0])
            os.kill(child, signal.SIGKILL)

    threading.Thread(target=pass_on_signals, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with contextlib.suppress(OSError):
        client.sendall(b"%d" % status)


def run(arguments, environment, folder):
    """As `python [-P] -c CODE ...` or `python [-P] -m MODULE ...` would."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    read_hub_settings_again()
    search = environment.get("PYTHONPATH", "").split(os.pathsep)
    is_safe_path = arguments[0] == "-P"
    sys.path[:1] = filter(None, search if is_safe_path else [folder, *search])
    flag, target, *rest = arguments[1:] if is_safe_path else arguments
    sys.argv = [flag, *rest]
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    try:
        if flag == "-c":
            exec(target, {"__name__": "__main__"})
        else:
            assert flag == "-m", f"a fork cannot run {arguments}"
            runpy.run_module(target, run_name="__main__", alter_sys=True)
    finally:
        atexit._run_exitfuncs()


def read_hub_settings_again():
    """The Hub's client read its address and folders on import, and a test may have named others since."""
    from huggingface_hub import constants, hf_api

    importlib.reload(constants)
    hf_api.api.endpoint = constants.ENDPOINT


def status_of(function, *arguments):
    """For `os._exit`, which spares a fork the second that it takes to tear the libraries down."""
    try:
        function(*arguments)
        return 0
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        with contextlib.suppress(OSError):
            sys.stdout.flush()


if __name__ == "__main__":
    sys.executable = sys.argv[2]
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
