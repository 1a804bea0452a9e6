"""Deploy: from a dataset and a model to the files of a Space, and from those to the Hub."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

from kevui import models
from kevui.errors import KevuiError
from kevui.models import probe, python_function, recorded, server
from kevui.models.base import Decision, Prediction
from kevui.models.cache import CachedModel
from kevui.models.checkpoint import Checkpoint
from kevui.models.shipped import RECORDED_CASES, Shipped
from kevui.storage import hub_journal, hub_space, manifest, sources
from kevui.storage.hub_remote import Content, HubRevision, Remote
from kevui.workspace import playground, query
from kevui.workspace.dataset import Dataset
from kevui.workspace.predicting import Pace
from kevui.workspace.reporter import Reporter
from kevui.workspace.spacefile import Spacefile

ZERO_GPU = "zero-a10g"

_PREDICTIONS = "predictions.json"
_USERS_OWN = ("data/", "model/")
_OURS = ("kevui/", *_USERS_OWN, _PREDICTIONS)
"""An update removes stale files from these alone, so that a licence added on the Hub stays."""
_OF_A_NEW_SPACE = {".gitattributes", "README.md"}
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")


@dataclass(frozen=True)
class Deployed:
    place: str
    """The Space's address, or the folder of a dry run."""
    files: int
    predictions: int
    is_private: bool | None = None


def deploy(
    space: str,
    wanted: Spacefile,
    *,
    hardware: str | None = None,
    public: bool | None = None,
    secrets: Sequence[str] = (),
    recorded_cases: int = RECORDED_CASES,
    dry_run: Path | None = None,
    reporter: Reporter | None = None,
) -> Deployed:
    """`wanted` names the data and the model as this machine knows them. `secrets` names environment variables."""
    remote, reporter, hardware = Remote(space, "space"), reporter or Reporter(), _hardware(hardware)
    if problem := wanted.problem() or _model_problem(wanted.model):
        raise KevuiError(problem)
    if unset := [name for name in secrets if not os.environ.get(name)]:
        raise KevuiError(f"The secret {unset[0].partition('=')[0]} has no value. Set that environment variable first.")
    if dry_run and dry_run.exists() and (not dry_run.is_dir() or any(dry_run.iterdir())):
        raise KevuiError(f"{dry_run} is not an empty folder, and may hold corrections. Name a new one.")

    dataset = Dataset(sources.locate(wanted.dataset, read_only=True, progress=reporter.downloading))
    reporter.skipped(dataset.skipped())
    checkpoint = _checkpoint(wanted.model)
    data_name, data_files = _data(wanted.dataset, dataset)
    model_name, model_files = _weights(wanted.model, checkpoint)
    files = hub_space.program() | data_files | model_files
    head = None if dry_run else remote.head()
    if head:  # Before the predictions, which may take minutes.
        _check_update(remote, head, wanted, files, public)

    shipped = _predict(dataset, wanted.model, model_name, recorded_cases, reporter)
    stated = replace(wanted, dataset=data_name, model=model_name, predictions=_PREDICTIONS if shipped else None)
    extra = "kev" if checkpoint and checkpoint.kind == "Kev" else None
    files["requirements.txt"] = hub_space.requirements(extra=extra, zero_gpu=hardware == ZERO_GPU)
    files["README.md"] = hub_space.readme(wanted.title, is_team=wanted.mode == "team")
    files["Spacefile"] = stated.text().encode()
    if shipped:
        files[_PREDICTIONS] = shipped.content()
    if wanted.mode == "team" and not wanted.journal:
        reporter.warn("This Space has no journal on the Hub, so a restart loses its corrections. Name one: --journal.")
    elif wanted.mode == "team" and "HF_TOKEN" not in secrets:
        reporter.warn(f"The Space needs the secret HF_TOKEN to write to {wanted.journal}. See --secret.")

    counts = len(files), len(shipped.answers) if shipped else 0
    if dry_run:
        _write(files, dry_run)
        return Deployed(str(dry_run), *counts)
    if wanted.mode == "team" and wanted.journal and not Remote(wanted.journal, "dataset").create().is_private:
        reporter.warn(f"{wanted.journal} is public, so anyone can read the journal. Make it private in its settings.")
    return Deployed(remote.url, *counts, _upload(remote, head, files, hardware, public, secrets))


def _upload(
    remote: Remote,
    existing: HubRevision | None,
    files: Mapping[str, Content],
    hardware: str | None,
    public: bool | None,
    secrets: Sequence[str],
) -> bool:
    """Returns whether the Space is private. It closes before the new files arrive, and opens only after."""
    head = existing or remote.create(hardware)
    if public is False and not head.is_private:
        remote.set_private(True)
    for name in secrets:
        remote.set_secret(name, os.environ[name])
    stale = sorted(path for path in head.files if path.startswith(_OURS) and path not in files)
    remote.commit(files, "Deploy kevui", delete=stale, parent=head)
    if existing and hardware:
        remote.set_hardware(hardware)
    if public and head.is_private:
        remote.set_private(False)
    return head.is_private if public is None else not public


