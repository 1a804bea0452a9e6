"""Predictions on Ray Data, with one model for each GPU, or else for each machine."""

import contextlib
import logging
import os
import pickle
import site
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kevui import models
from kevui.errors import KevuiError, first_line
from kevui.layouts.base import Settings
from kevui.models.base import Decision, Model, Prediction
from kevui.models.cache import CachedModel
from kevui.storage.folders import cache_folder

LOCAL = "local"
_RETRIES = 3


def predict(
    address: str, name: str, chosen: Settings, exact: bool, cache: bool, windows: Iterable[Sequence[Decision]]
) -> Iterator[list[Prediction]]:
    """The cases travel through Ray's object store, so only the model must be within the workers' reach."""
    with _connected(address) as ray:
        import pyarrow

        blocks = [ray.put(pyarrow.table({"window": [pickle.dumps(window)]})) for window in windows]
        if not blocks:
            return
        gpus = int(ray.cluster_resources().get("GPU", 0))
        machines = (node["Resources"] for node in ray.nodes() if node["Alive"])
        cores = [int(machine["CPU"]) for machine in machines if machine.get("CPU")]
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        answered = ray.data.from_arrow_refs(blocks).map_batches(
            _Predictor,
            batch_size=None,
            batch_format="pyarrow",
            fn_constructor_args=(name, chosen, exact, cache),
            compute=ray.data.ActorPoolStrategy(size=min(gpus or len(cores) or 1, len(blocks))),
            max_restarts=_RETRIES,
            max_task_retries=_RETRIES,
            **({"num_gpus": 1} if gpus else {"num_cpus": min(cores, default=1)}),
        )
        try:
            for row in answered.iter_rows():
                if isinstance(result := pickle.loads(row["answers"]), KevuiError):
                    raise result
                yield result
        except ray.exceptions.RayError as error:
            raise KevuiError(f"Ray's workers keep failing: {first_line(error)}. See Ray's logs.") from None


class _Predictor:
    def __init__(self, name: str, chosen: Settings, exact: bool, cache: bool) -> None:
        self._name, self._chosen, self._exact, self._cache = name, chosen, exact, cache
        self._model: Model | None = None

    def __call__(self, table: Any) -> Any:
        import pyarrow

        answers = [pickle.dumps(self._answer(window)) for window in table["window"].to_pylist()]
        return pyarrow.table({"answers": answers})

    def _answer(self, window: bytes) -> list[Prediction] | KevuiError:
        """An error is returned and not raised, because Ray would wrap its message in a traceback."""
        try:
            if self._model is None:
                loaded = models.load(self._name, exact=self._exact, chosen=self._chosen)
                self._model = CachedModel(loaded) if self._cache else loaded
            return self._model.predict(pickle.loads(window))
        except KevuiError as error:
            return error


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    with contextlib.ExitStack() as stack:
        stack.enter_context(_environment(_private_cluster(stack) if address == LOCAL else {}))
        try:
            import ray
            import ray.data
        except ImportError:
            raise KevuiError("--ray needs Ray. Install it: pip install 'ray[data]'") from None
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        own = {"_node_ip_address": "127.0.0.1", "include_dashboard": False} if address == LOCAL else {}
        if not ray.is_initialized():
            try:
                ray.init(address, log_to_driver=False, logging_level="error", **own)
            except (ConnectionError, ValueError) as error:
                raise KevuiError(f"Cannot reach Ray at {address}: {first_line(error)}. Check the address.") from None
            stack.callback(ray.shutdown)
        yield ray


def _private_cluster(stack: contextlib.ExitStack) -> dict[str, str]:
    """Ray asks cloud metadata addresses at start unless its home folder has this file, so it gets a home of its own."""
    from huggingface_hub import constants

    home = stack.enter_context(tempfile.TemporaryDirectory(prefix="kevui-ray-"))
    Path(home, "ray_bootstrap_config.yaml").write_text("cluster_name: kevui\nprovider: {type: local}\n")
    kept = {"HF_HOME": constants.HF_HOME, "KEVUI_CACHE": str(cache_folder()), "PYTHONUSERBASE": site.getuserbase()}
    loopback_only = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    return {"HOME": home, "USERPROFILE": home, "RAY_USAGE_STATS_ENABLED": "0", **kept, **loopback_only}


@contextlib.contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)
