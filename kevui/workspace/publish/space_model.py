"""What a Space gets of a model: a local checkpoint's files, and predictions to show while it loads."""

import re
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import urlsplit

from kevui import models
from kevui.errors import KevuiError
from kevui.models import probe, python_function, recorded, server
from kevui.models.base import Decision, Prediction
from kevui.models.cache import CachedModel
from kevui.models.checkpoints.checkpoint import Checkpoint
from kevui.models.shipped import Shipped
from kevui.storage.hub.remote import Content
from kevui.storage.runs import RunFolder
from kevui.workspace import playground, query
from kevui.workspace.dataset import Dataset
from kevui.workspace.feedback import Feedback
from kevui.workspace.publish import run_weights
from kevui.workspace.publish.space_data import plain_name

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")


@dataclass(frozen=True)
class SpaceModel:
    name: str | None
    """As the Spacefile gives it."""
    files: dict[str, Content] = field(default_factory=dict)
    extra: str | None = None
    """The optional dependencies that it needs, by their name in pyproject.toml."""

    @classmethod
    def of(cls, given: str | None) -> "SpaceModel":
        from kevui.models.probe.saved import SavedProbe

        found = models.find(given) if given and can_record(given) else None
        if not isinstance(found, Checkpoint | SavedProbe):
            return cls(given)
        extra = "kev" if isinstance(found, Checkpoint) and found.kind == "Kev" else None
        if found.repo.id or found.repo.folder is None:
            return cls(given, extra=extra)
        local = found.repo.folder.resolve()
        run = RunFolder.of_checkpoint(local)
        folder = f"model/{plain_name(f'run-{run.id}' if run else local.name)}"
        if isinstance(found, SavedProbe):
            files = run_weights.of_probe(local, folder)
        else:
            files = run_weights.of_laya(local) if run else {name: local / name for name in found.repo.files}
        return cls(folder, {f"{folder}/{name}": content for name, content in files.items()}, extra)


def check(name: str | None) -> None:
    models.check_name(name)
    name = name or ""
    is_local_server = name.startswith(server.PREFIXES) and _LOOPBACK.fullmatch(urlsplit(name).hostname or "")
    if is_local_server or name.startswith((recorded.PREFIX, python_function.PREFIX)):
        remedy = "Name a checkpoint or a public server."
        raise KevuiError(f"A Space cannot run `{name}`, which is on this machine alone. {remedy}")


def can_record(name: str | None) -> bool:
    """The probe's predictions cannot be recorded, since they change as the gold does."""
    return name != models.NONE and not probe.is_named(name)


def record(dataset: Dataset, name: str | None, shown: str | None, cases: int, feedback: Feedback) -> Shipped:
    check(name)  # The name may come from the Space's Spacefile, which must not run code on this machine.
    found: list[models.Found] = []

    def on_found(its: models.Found) -> None:
        found.append(its)
        feedback.model_found(its)

    model = CachedModel(models.load(name, on_found, feedback.progress("downloading")))
    first = [standing.case for standing in dataset.standings(islice(query.select(dataset), cases))]
    examples = [playground.read(example["form"]).case for example in playground.examples()]
    decisions = [Decision(case, question) for case in [*first, *examples] for question in case.questions]
    report, answers, step = feedback.progress("predicting"), list[Prediction](), max(model.info.at_once, 8)
    for start in range(0, len(decisions), step):
        answers += model.predict(decisions[start : start + step])
        report(len(answers), len(decisions))
    return Shipped.of(shown or found[-1].name, found[-1].stand_in, zip(decisions, answers, strict=True))