def _check_update(
    remote: Remote, head: HubRevision, wanted: Spacefile, files: Mapping[str, Content], public: bool | None
) -> None:
    """An option that was forgotten must not publish anything, or drop a team's work from view."""
    if not head.is_private and public is None and any(path.startswith(_USERS_OWN) for path in files):
        raise KevuiError(f"{remote.id} is public, and this would publish your own files. Add --public, or --private.")
    if "Spacefile" not in head.files:
        if head.files.keys() - _OF_A_NEW_SPACE:
            raise KevuiError(f"{remote.id} holds another app, with no Spacefile. Choose another name.")
        return
    with tempfile.TemporaryDirectory(prefix="kevui-space-") as folder:
        before = Spacefile.read(remote.download(head, "Spacefile", Path(folder)))
    if before.mode == "team" and wanted.mode is None:
        raise KevuiError(f"{remote.id} is a team's. Give --mode team and its people again, or --mode demo to open it.")
    if before.mode == wanted.mode == "team" and before.journal and not wanted.journal:
        raise KevuiError(f"{remote.id} keeps its corrections in {before.journal}. Add --journal {before.journal}.")


def _write(files: Mapping[str, Content], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copyfile(content, folder / name)


def _hardware(name: str | None) -> str | None:
    from huggingface_hub import SpaceHardware

    known = ["zerogpu", *(hardware.value for hardware in SpaceHardware)]
    if name is not None and name.lower() not in known:
        raise KevuiError(f"There is no hardware `{name}`. Choose from {', '.join(known)}.")
    return name and name.lower().replace("zerogpu", ZERO_GPU)


def _data(given: str, dataset: Dataset) -> tuple[str, dict[str, Content]]:
    """The Space's name for the data, and its files. The Space opens the demo or a Hub dataset for itself."""
    source = dataset.source
    if given.startswith("hf://") or (given == sources.DEMO and not Path(given).exists()):
        return given, {}
    folder = f"data/{_plain(source.name)}"
    files: dict[str, Content] = {f"{folder}/{path.name}": path for path in source.files}
    files |= {f"{folder}/{path.name}": path for path in source.folder.glob(manifest.NAME)}
    # A journal is shared by all the splits of its folder, and holds text from those that were not named.
    ledger = dataset.ledger
    own = [its for its in ledger.in_order() if its.kind == "blind" or dataset.covers(ledger.address_of(its).file)]
    if own:
        files[f"{folder}/{hub_journal.FOLDER}/deployed.jsonl"] = b"".join(entry.line() for entry in own)
    return folder if source.is_whole else f"{folder}/{source.files[0].name}", files


def _model_problem(name: str | None) -> str | None:
    models.check_name(name)
    is_server = name is not None and name.startswith(server.PREFIXES)
    if name and (
        name.startswith((recorded.PREFIX, python_function.PREFIX))
        or (is_server and _LOOPBACK.fullmatch(urlsplit(name).hostname or ""))
    ):
        return f"A Space cannot run `{name}`, which is on this machine alone. Name a checkpoint or a public server."
    return None


def _checkpoint(name: str | None) -> Checkpoint | None:
    found = models.find(name) if name and name != models.NONE and not probe.is_named(name) else None
    return found if isinstance(found, Checkpoint) else None


def _weights(given: str | None, checkpoint: Checkpoint | None) -> tuple[str | None, dict[str, Content]]:
    if checkpoint is None or checkpoint.repo.id or checkpoint.repo.folder is None:
        return given, {}
    local = checkpoint.repo.folder.resolve()
    folder = f"model/{_plain(local.name)}"
    return folder, {f"{folder}/{name}": local / name for name in checkpoint.repo.files}


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name).lstrip(".") or "_"


def _predict(dataset: Dataset, name: str | None, shown: str | None, cases: int, reporter: Reporter) -> Shipped | None:
    """None for the probe, which learns from the gold: its answer is not a matter of the input alone."""
    if not cases or name == models.NONE or probe.is_named(name):
        return None
    found: list[models.Found] = []

    def listen(event: models.Found | models.Downloading) -> None:
        reporter.model_event(event)
        if isinstance(event, models.Found):
            found.append(event)

    model = CachedModel(models.load(name, listen))
    first = [standing.case for standing in dataset.standings(islice(query.select(dataset), cases))]
    examples = [playground.read(example["form"]).case for example in playground.examples()]
    decisions = [Decision(case, question) for case in [*first, *examples] for question in case.questions]
    pace, answers, step = Pace(len(decisions)), list[Prediction](), max(model.info.at_once, 8)
    for start in range(0, len(decisions), step):
        answers += model.predict(decisions[start : start + step])
        pace.advance(len(answers) - pace.done)
        reporter.predicting(pace)
    return Shipped.of(shown or found[-1].name, found[-1].stand_in, zip(decisions, answers, strict=True))
