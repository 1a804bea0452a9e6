"""Deploy: from a dataset and a model to the files of a Space, and from those to the Hub."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kevui.errors import KevuiError
from kevui.models import trained
from kevui.models.shipped import Shipped
from kevui.storage import sources
from kevui.storage.folders import assets_folder
from kevui.storage.hub import dataset_files, remote_journal
from kevui.storage.hub.remote import Content, Remote
from kevui.storage.journal.entry import Entry
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.audit import checking
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import old_text
from kevui.workspace.feedback import Feedback
from kevui.workspace.publish import space_data, space_model, space_program, space_update, table_settings
from kevui.workspace.publish.space_data import SpaceData
from kevui.workspace.publish.space_model import SpaceModel
from kevui.workspace.publish.space_update import USERS_OWN, Earlier, holds_journal
from kevui.workspace.publish.spacefile import ROLES

ZERO_GPU = "zero-a10g"

_TOKEN = "HF_TOKEN"
_PREDICTIONS = "predictions.json"
_OURS = ("kevui/", *USERS_OWN, _PREDICTIONS)
"""An update removes stale files from these alone, so that a licence added on the Hub stays."""


@dataclass(frozen=True)
class Options:
    """What is left out stays as the Space has it."""

    changes: Mapping[str, Any] = field(default_factory=dict)
    """New values for the Spacefile's keys, where None resets one. A path in them is a path on this machine."""
    hardware: str | None = None
    public: bool | None = None
    secrets: Sequence[str] = ()
    """The names of environment variables."""
    recorded_cases: int | None = None
    erase_history: bool = False
    table: TableSettings | None = None


@dataclass(frozen=True)
class Deployed:
    place: str
    """The Space's address, or the folder of a dry run."""
    files: int
    predictions: int
    """How many were recorded this time."""
    is_private: bool | None = None


def deploy(space: str, options: Options, *, dry_run: Path | None = None, feedback: Feedback | None = None) -> Deployed:
    remote, options = Remote(space, "space"), replace(options, hardware=_hardware(options.hardware))
    space_model.check(options.changes.get("model"))
    if unset := [name for name in options.secrets if not os.environ.get(name)]:
        raise KevuiError(f"The secret {unset[0].partition('=')[0]} has no value. Set that environment variable first.")
    if dry_run and dry_run.exists() and (not dry_run.is_dir() or any(dry_run.iterdir())):
        raise KevuiError(f"{dry_run} is not an empty folder, and may hold corrections. Name a new one.")

    with tempfile.TemporaryDirectory(prefix="kevui-space-", ignore_cleanup_errors=True) as folder:
        earlier = Earlier(remote, None if dry_run else remote.head(), Path(folder, "earlier"))
        plan = _Plan(earlier, options, Path(folder, "corrected"), feedback or Feedback())
        done = _write(plan, dry_run) if dry_run else _send(plan)
    for role in ROLES:
        if names := getattr(plan.wanted, role):
            plan.feedback.tell(f"{role.capitalize()}: {', '.join(names)}.")
    if plan.wanted.mode == "team":
        plan.feedback.tell(f"The team's journal is the private dataset {plan.wanted.journal}.")
    elif earlier.stated.mode == "team" and earlier.stated.journal:
        plan.feedback.tell(f"The team's corrections stay in {earlier.stated.journal}. The demo does not show them.")
    return done


