"""Push: the corrected splits, as a commit or a pull request on a Hub dataset."""

import contextlib
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import msgspec

from kevui.decision import digest
from kevui.errors import Finding, KevuiError
from kevui.storage import durable
from kevui.storage.files import manifest, names
from kevui.storage.folders import push_folder
from kevui.storage.hub.dataset_files import PREFIX, HubAddress
from kevui.storage.hub.remote import HubRevision, Remote, hashes
from kevui.storage.hub.split_diff import Difference
from kevui.workspace.changes import saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import old_text
from kevui.workspace.publish.push_target import Target

_LISTED = 50
_NO_REPO = HubRevision("", {}, is_private=True)


@dataclass(frozen=True)
class Pushed:
    repo: str
    url: str | None
    """Of the commit or the pull request. None if the Hub had everything already."""
    title: str
    files: list[str]
    conflicts: list[Finding]
    """Corrections that were not sent. The file's own gold went in their place."""


@dataclass
class _Last:
    """What this folder last sent to one file on the Hub: its hashes, and the journal's `seq` at the time."""

    hashes: list[str] = field(default_factory=list)
    seq: int = 0
    edits: list[str] = field(default_factory=list)
    """Those that were in force."""


def push(
    dataset: Dataset, repo: str | None = None, *, pr: bool = False, message: str | None = None, over: str | None = None
) -> Pushed:
    """Pending corrections go too, and no local split changes. `over` names a commit that may be overwritten."""
    remote, part = _destination(dataset, repo)
    with dataset.journal.lock("push", "pushing this dataset"), _scratch(dataset) as scratch:
        head = remote.head() or _NO_REPO
        if over is not None and not (len(over) >= 7 and head.commit.startswith(over)):
            raise KevuiError(f"{remote.id} is not at the commit `{over}`. Push without --over to see what differs.")
        dataset.refresh()
        old_text.require_whole_edits(dataset)
        seq, record = dataset.ledger.seq, _record_of(dataset, remote)
        edits = sorted(dataset.edited.trail.now)
        sent, differences = _read_record(record), {}
        target = Target(remote, head, part, scratch)
        paths = target.paths(dataset)
        target.write_ours(dataset)
        for name, path in paths.items():
            last = sent.setdefault(path, _Last())
            difference = target.stage(dataset, name, path, last.seq, frozenset(last.edits))
            if difference.foreign and not over and head.files[path] not in last.hashes:
                raise _newer(remote, head, path, difference)
            if difference:
                differences[path] = difference
        target.check_added_columns(dataset, paths)
        if path := target.stage_questions(dataset, paths):
            last = sent.setdefault(path, _Last())
            if not over and target.has_other_questions(dataset, path) and head.files[path] not in last.hashes:
                raise _newer(remote, head, path, Difference(foreign=["its columns or questions differ"]))
            differences[path] = Difference()
        cases = dataset.standings(dataset.named())
        conflicts = [found for case in cases for found in saving.disputes(dataset, case) if found.code == "conflict"]
        gone = _taken_back(dataset, head, sent, paths)
        if not (differences or gone):
            return Pushed(remote.id, None, "The Hub has all of this already", [], conflicts)

        files = {path: scratch / "out" / path for path in differences}
        files |= _manifests(dataset, remote, head, files, scratch)
        title = message or _title(differences)
        parent = remote.create() if head is _NO_REPO else head
        if head is _NO_REPO and parent.files.keys() & files.keys():
            raise KevuiError(f"Someone has just created {remote.id}. Nothing was overwritten. Try again.")
        url = remote.commit(files, title, _summary(differences), delete=gone, parent=parent, as_pull_request=pr)
        for path in differences:  # A pull request may never be merged, so the earlier hashes are kept too.
            last, new = sent[path], sorted(hashes(files[path]))
            sent[path] = _Last([*last.hashes, *new], last.seq, last.edits) if pr else _Last(new, seq, edits)
        with durable.replacing(record) as file:
            file.write(msgspec.json.encode(sent))
        return Pushed(remote.id, url, title, list(files), conflicts)


def _destination(dataset: Dataset, repo: str | None) -> tuple[Remote, str]:
    """The repository, and the config or folder in it."""
    origin = dataset.source.copy_of or ""
    own = HubAddress.parse(origin) if origin.startswith(PREFIX) else None
    address = HubAddress.parse(PREFIX + repo.removeprefix(PREFIX)) if repo else own
    if address is None:
        raise KevuiError(f"{dataset.source.name} did not come from the Hub. Name the dataset to push to, as ORG/NAME.")
    is_branch = address.revision and not re.fullmatch(r"[0-9a-f]{40}", address.revision)
    part = address.part or (own.part if own and own.id == address.id else "")
    return Remote(address.id, "dataset", address.revision if is_branch else "main"), part


