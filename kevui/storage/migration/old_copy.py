"""One CSV's JSONL working copy, with its part of the old journal."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from kevui.decision import Distribution, Json, digest, same_gold
from kevui.formats.table.questions import INSTRUCTIONS
from kevui.storage.files import names
from kevui.storage.files.snapshot import Snapshot
from kevui.storage.files.split_file import SplitFile
from kevui.storage.journal.entry import Entry

_RECORDS = ".kevui/copied"


class OldCopy:
    def __init__(self, path: Path, journal: Sequence[Entry]) -> None:
        self.path, self.entries = path, [entry for entry in journal if entry.file == path.name]
        self._was_csv, was_copy, notes = _record_of(path)
        self.is_edited = path.exists() and _version_of(path) != was_copy
        """Whether a save or a person has changed it since it was made from the CSV."""
        self.encoding = next(iter(re.findall(r"was read as (\w+)\.", " ".join(notes or ()))), None)

    @staticmethod
    def names_in(home: Path) -> list[str]:
        return sorted(record.stem for record in (home / _RECORDS).glob("*.jsonl.json"))

    @property
    def has_work(self) -> bool:
        return bool(self.entries) or self.is_edited

    @property
    def version(self) -> Json:
        return [[entry.id for entry in self.entries], self.is_edited and _version_of(self.path)]

    @cached_property
    def snapshot(self) -> Snapshot:
        return SplitFile(self.path).snapshot()

    def heirs_in(self, folder: Path) -> list[Path]:
        """`d.csv` and `d.tsv` shared one copy. The one that it was last made from comes first."""
        csvs = sorted(file for file in folder.iterdir() if names.kind(file.name) == "csv" and file.is_file())
        same_stem = [file for file in csvs if names.stem(file.name) == self.path.stem]
        renamed = [file for file in csvs if names.split_name(file.name) == names.split_name(self.path.name)]
        is_only_heir = len(renamed) == 1 and not self.path.with_stem(names.stem(renamed[0].name)).exists()
        return sorted(same_stem or (renamed if is_only_heir else ()), key=lambda file: not self.is_made_from(file))

    def is_made_from(self, csv: Path) -> bool:
        """Whether the CSV is as it was then. One that is itself a working copy goes by its original."""
        original, as_copied, _ = _record_of(csv)
        return bool((original if as_copied == _version_of(csv) else _version_of(csv)) == self._was_csv)

    def fingerprints(self, text: Json) -> set[str]:
        """What the journal may call a row. That changed whenever the CSV's labels came in another order."""
        return {digest(digest(text), ["choice", INSTRUCTIONS, options]) for options in self.option_lists}

    def history(self, anchor: str, question: str | None) -> list[Entry]:
        return [entry for entry in self._by_anchor.get(anchor, ()) if entry.question == question]

    @cached_property
    def _by_anchor(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            found[entry.anchor].append(entry)
        return found

    @cached_property
    def option_lists(self) -> set[tuple[str, ...]]:
        first = [stored.case for stored in self.snapshot.read(range(min(len(self.snapshot.index.ids), 1)))]
        golds = (entry.gold or entry.answer for entry in self.entries if entry.question == "label")
        return {its.keys for case in first for its in case.questions.values()} | {tuple(its) for its in golds if its}


class Saves:
    """What one decision's gold would have been, had kevui never saved into the copy."""

    def __init__(self, history: Sequence[Entry]) -> None:
        self.bases: dict[str, Distribution | None] = {}
        """By entry."""
        self.last: Entry | None = None
        self._written: list[tuple[Distribution | None, Distribution | None]] = []
        changes = {entry.id: entry.change for entry in history if entry.change}
        for entry in history:
            self.bases[entry.id] = self.without(entry.base_gold)
            for id in (id for id in entry.saves if id in changes and id in self.bases):
                self._written.append((changes[id].gold, self.bases[id]))
                self.last = entry

    def without(self, gold: Distribution | None) -> Distribution | None:
        return next((before for written, before in reversed(self._written) if same_gold(written, gold)), gold)

    def is_written_over(self, gold: Distribution | None) -> bool:
        """Whether this gold, found in the copy, has replaced that of the last save."""
        return bool(self._written) and not same_gold(self._written[-1][0], gold)


def _record_of(copy: Path) -> tuple[Json, Json, Json]:
    """The versions of an original and of its copy when that was made, and what the user was told."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        original, made, notes = json.loads((copy.parent / _RECORDS / f"{copy.name}.json").read_bytes())
        return original, made, notes
    return None, None, None


def _version_of(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
