"""Writes cases, with their corrections, as new files in any format."""

import contextlib
import gzip
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, cast
from urllib.parse import quote

from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Format, Row
from kevui.formats.losses import LOSSES
from kevui.storage import durable, jsontext, names
from kevui.storage.standing import CaseStanding
from kevui.workspace.dataset import Dataset

_DOUBTFUL = ("unknown-key", "noul-one-key", "label-mismatch", "zero-gold")


@dataclass(frozen=True)
class Loss:
    """Something that was not carried, or that the new rows' trainer will object to."""

    code: str
    message: str
    cases: int
    first: str | None
    """The first case that it befell."""


@dataclass(frozen=True)
class Conversion:
    rows: dict[Path, int]
    losses: list[Loss]


def convert(
    dataset: Dataset, cases: Iterable[CaseStanding], splits: list[str], out: Path, to: Format, force: bool
) -> Conversion:
    """`out` is a file if its name says so, and else a folder with a file for each split."""
    paths = _paths(dataset, splits, out, force)
    counts = dict.fromkeys(paths.values(), 0)
    losses: dict[str, Loss] = {}
    if skipped := dataset.skipped():
        losses["unreadable"] = Loss("unreadable", LOSSES["unreadable"], len(skipped), None)
    taken: set[tuple[Path, str]] = set()
    with contextlib.ExitStack() as stack:  # No file appears unless every case was written.
        files = {path: stack.enter_context(_writing(path)) for path in counts}
        for standing in cases:
            path, lost = paths[standing.case.split], dict[str, str]()
            rows = _rows(standing, to, lost)
            if len(counts) < len(splits) and to.name != "dense":
                lost["split"] = LOSSES["split"]
            for row in rows:
                files[path].write(jsontext.dumps(row).encode() + b"\n")
                counts[path] += 1
            if ids := {(path, id) for id in _objections(rows, to, lost) if id}:
                if not taken.isdisjoint(ids):
                    lost["duplicate-id"] = (
                        "The id is already in the new file. `kevui check` says what its trainer does."
                    )
                taken |= ids
            for code, message in lost.items():
                before = losses.get(code, Loss(code, message, 0, standing.case.id))
                losses[code] = replace(before, cases=before.cases + 1)
    return Conversion(counts, list(losses.values()))


def _rows(standing: CaseStanding, to: Format, lost: dict[str, str]) -> list[Row]:
    def lose(code: str) -> None:
        lost[code] = LOSSES[code]

    case = standing.case
    if any(decision.status == "conflict" for decision in standing.decisions.values()):
        lose("conflict")
    if any(finding.question not in (None, *case.questions) for finding in case.findings):
        lose("unreadable")
    if any(finding.code in _DOUBTFUL and finding.question in case.gold for finding in case.findings):
        lose("faulty-gold")
    if len(case.gold) < len(case.questions):
        lose("no-gold")
    id = case.id if standing.has_id else ""
    rounded = {name: gold.rounded() for name, gold in case.gold.items()}
    return to.rows(replace(case, id=id, gold=rounded), lose) if case.questions else []


def _objections(rows: list[Row], to: Format, lost: dict[str, str]) -> Iterator[str]:
    """Read the new rows back as `check` would. Yields their ids."""
    for row in rows:
        try:
            case = to.read(row)
        except Unreadable as error:
            lost[error.code] = str(error)
        else:
            lost |= {finding.code: finding.message for finding in case.findings if finding.severity == "error"}
            yield case.id


def _paths(dataset: Dataset, splits: list[str], out: Path, force: bool) -> dict[str, Path]:
    kind = None if out.is_dir() else names.kind(out.name)
    if kind not in (None, "rows"):
        raise KevuiError(f"kevui writes JSON Lines, and {out.name} promises something else. End the name in .jsonl.")
    paths = {split: out if kind else out / f"{_file_name(split)}.jsonl" for split in splits}
    own = {file.resolve() for file in dataset.source.files}
    for path in paths.values():
        if path.resolve() in own:
            raise KevuiError(f"{path} is being converted, so it cannot be the output too. Name another.")
        if (path.exists() or path.is_symlink()) and not force:
            raise KevuiError(f"{path} exists. Name another, or replace it with --force.")
    return paths


def _file_name(split: str) -> str:
    """A row may name any split, so what a file's name cannot hold is escaped."""
    return re.sub(r"[^\w -]", lambda match: quote(match[0], "", errors="backslashreplace"), split)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[IO[bytes]]:
    with durable.replacing(path.resolve()) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield cast(IO[bytes], packed)
        else:
            yield file