def _taken_back(dataset: Dataset, head: HubRevision, sent: Mapping[str, _Last], paths: Mapping[str, str]) -> list[str]:
    """The splits that were pushed from here, and whose edit has been undone. Their cases would be there twice."""
    history, stage = dataset.edited.history, dataset.edited.drafted.stage
    undone = (name for id in history.edits if id not in history.wanted for name in history.edit(id).files)
    splits = {names.split_name(name) for name in undone if not stage.exists(dataset.edited.homes(name))}
    return [
        path
        for path, last in sent.items()
        if path not in paths.values()
        and head.files.get(path) in last.hashes
        and names.split_name(PurePosixPath(path).name) in splits
    ]


def _manifests(
    dataset: Dataset, remote: Remote, head: HubRevision, files: Mapping[str, Path], scratch: Path
) -> dict[str, Path]:
    """The manifests that must go too, since a loader refuses a split whose hash differs from its manifest's."""
    found, local = {}, dataset.source.folder / manifest.NAME
    for path, file in files.items():
        beside, copy = str(PurePosixPath(path).with_name(manifest.NAME)), file.with_name(manifest.NAME)
        if beside not in found and (beside in head.files or (path not in head.files and local.exists())):
            shutil.copyfile(remote.download(head, beside, scratch / "hub") if beside in head.files else local, copy)
            found[beside] = copy
        manifest.update(file)
    return {path: copy for path, copy in found.items() if head.files.get(path) not in hashes(copy)}


def _newer(remote: Remote, head: HubRevision, path: str, difference: Difference) -> KevuiError:
    return KevuiError(
        f"{remote.id} may have a newer revision of {path}: {difference.foreign[0]}, and no correction here did that. "
        "Nothing was sent. Put the Hub's version in your file's place and push again, or replace it with "
        f"--over {head.commit[:12]}."
    )


def _title(differences: Mapping[str, Difference]) -> str:
    counts = {
        ("correct", "gold"): sum(len(one.golds) for one in differences.values()),
        ("edit", "case"): sum(one.edited for one in differences.values()),
        ("add", "case"): sum(one.added for one in differences.values()),
        ("remove", "case"): sum(one.removed for one in differences.values()),
    }
    parts = [f"{verb} {count:,} {noun}{'' if count == 1 else 's'}" for (verb, noun), count in counts.items() if count]
    return ", ".join(parts).capitalize() or (
        "Update the splits" if any(differences.values()) else "Update the questions"
    )


def _summary(differences: Mapping[str, Difference]) -> str:
    """Markdown. It leaves out authors and notes, which a public dataset should not gain unasked."""
    heading = "| File | Golds changed | Cases edited | Cases added | Cases removed | Edits outside kevui |"
    lines = [heading, "|---" * 6 + "|"]
    for path, one in differences.items():
        if one:
            lines.append(_row(path, len(one.golds), one.edited, one.added, one.removed, "yes" if one.foreign else "no"))
    if not all(differences.values()):
        lines += ["", "The table's questions and options are in its `kevui.yaml`."]
    golds = [(path, change) for path, one in differences.items() for change in one.golds]
    if golds:
        lines += ["", "| File | Case | Question | Before | After |", "|---|---|---|---|---|"]
        lines += [_row(path, c.case, c.question, c.old or "no gold", c.new or "no gold") for path, c in golds[:_LISTED]]
    if len(golds) > _LISTED:
        lines += ["", f"And {len(golds) - _LISTED:,} more."]
    return "\n".join([*lines, "", "Pushed with kevui."])


def _row(*cells: object) -> str:
    """Users' text must not become a link, a mention or another cell."""
    texts = (re.sub(r"[`|\s]+", " ", str(cell))[:80] for cell in cells)
    return "| " + " | ".join(f"`{text}`" for text in texts) + " |"


def _record_of(dataset: Dataset, remote: Remote) -> Path:
    """The file that keeps each `_Last`, in a folder that git ignores. Without it, a push only refuses more."""
    return dataset.source.folder / ".kevui" / "copied" / f"pushed-{digest(remote.id, remote.branch)}.json"


def _read_record(record: Path) -> dict[str, _Last]:
    with contextlib.suppress(FileNotFoundError, ValueError):
        return msgspec.json.decode(record.read_bytes(), type=dict[str, _Last])
    return {}


@contextlib.contextmanager
def _scratch(dataset: Dataset) -> Iterator[Path]:
    folder = push_folder(dataset.source.folder)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
