"""Writes cases, with their corrections, as new files in any format."""

import contextlib
import gzip
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO
from urllib.parse import quote

from kevui.decision import Case
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Format, Row, Trainer
from kevui.formats.losses import LOSSES
from kevui.storage import durable, jsontext
from kevui.storage.files import names
from kevui.storage.gold.standing import CaseStanding
from kevui.workspace.audit.checking import sound_gold
from kevui.workspace.dataset import Dataset

_CARRIED_AS_READ = ("label-mismatch", "duplicate-key")


@dataclass(frozen=True)
class Loss:
    """Something that was not carried, or that the new rows' trainer will object to."""

    code: str
    message: str
    cases: int
    first: str | None
    """The id of the first of them."""


@dataclass(frozen=True)
class Conversion:
    rows: dict[Path, int]
    losses: list[Loss]
    trainer: Trainer | None
    """The trainer that reads the new rows. None if no row was written."""


def convert(
    dataset: Dataset, cases: Iterable[CaseStanding], splits: list[str], out: Path, to: Format, force: bool
) -> Conversion:
    """`out` is a file if its name says so, and else a folder with a file for each split."""
    paths = _paths(dataset, splits, out, force)
    counts = dict.fromkeys(paths.values(), 0)
    losses: dict[str, Loss] = {}
    if skipped := dataset.skipped():
        losses["unreadable"] = Loss("unreadable", LOSSES["unreadable"], len(skipped), None)
    taken: dict[Path, set[str]] = {path: set() for path in counts}
    trainer = None
    with contextlib.ExitStack() as stack:  # No file appears unless every case was written.
        files: dict[Path, IO[bytes] | gzip.GzipFile] = {}
        for path in counts:
            file = stack.enter_context(durable.replacing(path.resolve()))
            files[path] = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)) if _is_gzip(path) else file
        for standing in cases:
            path, lost = paths[standing.case.split], dict[str, str]()
            case = _carried(standing, lost)
            if len(counts) < len(splits) and to.name != "dense":
                case, lost["split"] = replace(case, meta={"split": case.split, **case.meta}), LOSSES["split"]
            rows = _rows(case, to, taken[path], lost)
            for row in rows:
                files[path].write(jsontext.dumps(row).encode() + b"\n")
                counts[path] += 1
                trainer = trainer or to.trainer(row)
            if trainer and _is_gzip(path) and not trainer.gzip:
                lost["gzip"] = f"{trainer.name} cannot read gzip. Unpack the file for it."
            for code, message in lost.items():
                before = losses.get(code, Loss(code, message, 0, standing.case.id))
                losses[code] = replace(before, cases=before.cases + 1)
    return Conversion(counts, list(losses.values()), trainer)


def _carried(standing: CaseStanding, lost: dict[str, str]) -> Case:
    """The case with only its sound gold. `lost` gains a message for each kind of thing that is left out."""
    case, gold = standing.case, sound_gold(standing)
    faulty = {finding.question for finding in case.findings if finding.severity == "error"} | case.gold.keys()
    applies = {
        "conflict": any(decision.status == "conflict" for decision in standing.decisions.values()),
        "unreadable": any(finding.question not in (None, *case.questions) for finding in case.findings),
        "faulty-gold": any(name in faulty and name not in gold for name in case.questions),
        "no-gold": len(gold) < len(case.questions),
    } | {finding.code: True for finding in case.findings if finding.code in _CARRIED_AS_READ}
    lost |= {code: LOSSES[code] for code in filter(applies.get, applies)}
    return replace(case, id=case.id if standing.has_id else "", gold={q: its.rounded() for q, its in gold.items()})


def _rows(case: Case, to: Format, taken: set[str], lost: dict[str, str]) -> list[Row]:
    """`taken` has the ids that the file holds so far, and gains these."""

    def lose(code: str) -> None:
        lost[code] = LOSSES[code]

    rows = to.rows(case, lose) if case.questions else []
    ids = _read_back(rows, to, lost)
    if not taken.isdisjoint(ids):
        if to.trainer(rows[0]).every_row:
            lose("duplicate-id")
        else:  # Its trainer would skip a row with a repeated id.
            lose("new-id")
            ids = {next(free for n in count(2) if (free := f"{min(ids)}#{n}") not in taken)}
            rows = to.rows(replace(case, id=min(ids)), lose)
    taken |= ids
    return rows


def _read_back(rows: list[Row], to: Format, lost: dict[str, str]) -> set[str]:
    """The ids of the new rows. `lost` gains the errors that `check` would find in them."""
    cases = []
    for row in rows:
        try:
            cases.append(to.read(row))
        except Unreadable as error:
            lost[error.code] = str(error)
    lost |= {found.code: found.message for case in cases for found in case.findings if found.severity == "error"}
    return {case.id for case in cases if case.id}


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


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