class _Plan:
    """What the Space is to hold."""

    def __init__(self, earlier: Earlier, options: Options, scratch: Path, feedback: Feedback) -> None:
        self.earlier, self.options, self.feedback = earlier, options, feedback
        self.wanted = earlier.changed(options.changes)
        if trained.is_named(name := options.changes.get("model") or ""):
            self.wanted = replace(self.wanted, model=self._checkpoint_of(name))
        self.kept: list[str] = []
        """The Space's files that stay as they are."""
        self.data, self.model = self._data(scratch), self._model()
        journal = self.wanted.journal if self.wanted.mode == "team" else None
        self.journal = Remote(journal, "dataset") if journal else None

    @cached_property
    def dataset(self) -> Dataset:
        name = self.wanted.dataset
        if not self.options.changes.get("dataset"):  # The Space's own data, even if a local folder has that name.
            name = str(assets_folder() / name) if name == sources.DEMO else self.earlier.fetch(name)
        dataset = Dataset(
            sources.locate(
                name, read_only=True, chosen=self.options.table, progress=self.feedback.progress("downloading")
            )
        )
        self.feedback.skipped(dataset.skipped())
        return dataset

    def finish(self) -> tuple[dict[str, Content], int]:
        """The files, and how many predictions were recorded for them. That may take minutes."""
        earlier, options, wanted = self.earlier, self.options, self.wanted
        cases = earlier.recorded_cases if options.recorded_cases is None else options.recorded_cases
        shipped, predictions = None, None
        is_same = options.changes.keys().isdisjoint({"dataset", "model"}) and options.recorded_cases is None
        if is_same and "Spacefile" in earlier.files:
            predictions = earlier.stated.predictions
            self.kept += earlier.paths_of(predictions)
        elif cases and space_model.can_record(wanted.model):
            shipped, predictions = self._record(cases), _PREDICTIONS
        stated = replace(wanted, dataset=self.data.name, model=self.model.name, predictions=predictions)
        zero_gpu = options.hardware == ZERO_GPU if options.hardware else earlier.has_zero_gpu
        files = space_program.program() | self.data.files | self.model.files
        files["requirements.txt"] = space_program.requirements(extra=self.model.extra, zero_gpu=zero_gpu)
        files["README.md"] = space_program.readme(wanted.title, is_team=wanted.mode == "team")
        files["Spacefile"] = stated.text().encode()
        files[space_update.OPTIONS] = space_update.options(cases)
        if shipped:
            files[_PREDICTIONS] = shipped.content()
        return files, len(shipped.answers) if shipped else 0

    def _checkpoint_of(self, run: str) -> str:
        if not self.options.changes.get("dataset"):
            raise KevuiError(
                f"`{run}` names a run of a dataset. Give that with --data, or name the checkpoint's folder."
            )
        return trained.resolve(run, self.dataset.runs).place

    def _record(self, cases: int) -> Shipped:
        name = self.wanted.model
        if name and "model" not in self.options.changes:
            name = self.earlier.fetch(name)
        return space_model.record(self.dataset, name, self.model.name, cases, self.feedback)

    def _data(self, scratch: Path) -> SpaceData:
        name = self.wanted.dataset
        if not self.options.changes.get("dataset"):
            # Data that was deployed with its journal is uploaded again without it.
            if not holds_journal(paths := self.earlier.paths_of(name)):
                if self.options.table and not paths:
                    self._check_hub_questions()
                questions = space_data.questions(self.dataset, name) if self.options.table and paths else {}
                self.kept += [path for path in paths if path not in questions]
                return SpaceData(name, questions)
        elif name.startswith(dataset_files.PREFIX) or (name == sources.DEMO and not Path(name).exists()):
            self.dataset.files.snapshots()  # Nothing is uploaded, but a wrong name should fail here and not there.
            self._check_hub_questions()
            if self.dataset.edited.trail.now:
                self.feedback.warn(
                    f"The Space reads {name} itself. It has the edits made here only once they are pushed."
                )
            return SpaceData(name)
        if self.wanted.mode == "team":
            return space_data.for_team(self.dataset)
        for case in self.dataset.standings(self.dataset.named()):
            for finding in saving.disputes(self.dataset, case):
                self.feedback.warn(f"The demo gets what the file holds. {finding}")
        for note in checking.filled_notes(self.dataset, self.dataset.files):
            self.feedback.warn(note)
        return space_data.for_demo(self.dataset, scratch)

    def _check_hub_questions(self) -> None:
        """The Space reads a Hub dataset itself, and so knows nothing of what was chosen here."""
        if table_settings.differ_from_the_hubs(self.dataset):
            raise KevuiError(
                f"The columns or questions that were chosen for {self.wanted.dataset} are not on the Hub, so the Space"
                " would not have them. Send them with `kevui push`, to that dataset or to a new one, and deploy that."
            )

    def _model(self) -> SpaceModel:
        if "model" in self.options.changes:
            return SpaceModel.of(self.wanted.model)
        self.kept += self.earlier.paths_of(self.wanted.model)
        return SpaceModel(self.wanted.model, extra=self.earlier.extra)


def _write(plan: _Plan, folder: Path) -> Deployed:
    files, predictions = plan.finish()
    if plan.data.entries and not plan.options.public:  # A dry run has no Hub journal, so these go beside the data.
        journal = f"{space_data.folder_of(plan.dataset)}/{remote_journal.FOLDER}/deployed.jsonl"
        files[journal] = b"".join(map(Entry.line, plan.data.entries))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            (folder / name).write_bytes(content)
        else:
            shutil.copyfile(content, folder / name)
    return Deployed(str(folder), len(files), predictions)


