"""A dataset as one viewer may see it, and the news of its journal."""

import re
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal

from kevui.app import following
from kevui.app.tables import opening
from kevui.decision import digest
from kevui.errors import Finding
from kevui.storage.files import names
from kevui.storage.folders import assets_folder, cache_folder, data_folder
from kevui.storage.sources import DEMO, Source
from kevui.ui.message import Message, ref_of
from kevui.ui.viewer import Viewer
from kevui.workspace.audit import remedies
from kevui.workspace.audit.remedies import Remedy
from kevui.workspace.changes import downloads
from kevui.workspace.dataset import Dataset
from kevui.workspace.dataset.marks import Marks, News, Revision

FILTERS = ("site", "workflow", "build")
MOST = 200
"""How many findings, history lines or values of a filter are sent."""
_COPIED = "This is a working copy on the server. Download it to keep your corrections."


class SplitView(Message):
    name: str
    cases: int
    decisions: int


class TableView(Message):
    shape: str
    """Changes with the columns, and so with the cases and their counts."""
    needs: Literal["columns", "questions"] | None
    """Before anything can be labelled."""
    awaits_scan: bool


class DatasetView(Message):
    handle: str
    name: str
    folder: str | None
    is_copy: bool
    is_demo: bool
    table: TableView | None
    has_new_cases: bool
    """Whether a save would add or remove a row."""
    notes: list[str]
    files: list[str]
    downloads: list[tuple[str, str]]
    """What each download is called, with the open file to ask for."""
    splits: list[SplitView]
    facets: list[tuple[str, list[tuple[str, int]]]]
    problems: list[Finding]
    remedies: list[list[Remedy]]
    """For each of the problems."""
    problem_count: int


class NewsView(Message):
    revision: Revision
    is_whole: bool
    """Whether any case may have changed, and not only those in `marks`."""
    marks: list[tuple[str, list[str]]]
    edits: str
    """Names the edits in force. When it changes, any case may have another ref."""
    pending: int
    """How much a save would write, with the edits."""
    pending_edits: int
    conflicts: int
    outside: int
    recent: tuple[int, int]
    """How many of the viewer's last cases they corrected, and of how many."""
    hidden: int
    """How many cases have a decision that is hidden until the viewer answers it."""
    is_counting: bool
    is_blind_mode: bool


def dataset_view(
    viewer: Viewer, dataset: Dataset, handle: str, split: str | None, problems: list[Finding]
) -> DatasetView:
    cases: Counter[str] = Counter()
    decisions: Counter[str] = Counter()
    facets: dict[str, Counter[str]] = {name: Counter() for name in FILTERS}
    for its, tally in (item for snapshot in dataset.files.early_snapshots() for item in snapshot.index.tallies.items()):
        cases[its] += tally.cases
        decisions[its] += tally.decisions
        for name in FILTERS if split in (None, its) else ():
            facets[name].update(tally.facets[name] if len(tally.facets[name]) < 50_000 else ())
    additions = dataset.additions()
    for case in additions:
        sign = 1 if case.addition == "add" else -1
        cases[case.case.split] += sign
        decisions[case.case.split] += sign * len(case.case.questions)
    if max(facets["build"].values(), default=0) == 1 and len(facets["build"]) > 20:
        del facets["build"]  # Ids with no `-` are each a build of their own.
    source = dataset.source
    is_copy = source.copy_of is not None and viewer.sandbox is None
    return DatasetView(
        handle=handle,
        name=source.name,
        folder=str(source.folder) if viewer.is_trusted else None,
        is_copy=is_copy,
        is_demo=source.copy_of == str(assets_folder() / DEMO),
        table=table_view(dataset),
        has_new_cases=bool(additions),
        notes=_notes(viewer, source),
        files=list(dataset.files),
        downloads=_downloads(viewer, dataset),
        splits=[SplitView(name, cases[name], decisions[name]) for name in dataset.files.splits(early=True)],
        facets=[(name, counts.most_common(MOST)) for name, counts in facets.items()],
        problems=list(map(without_folder, problems[:MOST])),
        remedies=[remedies.of_column(dataset, its) if viewer.can("owner") else [] for its in problems[:MOST]],
        problem_count=len(problems),
    )


def table_view(dataset: Dataset) -> TableView | None:
    table, questions = dataset.table, dataset.files.table
    if not (table and questions):
        return None
    columns, awaits_scan = table.columns, questions.awaits_scan
    if isinstance(dataset, opening.Provisional):
        return TableView("", "columns", awaits_scan)
    return TableView(digest(columns), None if columns.labels else "questions", awaits_scan)


def news_view(viewer: Viewer, dataset: Dataset, news: News, recent: tuple[int, int], hidden: int) -> NewsView:
    marks = [(ref_of(address), _mark_names(viewer, its)) for address, its in news.marks.items()]
    edits, unsaved = following.edits_in(dataset), following.count_pending_edits(dataset)
    counts = edits, news.counts["pending"] + unsaved, unsaved, news.counts["conflict"], news.counts["outside"]
    recent = (0, 0) if viewer.is_blind else recent
    return NewsView(news.revision, news.is_whole, marks, *counts, recent, hidden, news.is_counting, news.is_blind)


def _notes(viewer: Viewer, source: Source) -> list[str]:
    """A visitor is told about their own upload, such as which of its sheets are passed over."""
    if viewer.is_trusted:
        return list(source.notes)
    if viewer.sandbox is None:
        return [_COPIED] if source.copy_of else []
    return list(map(without_folders, source.notes)) if source.copy_of == "an upload" else []


def without_folders(message: str) -> str:
    """Whoever uploads a file knows it by its name, and has no business with where the server keeps it."""
    folders = data_folder(), cache_folder(), Path(tempfile.gettempdir())
    roots = {str(path) for root in folders for path in (root, root.resolve())}
    any_root = "|".join(map(re.escape, sorted(roots, key=len, reverse=True)))
    return re.sub(rf"(?:{any_root})[/\\](?:[^\s/\\]+[/\\])*", "", message)


def gets_only_the_sheet(viewer: Viewer, dataset: Dataset, file: str) -> bool:
    """A workbook has more in it than its cases, so it goes only to an owner, or to the visitor who uploaded it."""
    is_theirs = viewer.can("owner") if viewer.sandbox is None else dataset.source.copy_of == "an upload"
    return names.book_of(file) is not None and not is_theirs


def _downloads(viewer: Viewer, dataset: Dataset) -> list[tuple[str, str]]:
    called = {
        file if gets_only_the_sheet(viewer, dataset, file) else downloads.name_of(dataset, file): file
        for file in dataset.files
    }
    return list(called.items())


def without_folder(finding: Finding) -> Finding:
    return replace(finding, file=finding.file and Path(finding.file).name)


def _mark_names(viewer: Viewer, marks: Marks) -> list[str]:
    named = {
        "conflict": marks.is_disputed,
        "flagged": marks.flagged,
        "filled": marks.filled,
        "corrected": marks.corrected,
        "reviewed": viewer.counts_as_reviewed(marks),
    }
    return [name for name, holds in named.items() if holds]
