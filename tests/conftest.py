import gc
import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from kevui.cli import main
from kevui.storage import accounts
from tests.support import checkpoints, forking, rows
from tests.support.forking.server import BETWEEN_COLLECTIONS
from tests.support.hub import Hub
from tests.support.people import PASSWORD, PEOPLE
from tests.support.processes import App, Result

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")
# Hypothesis also draws the literals of whichever of our modules are imported. A seeded test would then get other
# examples after any edit to the source, and according to which tests its worker had run before.
providers.is_local_module_file = lambda _: False

# Tests run side by side. One's threads must not spin while they wait.
os.environ.update(OMP_WAIT_POLICY="PASSIVE", OPENBLAS_NUM_THREADS="1")
gc.set_threshold(BETWEEN_COLLECTIONS)


def pytest_collection_finish():
    gc.freeze()  # The libraries' objects are there for good, and need not be searched for cycles again and again.


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    names = {"KEVUI_CACHE": "cache", "KEVUI_DATA": "data", "GRADIO_TEMP_DIR": "gradio"}
    os.environ.update({name: str(home / folder) for name, folder in names.items()}, KEVUI_AUTHOR="ada")
    os.environ["KEVUI_ENCODER"] = "none"  # Otherwise every app with an unlabelled case would load one.


@pytest.fixture(autouse=True)
def _fresh_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("KEVUI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("KEVUI_DATA", str(tmp_path / "home"))


@pytest.fixture
def encoder(_fresh_folders, tmp_path_factory, monkeypatch):
    """The probe's real default, with embeddings that tests share."""
    monkeypatch.delenv("KEVUI_ENCODER")
    monkeypatch.setenv("KEVUI_CACHE", str(tmp_path_factory.getbasetemp() / "probe-cache"))


@pytest.fixture
def train(tmp_path):
    """A split file with the cases a, b and c."""
    return rows.write(tmp_path / "data" / "train.jsonl", [rows.split_row(id) for id in "abc"])


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Result(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture(scope="session")
def small_laya(tmp_path_factory):
    return checkpoints.laya(tmp_path_factory.mktemp("small-laya"))


@pytest.fixture(scope="session")
def small_causal(tmp_path_factory):
    return checkpoints.causal(tmp_path_factory.mktemp("small-causal"))


@pytest.fixture(scope="session")
def kev_tokenizer(tmp_path_factory):
    return str(checkpoints.kev_tokenizer(tmp_path_factory.mktemp("kev-tokenizer")))


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path / "hf")
    yield server
    server.stop()


@pytest.fixture
def start_app():
    apps = []

    def start(*arguments, **options):
        apps.append(App(*arguments, **options))
        return apps[-1]

    yield start
    for app in apps:
        app.kill()


@pytest.fixture
def forked_workers(monkeypatch):
    """For an app that runs in the test's own process."""
    monkeypatch.setattr(sys, "executable", forking.python())


@pytest.fixture(scope="session")
def accounts_file(tmp_path_factory):
    path, hashed = tmp_path_factory.mktemp("accounts") / "accounts.json", accounts.hashed(PASSWORD)
    accounts.Accounts({name: accounts.Account(role, hashed) for name, role in PEOPLE.items()}).write(path)
    return path
