"""What a run starts from: a Laya checkpoint, a plain encoder, or the probe."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kevui import models
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.formats.text import script
from kevui.layouts.base import Settings
from kevui.layouts.tokenizer import import_transformers
from kevui.models import probe, python_function, recorded, server
from kevui.models.checkpoints import pretrained
from kevui.models.checkpoints.checkpoint import explained
from kevui.models.checkpoints.laya import CONFIG, LayaNetwork
from kevui.models.probe import encoder as encoders
from kevui.storage import runs, sources
from kevui.storage.hub import downloading
from kevui.storage.runs import Kind, RunFolder, Runs
from kevui.training.material import Material, labelled

MANY_OPTIONS = 20
"""With more, a small encoder has little room for the state, and the probe learns better."""
_KINDS = "Name a Laya checkpoint, an encoder such as sentence-transformers/all-MiniLM-L6-v2, or `probe`."


@dataclass(frozen=True)
class Network:
    """What the small files of a checkpoint or an encoder tell."""

    repo: downloading.Repo
    settings: Settings
    shape: Any
    """The encoder's config."""
    head_layers: int

    @property
    def positions(self) -> int:
        """The most tokens that it can read, or with rotary positions, the most that it was made for."""
        return pretrained.positions(self.shape) or getattr(self.shape, "max_position_embeddings", None) or 512


@dataclass(frozen=True)
class Base:
    name: str
    kind: Kind
    network: Network | None = None
    """None for the probe."""
    parent: RunFolder | None = None
    """The run whose checkpoint this is."""
    why: str | None = None
    """Why it stands in for the default."""


def find(name: str | None, material: Material, known: Runs) -> Base:
    """Nothing large is downloaded."""
    if not name:
        return _default(material)
    if probe.is_named(name):
        return Base(name, "probe")
    if name.startswith(runs.PREFIX):
        run = known.read(name)
        return replace(of_checkpoint(str(known.checkpoint(run.id))), name=run.name)
    if name == models.NONE or name.startswith((*server.PREFIXES, recorded.PREFIX, python_function.PREFIX)):
        raise KevuiError(f"That kind of model cannot be trained. {_KINDS}")
    return of_checkpoint(name)


def of_checkpoint(name: str) -> Base:
    """A folder or a Hub id, of a Laya checkpoint or a plain encoder."""
    repo = downloading.open_repo(name)
    name = name if repo.id else sources.absolute(name)
    if probe.CONFIG in repo.files:
        raise KevuiError("A probe cannot be trained further. Use `--model probe`, which starts afresh in seconds.")
    with explained(name):
        if settings := LayaNetwork.settings(repo):
            return _laya(name, repo, settings)
        folder, config = pretrained.small_files(repo)
        if not config:
            raise KevuiError(f"{name} has neither {CONFIG} nor config.json. {_KINDS}")
        shape = _shape(folder)
        _check_encoder(name, shape, config)
        return Base(name, "encoder", Network(repo, Settings("laya", str(folder), 512, 192), shape, 0))


def _default(material: Material) -> Base:
    try:
        return of_checkpoint(models.DEFAULT)
    except downloading.Unavailable as error:
        why = f"{models.DEFAULT} cannot be downloaded: {error.cause}."
    most = max((len(case.questions[name].keys) for case, name in labelled(material.chosen)), default=0)
    if most > MANY_OPTIONS:
        return Base(probe.NAME, "probe", why=f"{why} A question has {most:,} options, so this trains the probe.")
    name = encoders.chosen_for([script(case.state) for case in material.chosen])
    name = encoders.ENGLISH if name == "none" else name
    return replace(of_checkpoint(name), why=f"{why} So this trains {name} under a fresh head.")


def _laya(name: str, repo: downloading.Repo, settings: Settings) -> Base:
    folder = repo.fetch([CONFIG])
    if not (folder / "tokenizer").is_dir():
        raise KevuiError(f"{name} has no `tokenizer` folder, which Laya's trainer needs. Copy or download it again.")
    config = json.loads((folder / CONFIG).read_bytes())
    shape = _shape(folder / "encoder" if (folder / "encoder").is_dir() else config["encoder"])
    settings = settings.over(Settings(max_length=512, head_length=192))
    return Base(
        name, "laya", Network(repo, settings, shape, config.get("head_layers", 2)), RunFolder.of_checkpoint(folder)
    )


def _shape(place: Path | str) -> Any:
    return import_transformers().AutoConfig.from_pretrained(place, trust_remote_code=False)


def _check_encoder(name: str, shape: Any, config: Json) -> None:
    transformers = import_transformers()
    is_encoder = type(shape) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not config.get("is_encoder_decoder")
    if not is_encoder:
        raise KevuiError(f"{name} is a `{shape.model_type}` model, and not an encoder. {_KINDS}")
    if not getattr(transformers.MODEL_MAPPING[type(shape)], "_supports_sdpa", True):
        remedy = f"Use a BERT, RoBERTa or ModernBERT encoder, or `--model probe:{name}`."
        raise KevuiError(f"Laya needs SDPA attention, which `{shape.model_type}` models lack. {remedy}")
