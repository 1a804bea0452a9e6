"""The three shapes in which a Kev checkpoint is saved, read into one description."""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from kevui.errors import KevuiError
from kevui.layouts import kev, tokenizer
from kevui.layouts.base import Settings
from kevui.storage.hub.downloading import Repo

EXPORT_VERSION = 1
_UPSTREAM_LIMITS = Settings(state_length=65_536, max_length=73_728, max_questions=sys.maxsize)
"""The limits of Kev's own server. They are used because a checkpoint does not say what lengths it was trained on."""
_DELIMITERS = ("state", "question", "option", "end_option", "decide")


@dataclass(frozen=True)
class KevShape:
    settings: Settings
    head: dict[str, Any]
    temperature: float
    base: str | None = None
    """The repository of the backbone, if that is not the checkpoint's own."""
    backbone: str = ""
    """The folder of a backbone that the checkpoint holds."""
    adapter: str | None = None
    stored_in_bf16: bool = False


def read(repo: Repo) -> KevShape | None:
    if "head.pt" in repo.files:
        return _upstream(repo)
    if "run.json" in repo.files:
        return _training_run(repo)
    config = json.loads(_file(repo, "config.json").read_bytes()) if "config.json" in repo.files else {}
    return _export(repo, config) if config.get("model_type") == "decision_model" else None


def _upstream(repo: Repo) -> KevShape:
    import torch

    path = _file(repo, "head.pt")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # torch's own message advises loading it unsafely.
        fault = f"head.pt of {repo.name} is damaged, or holds code, which kevui never runs."
        raise KevuiError(f"{fault} Save it again.") from None
    base = _pinned(repo, saved["base"], saved.get("base_revision"))
    settings = Settings("kev", base, options_apart=bool(saved.get("option_isolation")), variant=kev.UPSTREAM)
    shape = KevShape(settings.over(_UPSTREAM_LIMITS), saved["head"], saved.get("temperature") or 1.0)
    shape = replace(shape, stored_in_bf16=str(saved.get("weights_dtype")).endswith(("bf16", "bfloat16")))
    return shape if saved.get("weights", "lora") == "full" else replace(shape, base=base, adapter="")


def _training_run(repo: Repo) -> KevShape:
    run = json.loads(_file(repo, "run.json").read_bytes())
    base = _pinned(repo, run["parent"], run.get("revision"))
    head = _head(repo, "head.safetensors")
    return KevShape(Settings("kev", base), head, run.get("temperature") or 1.0, base, adapter="adapter/")


def _export(repo: Repo, config: dict[str, Any]) -> KevShape:
    if config.get("format_version") != EXPORT_VERSION:
        versions = f"format version {config.get('format_version')}, and kevui reads {EXPORT_VERSION}"
        raise KevuiError(f"{repo.name} has {versions}. Upgrade kevui.")
    backbone, words = (_inside(repo, config[part]["path"]) for part in ("backbone", "tokenizer"))
    folder = str(repo.fetch(repo.matching(f"{words}/*")) / words)
    stated, actual = config["tokenizer"]["delimiters"], kev.delimiter_ids(tokenizer.load(folder))
    if isinstance(stated, dict):
        stated = [stated[name] for name in _DELIMITERS] if stated.keys() >= set(_DELIMITERS) else list(stated.values())
    if stated != actual:
        ids = f"the delimiter ids {stated}, and its tokenizer gives {actual}"
        raise KevuiError(f"{repo.name} was trained with {ids}. Put back the tokenizer that it was exported with.")
    limits = config.get("limits") or {}
    settings = Settings(
        "kev",
        folder,
        max_length=limits.get("max_row_tokens"),
        state_length=limits.get("max_state_tokens"),
        max_questions=limits.get("max_questions"),
        max_options=limits.get("max_options"),
    )
    head = _head(repo, _inside(repo, config["head"]["path"]))
    in_bf16 = config["backbone"].get("dtype") == "bfloat16"
    return KevShape(settings, head, config.get("temperature") or 1.0, backbone=f"{backbone}/", stored_in_bf16=in_bf16)


def _head(repo: Repo, name: str) -> dict[str, Any]:
    from safetensors.torch import load_file

    return load_file(_file(repo, name))


def _file(repo: Repo, name: str) -> Path:
    if name not in repo.files:
        raise KevuiError(f"{repo.name} lacks {name}. Copy or download it again.")
    return repo.fetch([name]) / name


def _inside(repo: Repo, path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise KevuiError(f"The config of {repo.name} points outside it, at {path}. Mend it.")
    return PurePosixPath(path).as_posix()


def _pinned(repo: Repo, base: str, revision: str | None) -> str:
    for folder in (Path(base), (repo.folder or Path()) / base):
        if folder.is_dir():
            return str(folder.absolute())
    return f"{base}@{revision}" if revision else base
