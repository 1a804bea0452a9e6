"""What someone has chosen for a table: its text and its questions. `docs/tables.md` describes the file."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from kevui.decision import Json
from kevui.errors import KevuiError, first_line
from kevui.formats.table import questions as table_questions
from kevui.storage import durable
from kevui.storage.files.packing import text_of

VERSION = 1
NAME = "kevui.yaml"
_HEADING = "# Which columns kevui reads here, and what it asks about them. You can edit this, and commit it.\n"


class TableOptions(TypedDict, total=False):
    text_column: str | Sequence[str] | None
    label_column: str | Sequence[str] | None
    questions: str | os.PathLike[str] | Mapping[str, Json] | None


@dataclass(frozen=True)
class TableSettings:
    text: tuple[str, ...] = ()
    questions: Mapping[str, Json] | None = None
    """As they were written. None where nobody has chosen any."""
    label_columns: tuple[str, ...] = ()
    """Named as options, so they must exist. The file lists them as empty questions."""

    def __bool__(self) -> bool:
        return bool(self.text or self.label_columns or self.questions is not None)

    @classmethod
    def given(cls, options: TableOptions) -> "TableSettings":
        if unknown := options.keys() - TableOptions.__annotations__.keys():
            raise TypeError(f"There is no option `{min(unknown)}`.")
        questions = options.get("questions")
        if questions is not None and not isinstance(questions, Mapping):
            questions = _questions_in(Path(questions).expanduser())
        table_questions.read(dict(questions or {}))
        return cls(_listed(options.get("text_column")), questions, _listed(options.get("label_column")))

    @classmethod
    def read(cls, path: Path) -> "TableSettings":
        stated = _parsed(path)
        version = str(stated.get("version")) if isinstance(stated, dict) else ""
        if version.isdecimal() and int(version) > VERSION:
            raise KevuiError(f"{path} has version {version}, and this kevui reads up to {VERSION}. Upgrade kevui.")
        if version != str(VERSION) or not stated.keys() <= {"version", "text", "questions"}:
            raise KevuiError(
                f"{path} needs `version: {VERSION}`, and can have `text` and `questions`. Mend or delete it."
            )
        _check(path, stated.get("questions") or {})
        return cls(_listed(stated.get("text")), stated.get("questions"))

    def over(self, kept: "TableSettings") -> "TableSettings":
        """Questions that are given now take the place of all that were kept. A column keeps what was written for it."""
        if self.questions is None and not self.label_columns:
            return TableSettings(self.text or kept.text, kept.questions)
        columns = {name: (kept.questions or {}).get(name) for name in self.label_columns}
        return TableSettings(self.text or kept.text, columns | dict(self.questions or {}), self.label_columns)

    def content(self) -> bytes:
        import yaml

        stated = {"version": VERSION, "text": list(self.text), "questions": dict(self.questions or {})}
        return (_HEADING + yaml.safe_dump(stated, allow_unicode=True, sort_keys=False, width=110)).encode()

    def write(self, path: Path) -> None:
        with durable.replacing(path.resolve()) as file:
            file.write(self.content())


def _listed(names: Json) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names or ())))


def _questions_in(path: Path) -> Json:
    """A whole request, or a table's settings, will do as well as the questions alone."""
    stated = _parsed(path)
    inner = stated.get("questions") if isinstance(stated, dict) else None
    questions = inner if isinstance(inner, dict) and not isinstance(inner.get("type"), str) else stated
    if not questions:
        raise KevuiError(f"{path} has no questions. Give them as id: {{type, instructions, criteria}}.")
    _check(path, questions)
    return questions


def _check(path: Path, questions: Json) -> None:
    try:
        table_questions.read(questions)
    except KevuiError as error:
        raise KevuiError(f"{path}: {error}") from None


def _parsed(path: Path) -> Json:
    from kevui.storage.tables import plain_yaml

    try:
        text = text_of(path)
        return (
            json.loads(text, object_pairs_hook=plain_yaml.mapping)
            if path.suffix.lower() == ".json"
            else plain_yaml.load(text)
        )
    except (OSError, ValueError, RecursionError) as error:
        raise KevuiError(f"Cannot read {path}: {first_line(error)}. Mend it, or name another file.") from None