def _send(plan: _Plan) -> Deployed:
    """A Space is made private before the new files arrive, and public only after, so nothing shows by mistake."""
    remote, options = plan.earlier.remote, plan.options
    _check_audience(plan)
    _check_journal(plan)
    # What the account's subscription may not cover is asked for before minutes go into the predictions.
    if plan.earlier.head and options.hardware:
        remote.set_hardware(options.hardware)
    head = plan.earlier.head or remote.create(options.hardware)
    if plan.journal:
        plan.journal.create()
    files, predictions = plan.finish()
    if plan.journal and plan.data.entries:
        remote_journal.hand_over(plan.journal, plan.data.entries)
    if options.public is False and not head.is_private:
        remote.set_private(True)
    for name in options.secrets:
        remote.set_secret(name, os.environ[name])
    stale = sorted(path for path in head.files.keys() - files.keys() - set(plan.kept) if path.startswith(_OURS))
    remote.commit(files, "Deploy kevui", delete=stale, parent=head)
    if options.erase_history:
        remote.erase_history("Deploy kevui")
    elif holds_journal(stale):
        remedy = "Deploy with --erase-history to remove them."
        plan.feedback.warn(f"An earlier deploy left authors and notes in the history of {remote.id}. {remedy}")
    elif plan.data.files and any(path.startswith("data/") for path in head.files) and _has_lost_text(plan.dataset):
        remedy = "Deploy with --erase-history to remove it."
        plan.feedback.warn(f"Text that was redacted or dropped here may be in the history of {remote.id}. {remedy}")
    if options.public and head.is_private:
        remote.set_private(False)
    is_private = head.is_private if options.public is None else not options.public
    return Deployed(remote.url, len(files) + len(plan.kept), predictions, is_private)


def _has_lost_text(dataset: Dataset) -> bool:
    edited = dataset.edited
    return any(old_text.takes_text_away(edited.history.edit(id)) for id in edited.trail.now)


def _check_audience(plan: _Plan) -> None:
    """Nothing new is published unless --public says so, and then only what the Space is now to hold."""
    earlier, options, name = plan.earlier, plan.options, plan.wanted.dataset
    if options.public and earlier.head and earlier.head.is_private and not options.erase_history:
        earlier.check_history(plan.data.files | plan.model.files, plan.kept)
    if not earlier.is_public or options.public is not None:
        return
    is_new, is_demo = options.changes.get("dataset"), plan.wanted.mode != "team"
    uploads = plan.model.files or ((is_new or options.table) and plan.data.files)
    shows_team_data = is_demo and earlier.stated.mode == "team" and name != sources.DEMO
    if uploads or shows_team_data or (is_demo and is_new and _is_private_dataset(name)):
        remedy = "Add --public, or --private."
        raise KevuiError(f"{earlier.remote.id} is public, and this would publish your own files. {remedy}")


def _is_private_dataset(name: str) -> bool:
    if not name.startswith(dataset_files.PREFIX):
        return False
    head = Remote(dataset_files.HubAddress.parse(name).id, "dataset").head()
    return head is None or head.is_private


def _check_journal(plan: _Plan) -> None:
    earlier, journal = plan.earlier, plan.journal
    if journal is None:
        return
    if _TOKEN not in plan.options.secrets and not (earlier.head and _TOKEN in earlier.remote.secret_names()):
        raise KevuiError(
            f"A restart wipes a Space's disk, so a team's corrections are kept in the dataset {journal.id}. "
            f"Set {_TOKEN} to a token that may write there, and add --secret {_TOKEN}."
        )
    if (head := journal.head()) and not head.is_private:
        remedy = "Make it private in its settings, or name another with --journal."
        raise KevuiError(f"{journal.id} is public, so anyone could read the journal's authors and notes. {remedy}")


def _hardware(name: str | None) -> str | None:
    from huggingface_hub import SpaceHardware

    known = ["zerogpu", *(hardware.value for hardware in SpaceHardware)]
    if name is not None and name.lower() not in known:
        raise KevuiError(f"There is no hardware `{name}`. Choose from {', '.join(known)}.")
    return name and name.lower().replace("zerogpu", ZERO_GPU)
