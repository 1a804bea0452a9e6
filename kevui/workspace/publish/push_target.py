"""The Hub dataset that a push goes to: where each file belongs in it, and in which form."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage import copies, sources
from kevui.storage.copies import Original
from kevui.storage.edits.history import InForce
from kevui.storage.files import names
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.hub import dataset_files, split_diff
from kevui.storage.hub.downloading import Repo
from kevui.storage.hub.edits_since import EditsSince
from kevui.storage.hub.remote import HubRevision, Remote, hashes
from kevui.storage.hub.split_diff import Difference
from kevui.storage.tables import class_labels, heads, parquet, parquet_rows
from kevui.storage.tables.parquet_rows import DoesNotFit
from kevui.workspace.changes import downloads, saving
from kevui.workspace.dataset import Dataset
from kevui.workspace.publish import table_settings

_ELSEWHERE = "Push to a new dataset."


class Target:
    """What is to be sent is written to `out/` in the scratch folder, at its path on the Hub."""

    def __init__(self, remote: Remote, head: HubRevision, part: str, scratch: Path) -> None:
        self._remote, self._head, self._part, self._scratch = remote, head, part, scratch
        self._repo = Repo(remote.id, tuple(head.files), id=remote.id, commit=head.commit, type="dataset")
        self._is_new = not any(map(dataset_files.is_data, head.files))
        self._added: dict[str, None] = {}
        """The columns that some file on the Hub would gain."""

    def paths(self, dataset: Dataset) -> dict[str, str]:
        """Where each split file goes: over the Hub's file of that split, else beside the others."""
        own = _own_names(dataset)
        if self._is_new:
            return {name: str(PurePosixPath(self._part, own[name])) for name in dataset.files}
        repo, splits = self._repo, dataset_files.choose(self._repo, self._part)[1]
        known, paths = dataset_files.copy_names(splits), {}
        folder = PurePosixPath(next(iter(known.values()))).parent
        edited = {name for id in dataset.edited.trail.now for name in dataset.edited.history.edit(id).files}
        for name, file in dataset.files.items():
            theirs = [path for split, its in splits.items() if names.split_name(split) == file.split for path in its]
            ours = [other for other in dataset.files.values() if other.split == file.split]
            if name in known or own[name] in known or len(theirs) == len(ours) == 1:
                paths[name] = known.get(name) or known.get(own[name]) or theirs[0]
                continue
            is_parquet = name in edited and _form(name)[0] == "rows"  # A split that an edit made is like the rest.
            is_parquet &= all(_form(its)[0] == "parquet" for its in known.values())
            paths[name] = str(folder / (f"{names.stem(name)}.parquet" if is_parquet else own[name]))
            # A new file must be found as part of the dataset, and must not hide the files that are there.
            with_it = dataset_files.choose(replace(repo, files=(*repo.files, paths[name])), self._part)[1]
            if theirs or {path for its in with_it.values() for path in its} != {*known.values(), paths[name]}:
                listed = ", ".join(known.values())
                raise KevuiError(f"{name} has no place among {repo.id}'s files: {listed}. {_ELSEWHERE}")
        return paths

    def write_ours(self, dataset: Dataset) -> None:
        """All splits come before any is compared, since cases may have moved between them."""
        (self._scratch / "ours").mkdir(parents=True, exist_ok=True)
        for name in dataset.files:
            with (self._scratch / "ours" / name).open("wb") as file:
                saving.export(dataset, name, file)

    def stage(self, dataset: Dataset, name: str, path: str, since: int, edits: InForce) -> Difference:
        """Put the corrected split in the form of the Hub's file, which was sent with the `edits`, and compare."""
        ours, out = self._scratch / "ours" / name, self._out(path)
        if self._head.files.get(path) in hashes(ours):
            return Difference()
        corrected, original = dataset.files[name].at(ours).snapshot(), downloads.original_of(dataset, name)
        if path not in self._head.files:
            difference = Difference(added=len(corrected.index.ids))
            original = self._parquet_beside(path) or original
        else:
            original = Original(self._download(path), card=class_labels.in_card(self._features))
            if _form(name) != _form(path) and not (_form(name)[0] == "rows" and _form(path)[0] == "parquet"):
                raise KevuiError(f"kevui cannot write {name} in the form of {self._remote.id}'s {path}. {_ELSEWHERE}")
            copies.follow({name: original}, self._scratch / "theirs")
            theirs = dataset.files[name].at(self._scratch / "theirs" / name).snapshot()
            difference = self._compared(dataset, theirs, since, edits)
            if difference and dataset.table:
                self._added |= dict.fromkeys(sorted(_columns(dataset, ours) - _columns(dataset, theirs.path)))
        if not (original and _form(path)[0] == "parquet"):
            shutil.copyfile(ours, out)
        elif difference:
            self._write_parquet(dataset, corrected.plain, original, path)
        return difference

    def check_added_columns(self, dataset: Dataset, paths: Mapping[str, str]) -> None:
        """`datasets` refuses to load splits whose columns differ from each other's, or from those in the card."""
        for column in self._added:
            cannot = f"{self._remote.id} would gain the column `{column}`"
            if self._features:
                raise KevuiError(f"{cannot}, which its card does not list under `dataset_info`. {_ELSEWHERE}")
            ours = {path: self._scratch / "ours" / name for name, path in paths.items()}
            config = dataset_files.choose(self._repo, dataset_files.choose(self._repo, self._part)[0])[1]
            for path in (path for its in config.values() for path in its):
                if path not in ours or column not in _columns(dataset, ours[path]):
                    remedy = "Push all splits, with a label in each, or push to a new dataset."
                    raise KevuiError(f"{cannot}, but not in {path}, and would then not load. {remedy}")

    def stage_questions(self, dataset: Dataset, paths: Mapping[str, str]) -> str:
        """The path of a table's settings. Empty if the Hub has them, or its files say it all, as class names do."""
        settings, asked = table_settings.travelling(dataset), dataset.files.table
        if settings is None or asked is None:
            return ""
        repo = replace(self._repo, files=tuple({*self._repo.files, *paths.values()}))
        path, kept = dataset_files.settings_path(repo, self._part), sources.kept_settings(dataset.source)
        if path in self._head.files:
            is_kept_current = kept and not dataset.edited.has_pending_questions
            same = hashes(settings.content()) | (hashes(kept) if kept and is_kept_current else set())
            is_needed = self._head.files[path] not in same
        else:
            is_open = any(column.is_open for column in asked.columns().values())
            is_needed = is_open or kept is not None or dataset.edited.has_pending_questions
        self._out(path).write_bytes(settings.content())
        return path if is_needed else ""

    def has_other_questions(self, dataset: Dataset, path: str) -> bool:
        """Whether the Hub has settings that those here did not start from."""
        if path not in self._head.files:
            return False
        kept, theirs = sources.kept_settings(dataset.source), self._download(path)
        return not kept or not (
            kept.read_bytes() == theirs.read_bytes() or copies.was_made_from(kept, Original(theirs))
        )

    def _compared(self, dataset: Dataset, theirs: Snapshot, since: int, edits: InForce) -> Difference:
        """The Hub may have got later edits by another way, as through a pull request."""
        trail = dataset.edited.trail
        files = dataset.files if edits != trail.now else [theirs.path.name]
        ours = {name: dataset.files[name].at(self._scratch / "ours" / name).snapshot() for name in files}
        found = [
            split_diff.compare(theirs, ours, dataset.ledger, since, EditsSince(trail, then))
            for then in dict.fromkeys([edits, trail.now])
        ]
        return min(found, key=lambda its: bool(its.foreign))

    def _parquet_beside(self, path: str) -> Original | None:
        """A new split takes the schema of one that the Hub has."""
        if self._is_new or _form(path)[0] != "parquet":
            return None
        files = (file for its in dataset_files.choose(self._repo, self._part)[1].values() for file in its)
        like = next((file for file in files if _form(file)[0] == "parquet"), None)
        return Original(self._download(like), card=class_labels.in_card(self._features)) if like else None

    def _write_parquet(self, dataset: Dataset, rows: Path, original: Original, path: str) -> None:
        out, is_on_hub = self._out(path), not self._is_new
        options = downloads.options_of(dataset) if dataset.table else None
        classes = parquet.classes_of(original.path, original.card)
        if is_on_hub and options:  # Its other splits and its card have the same list of classes, so none is added.
            used = ((name, row.get(name)) for row in parquet_rows.rows_in(rows.read_bytes()) for name in classes)
            for name, label in used:
                if label in options.get(name, ()) and label not in classes[name]:
                    raise KevuiError(f"`{label}` is not among the classes of `{name}` in {path}. {_ELSEWHERE}")
            options = dict.fromkeys(options, ())
        try:
            parquet_rows.rebuild(
                rows, original.path, out, original.card, options, {} if is_on_hub else downloads.lost_options(dataset)
            )
        except DoesNotFit as error:
            exported = "Write JSONL with `kevui export`, and push that to a new dataset."
            raise KevuiError(f"{error} {exported if options else _ELSEWHERE}") from None

    @cached_property
    def _features(self) -> Json:
        return dataset_files.features_of(self._repo, dataset_files.choose(self._repo, self._part)[0])

    def _download(self, path: str) -> Path:
        return self._remote.download(self._head, path, self._scratch / "hub")

    def _out(self, path: str) -> Path:
        out = self._scratch / "out" / path
        out.parent.mkdir(parents=True, exist_ok=True)
        return out


def _own_names(dataset: Dataset) -> dict[str, str]:
    """For a file that the Hub lacks. A table in Parquet stays so, and a sheet is a CSV that is named for its split."""
    found = {}
    for name, file in dataset.files.items():
        shards = [its for its, other in dataset.files.items() if other.split == file.split]
        shard = f"-{shards.index(name):05}-of-{len(shards):05}" if len(shards) > 1 else ""
        found[name] = f"{file.split}{shard}.csv" if names.book_of(name) else downloads.name_of(dataset, name)
    return found


def _form(path: str) -> tuple[str, bool, bool]:
    """What a loader goes by, which is the name."""
    name = PurePosixPath(path).name.lower()
    return names.kind(name) or "rows", name.endswith(".gz"), ".tsv" in name


def _columns(dataset: Dataset, file: Path) -> set[str]:
    """A row of JSON may be the only one to have a column, so all are read."""
    assert dataset.table is not None
    wanted = (*dataset.table.text, *dataset.table.questions)
    return {name for row in heads.all_rows(file, wanted) for name in row}
