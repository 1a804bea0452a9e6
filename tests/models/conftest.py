import os
import subprocess
import time
import urllib.request

import pytest

import kevui
from tests.support import checkpoints, forking
from tests.support.processes import free_port
from tests.support.rows import DEMO, nested_row, write

SERVE = """
import sys, laya, laya.serve, uvicorn
router = laya.Router(device="cpu")
for name in ("english", "multilingual"):
    router.attach(name, laya.load(sys.argv[1], device="cpu"))
uvicorn.run(laya.serve.create_app(router), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
"""


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Six demo cases, with every type of question and of state."""
    cases = list(kevui.open(DEMO, split="train").cases())[:6]
    rows = [nested_row(c.id, c.state, {name: q.typed() for name, q in c.questions.items()}, {}) for c in cases]
    return write(tmp_path_factory.mktemp("sample") / "train.jsonl", rows)


@pytest.fixture(scope="session")
def small_qwen(tmp_path_factory):
    return checkpoints.qwen(tmp_path_factory.mktemp("small-qwen"))


@pytest.fixture(scope="session")
def laya_server(small_laya):
    """A real `laya.serve` on loopback, whose key is `sesame`."""
    port = free_port()
    process = subprocess.Popen(
        [forking.python(), "-c", SERVE, small_laya, str(port)], env=os.environ | {"LAYA_API_KEY": "sesame"}
    )
    try:
        while process.poll() is None:
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/health")
                break
            except OSError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()
