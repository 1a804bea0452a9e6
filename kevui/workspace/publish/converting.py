"""Writes cases, with their corrections, as new files in any format."""

import contextlib
import gzip
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple, cast
from urllib.parse import quote

from kevui import formats
from kevui.decision import Case
from kevui.errors import KevuiError, Unreadable
from kevui.formats.base import Format, Lose, Row, Trainer
from kevui.formats.losses import LOSSES
from kevui.storage import durable, jsontext
from kevui.storage.files import names
from kevui.storage.gold.standing import CaseStanding
from kevui.workspace.audit.checking import sound_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.publish import csv_files

CSV = "csv"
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


class _Outgoing(NamedTuple):
    path: Path
    case: Case
    lost: dict[str, str]
    """Messages by code. Whoever writes the case adds to them."""


def convert(
    dataset: Dataset, cases: Iterable[CaseStanding], splits: list[str], out: Path, to: str, force: bool
) -> Conversion:
    """`out` is a file if its name says so, and else a folder with a file for each split."""
    if to not in (*formats.TARGETS, CSV):
        raise KevuiError(f"There is no format `{to}`. Choose from {', '.join(formats.TARGETS)}, {CSV}.")
    if dataset.table and not dataset.table.questions:
        raise KevuiError(f"{dataset.source.name} has no question yet. Write one with --questions, and convert it then.")
    paths = _paths(dataset, splits, out, to, force)
    counts = dict.fromkeys(paths.values(), 0)
    losses: dict[str, Loss] = {}
    if skipped := dataset.skipped():
        losses["unreadable"] = Loss("unreadable", LOSSES["unreadable"], len(skipped), None)
    outgoing = _outgoing(cases, paths, losses, names_split=len(counts) < len(splits) and to != "dense")
    if to == CSV:
        trainer = _write_csv(outgoing, counts, csv_files.settings_path(out, is_folder=out not in counts), force)
    else:
        trainer = _write_lines(outgoing, counts, formats.TARGETS[to])
    return Conversion(counts, list(losses.values()), trainer)


def _outgoing(
    cases: Iterable[CaseStanding], paths: dict[str, Path], losses: dict[str, Loss], names_split: bool
) -> Iterator[_Outgoing]:
    """Once a case has been written, `losses` gains what it lost."""
    for standing in cases:
        lost = dict[str, str]()
        case = _carried(standing, lost)
        if names_split:
            case, lost["split"] = replace(case, meta={"split": case.split, **case.meta}), LOSSES["split"]
        yield _Outgoing(paths[case.split], case, lost)
        for code, message in lost.items():
            before = losses.get(code, Loss(code, message, 0, standing.case.id))
            losses[code] = replace(before, cases=before.cases + 1)


def _write_lines(outgoing: Iterable[_Outgoing], counts: dict[Path, int], to: Format) -> Trainer | None:
    taken: dict[Path, set[str]] = {path: set() for path in counts}
    trainer = None
    with contextlib.ExitStack() as stack:  # No file appears unless every case was written.
        files = {path: _opened(stack, path) for path in counts}
        for path, case, lost in outgoing:
            for row in _rows(case, to, taken[path], lost):
                files[path].write(jsontext.dumps(row).encode() + b"\n")
                counts[path] += 1
                trainer = trainer or to.trainer(row)
            if trainer and _is_gzip(path) and not trainer.gzip:
                lost["gzip"] = f"{trainer.name} cannot read gzip. Unpack the file for it."
    return trainer


def _write_csv(outgoing: Iterable[_Outgoing], counts: dict[Path, int], beside: Path, force: bool) -> Trainer | None:
    with csv_files.CsvFiles() as files:
        for path, case, lost in outgoing:
            if case.questions:
                files.add(path, case, _into(lost))
                counts[path] += 1
        if not any(counts.values()):
            raise KevuiError("There are no cases, so a CSV would have no columns. Choose some.")
        settings = files.settings().content()
        if beside.exists() and beside.read_bytes() != settings and not force:
            raise KevuiError(f"{beside} has other questions. Write to another folder, or replace it with --force.")
        _opened(files, beside).write(settings)
        for path in counts:
            files.write(path, _opened(files, path))
    return csv_files.TRAINER


def _opened(stack: contextlib.ExitStack, path: Path) -> IO[bytes]:
    file = stack.enter_context(durable.replacing(path.resolve()))
    return cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))) if _is_gzip(path) else file


def _into(lost: dict[str, str]) -> Lose:
    return lambda code: lost.update({code: LOSSES[code]})


def _carried(standing: CaseStanding, lost: dict[str, str]) -> Case:
    """The case with only its sound gold. `lost` gains a message for each kind of thing that is left out."""
    case, gold = standing.case, sound_gold(standing)
    faulty = {finding.question for finding in case.findings if finding.severity == "error"} | case.gold.keys()
    applies = {
        "conflict": any(decision.status == "conflict" for decision in standing.decisions.values()),
        "unreadable": any(finding.question not in (None, *case.questions) for finding in case.findings),
        "faulty-gold": any(name in faulty and name not in gold for name in case.questions),
        "filled": bool(standing.filled),
        "no-gold": len(gold) < len(case.questions),
    } | {finding.code: True for finding in case.findings if finding.code in _CARRIED_AS_READ}
    lost |= {code: LOSSES[code] for code in filter(applies.get, applies)}
    return replace(case, id=case.id if standing.has_id else "", gold={q: its.rounded() for q, its in gold.items()})


def _rows(case: Case, to: Format, taken: set[str], lost: dict[str, str]) -> list[Row]:
    """`taken` has the ids that the file holds so far, and gains these."""
    lose = _into(lost)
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


def _paths(dataset: Dataset, splits: list[str], out: Path, to: str, force: bool) -> dict[str, Path]:
    kind = None if out.is_dir() else names.kind(out.name)
    what, suffix = ("CSV", ".csv") if to == CSV else ("JSON Lines", ".jsonl")
    if kind and not (out.name.lower().removesuffix(".gz").endswith(suffix) if to == CSV else kind == "rows"):
        raise KevuiError(f"--to {to} writes {what}, and {out.name} promises something else. End the name in {suffix}.")
    paths = {split: out if kind else out / f"{_file_name(split)}{suffix}" for split in splits}
    own = {file.resolve() for file in (*dataset.source.files, *(its.path for its in dataset.files.values()))}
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
