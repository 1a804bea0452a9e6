"""An edit's preview, in words."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kevui.app import following
from kevui.decision import Json, as_text, shortened
from kevui.storage.journal import edits
from kevui.ui.message import Message
from kevui.ui.viewer import Viewer
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import describing, row_previews
from kevui.workspace.edits.editing import Preview

_LONGEST = 400
_BEFORE_A_CHANGE = 60
_MOST_SHARES = 6
_OLD_TEXT_IN_A_SANDBOX = (
    "Your download will have only the new text. The old stays on this server, at least while your sandbox lasts."
)


class EditExample(NamedTuple):
    about: str
    text: str
    """The start of the case's state, where `old` and `new` do not show it."""
    old: str
    new: str
    """Either is empty where something comes or goes."""


class EditPreview(Message):
    digest: str
    """A request that sends this back has the edit made."""
    told: str
    cases: int
    decisions: int
    examples: list[EditExample]
    notes: list[str]


def edit_preview(viewer: Viewer, dataset: Dataset, preview: Preview) -> EditPreview:
    shown = dict.fromkeys(its for example in preview.examples for its in _examples(preview.edit, example))
    notes = [_as_told_to(viewer, dataset, note) for note in preview.notes]
    notes += [
        f"The split {split} will not be open here, so its cases leave the list. Open the folder to see them."
        for split in following.splits_out_of_view(dataset, preview.edit)
    ]
    return EditPreview(
        preview.digest, describing.edit(preview.edit), preview.cases, preview.decisions, list(shown), notes
    )


def _as_told_to(viewer: Viewer, dataset: Dataset, note: str) -> str:
    if viewer.sandbox is not None and note == row_previews.old_text_note(dataset):
        return _OLD_TEXT_IN_A_SANDBOX
    return note if viewer.is_trusted else note.replace(f"{dataset.source.folder}{os.sep}", "")


def _examples(edit: edits.Edit, example: Mapping[str, Json]) -> Iterator[EditExample]:
    """What many cases share, as a question's text, is about the question alone. So it shows once."""
    case, question, old, new = (example.get(name) for name in ("case", "question", "old", "new"))
    if question is None:
        yield EditExample(str(case or ""), _text(example.get("state")), *where_they_differ(old, new))
    elif isinstance(edit, edits.KeepLabels):
        yield EditExample(f"{case} · {question}", "", _gold(old), _gold(new))
    else:
        sides = [question_words(its) for its in (old, new)]
        if sides[0] != sides[1]:
            yield EditExample(question, "", *where_they_differ(*sides))
        golds = [_gold((its or {}).get("gold")) for its in (old, new)]
        if golds[0] != golds[1]:
            yield EditExample(str(case), "", *golds)


def question_words(fields: Mapping[str, Json] | None) -> str:
    criteria = (fields or {}).get("criteria") or []
    if isinstance(criteria, dict):
        criteria = [f"{key}: {as_text(text)}" if text else key for key, text in criteria.items()]
    parts = [(fields or {}).get("instructions"), *criteria]
    return "\n".join(as_text(part) for part in parts if part)


def _gold(weights: Mapping[str, float] | None) -> str:
    given = sorted(((key, p) for key, p in (weights or {}).items() if p), key=lambda its: -its[1])
    shares = [key if len(given) == 1 else f"{key} {p:.2f}" for key, p in given[:_MOST_SHARES]]
    return shortened(", ".join([*shares, *(["…"] if given[_MOST_SHARES:] else [])]), _LONGEST) or "no gold"


def where_they_differ(old: Json, new: Json) -> tuple[str, str]:
    """Of long texts, the stretch that starts just before their first difference."""
    texts = ["" if its is None else as_text(its) for its in (old, new)]
    alike = next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts)))
    start = alike - _BEFORE_A_CHANGE if alike > _LONGEST // 2 else 0
    first, second = (("…" if start else "") + shortened(its[start:], _LONGEST) for its in texts)
    return first, second


def _text(value: Json) -> str:
    return "" if value is None else shortened(as_text(value), _LONGEST)
