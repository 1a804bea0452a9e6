"""The edit that mends a finding, where there is an evident one. The app makes it a button, and `check` a command."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kevui.decision import term
from kevui.errors import Finding
from kevui.formats.table.shapes import SHAPES
from kevui.formats.values import quote
from kevui.storage.tables.settings import TableOptions
from kevui.workspace.audit.twin_pairs import Pair
from kevui.workspace.dataset import Dataset

_MOST = 3
_YOUR_TEXT = "TEXT"


@dataclass(frozen=True)
class Remedy:
    label: str
    action: str
    arguments: tuple[str, ...] = ()
    """`reword` lacks its text, which only a person can give."""
    where: str = ""


def of_case(finding: Finding) -> list[Remedy]:
    if finding.code == "no-instructions" and finding.case and finding.question is not None:
        where = f"{_exactly('question', finding.question)} is:unworded"
        return [Remedy("Write them for all that lack them", "reword", (finding.question,), where)]
    if finding.code == "no-state" and finding.severity == "error" and finding.case:
        return [Remedy("Drop the cases that have none", "drop", where="has:no-state")]
    return []


def of_column(dataset: Dataset, finding: Finding) -> list[Remedy]:
    """For a finding about a table's labels."""
    return list(_of_a_column(dataset, finding))[:_MOST] if finding.case is None else []


def opening(path: str | os.PathLike[str], format: str | None, table: TableOptions) -> list[str]:
    """The words of a command that name a dataset, and say how to read it."""
    words = [os.fspath(path), *(["--format", format] if format else [])]
    for name, given in table.items():
        values = given if isinstance(given, list | tuple) else [given]
        named = (os.fspath(its) for its in values if isinstance(its, str | os.PathLike))
        words += (word for its in named for word in (f"--{name.replace('_', '-')}", its))
    return words


class Commands:
    """Ends a finding's message with the command that shows its remedy."""

    def __init__(self, dataset: Dataset, opening: Sequence[str]) -> None:
        self._dataset, self._opening = dataset, opening

    def mended(self, finding: Finding) -> Finding:
        """Of several remedies it gives the first, and a later check gives the next."""
        offered = of_case(finding) or of_column(self._dataset, finding)
        return _ending(finding, f"{offered[0].label}: {self._edit(offered[0])}") if offered else finding

    def of_pair(self, pair: Pair) -> Finding:
        finding, (split, twins_split) = pair.finding, pair.splits
        if finding.code == "duplicate" and not _has_annotators(self._dataset):
            return _ending(finding, f"Keep one of each: {self._command('edit', ['drop-duplicates'])}")
        if finding.code == "leak":
            command = self._command("edit", ["drop-leaks", twins_split])
            return _ending(finding, f"Drop the leaks from {split}, or from {twins_split} as here: {command}")
        if finding.code == "near-duplicate":
            command = self._command("dismiss", [finding.case or "", finding.twin or ""], "--split", split)
            return _ending(finding, f"If it does, dismiss this: {command}")
        return finding

    def _edit(self, remedy: Remedy) -> str:
        words = [remedy.action, *remedy.arguments, *([_YOUR_TEXT] if remedy.action == "reword" else [])]
        return self._command("edit", words, *(("--where", remedy.where) if remedy.where else ()))

    def _command(self, name: str, words: Sequence[str], *options: str) -> str:
        path, *reading = self._opening
        if any(word.startswith("-") for word in (path, *words)):  # It would be taken for an option.
            return shlex.join(["kevui", name, *reading, *options, "--", path, *words])
        return shlex.join(["kevui", name, path, *words, *options, *reading])


def _of_a_column(dataset: Dataset, finding: Finding) -> Iterator[Remedy]:
    asked = dataset.files.table
    if not (asked and finding.code in ("alike-labels", "label-form")) or _has_annotators(dataset):
        return
    column = asked.columns().get(name := finding.question or "")
    if column is None or len(column.question.keys) < 3:  # An edit would leave it one option.
        return
    if finding.code == "alike-labels":
        firsts = {key: n for n, key in reversed(list(enumerate(map(str, column.cells))))}
        for first, *others in (sorted(keys, key=lambda key: firsts.get(key, len(firsts))) for keys in column.alike()):
            yield from (
                Remedy(f"Merge {quote(key)} into {quote(first)}", "merge-options", (name, key, first)) for key in others
            )
    elif (gaps := column.gaps()) and f"{quote(gaps)} look like missing" in finding.message:
        yield from (Remedy(f"Empty the cells that have {quote(key)}", "remove-option", (name, key)) for key in gaps)


def _has_annotators(dataset: Dataset) -> bool:
    """Each row of such an export is somebody's answer, which no remedy may change or drop."""
    return dataset.table is not None and SHAPES[dataset.table.shape].keeps_answers


def _ending(finding: Finding, sentence: str) -> Finding:
    return replace(finding, message=f"{finding.message} {sentence}")


def _exactly(field: str, value: str) -> str:
    return term(field, value).replace(":", ":=", 1)
