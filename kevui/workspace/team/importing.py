"""Independent answers from a file."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from kevui.decision import Json, as_text, digest
from kevui.errors import KevuiError, first_line
from kevui.formats.values import parse
from kevui.storage.files.packing import Packing
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Entry
from kevui.workspace.changes import actions
from kevui.workspace.dataset import Dataset, lookup

_FIELDS = ("case", "question", "labeler", "answer")


def import_answers(dataset: Dataset, author: str, path: Path, split: str | None) -> int:
    """All of the file or none, as one action. An entry's id comes from its content, so no line is kept twice."""
    find = lru_cache(maxsize=64)(
        lambda case, its_split: lookup.only(dataset, case, its_split and dataset.files.split_named(its_split))
    )
    entries: list[Entry] = []
    seen: Counter[str] = Counter()
    dataset.refresh()
    for number, line in _lines(path):
        try:
            entry = _entry(parse(line, "It"), find, split)
        except KevuiError as error:
            raise KevuiError(f"{path}, line {number}: {error} Nothing was imported.") from None
        content = digest(
            entry.split, entry.anchor, entry.question, entry.fingerprint, entry.author, dict(entry.answer or {})
        )
        seen[content] += 1
        entries.append(entry.but(id=digest(content, seen[content])[:16], by=author))
    with dataset.lock:
        dataset.refresh()
        ledger, new = dataset.ledger, []
        for entry in entries:
            # An answer whose import was undone can be imported again, under a new id.
            while entry.id in ledger.entries and ledger.is_undone(ledger.entries[entry.id]):
                entry = entry.but(id=digest(entry.id)[:16])
            if entry.id not in ledger.entries:
                new.append(entry)
        return len(dataset.record(author, [new])) if new else 0


def _entry(row: Json, find: Callable[[str, str | None], CaseStanding], split: str | None) -> Entry:
    if not isinstance(row, dict) or any(row.get(name) in (None, "") for name in _FIELDS):
        raise KevuiError("An answer is an object with `case`, `question`, `labeler` and `answer`. Mend the line.")
    case, name = (
        find(as_text(row["case"]), as_text(row["split"]) if row.get("split") else split),
        as_text(row["question"]),
    )
    answer = actions.gold_from(actions.question_named(case, name), row["answer"]).rounded()
    return actions.entry("answer", as_text(row["labeler"]), case, name).but(answer=answer)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        text = b"".join(Packing.of(path).unpack(path)).decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise KevuiError(f"Cannot read the answers in {path}: {first_line(error)}. Give JSON Lines in UTF-8.") from None
    return ((n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip() and not line.startswith("#"))
