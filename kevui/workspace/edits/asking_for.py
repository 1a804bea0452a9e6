"""From an edit as someone asks for it, by its name and its arguments, to its preview."""

import os
from collections.abc import Callable, Mapping, Sequence

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.storage.journal import edits
from kevui.storage.tables.settings import TableSettings
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits import question_previews, reworded, row_previews, twin_previews
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import Scope

Argument = str | os.PathLike[str] | Mapping[str, Json]

USAGE = {
    "rename-option": "QUESTION OLD NEW",
    "merge-options": "QUESTION OLD INTO",
    "add-option": "QUESTION KEY [TEXT]",
    "remove-option": "QUESTION KEY",
    "reword": "QUESTION TEXT",
    "add-questions": "FILE",
    "remove-question": "QUESTION",
    "keep-labels": "[QUESTION]",
    "replace": "REGEX TEXT",
    "drop": "",
    "move": "SPLIT",
    "drop-duplicates": "",
    "drop-leaks": "SPLIT",
}
NEED_A_QUERY = ("drop", "move")


def preview(
    dataset: Dataset,
    scope: Callable[[], Scope],
    twins: twin_previews.Twins,
    action: str,
    given: Sequence[Argument],
    option: str | None = None,
) -> Preview:
    """`option` is for `reword`, which then describes that option."""
    if action not in USAGE:
        raise KevuiError(f"There is no edit `{action}`. Choose from {', '.join(USAGE)}.")
    names = USAGE[action].split()
    if not sum("[" not in name for name in names) <= len(given) <= len(names):
        raise KevuiError(
            f"Write it as: {action} {USAGE[action]}".rstrip() + ". Put an argument that has spaces in quotes."
        )
    if option is not None and action != "reword":
        raise KevuiError("Only `reword` takes --option.")
    if action == "add-questions":
        questions = TableSettings.given({"questions": given[0]}).questions or {}
        return question_previews.preview(dataset, scope(), edits.AddQuestions(questions=dict(questions)))
    words = [str(its) for its in given]
    if action == "replace":
        return row_previews.replace(dataset, scope(), *words)
    if action == "drop":
        return twin_previews.drop(dataset, scope(), twins)
    if action == "drop-duplicates":
        return twin_previews.drop_duplicates(dataset, scope(), twins.groups)
    if action == "drop-leaks":
        return twin_previews.drop_leaks(dataset, scope(), twins.groups, dataset.files.split_named(words[0]))
    if action == "move":
        return row_previews.move(dataset, {row_previews.split_called(dataset, words[0]): scope()})
    if action == "keep-labels":
        return reworded.preview(dataset, words[0] if words else None)
    return question_previews.preview(dataset, scope(), _of_question(action, words, option))


def _of_question(action: str, words: Sequence[str], option: str | None) -> edits.Edit:
    question, first, second = (*words, None, None)[:3]
    new = second if action == "rename-option" else first if action == "add-option" else "-"
    if not new or new != new.strip():
        raise KevuiError("An option's name cannot be blank, or start or end with a space.")
    if action == "reword" and option is None and not (first or "").strip():
        raise KevuiError("A question's text cannot be blank.")
    kinds: dict[str, tuple[Callable[..., edits.Edit], dict[str, str | None]]] = {
        "rename-option": (edits.RenameOption, {"old": first, "new": second}),
        "merge-options": (edits.MergeOptions, {"old": first, "into": second}),
        "add-option": (edits.AddOption, {"key": first, "text": second or None}),
        "remove-option": (edits.RemoveOption, {"key": first}),
        "reword": (edits.Reword, {"text": first, "option": option}),
        "remove-question": (edits.RemoveQuestion, {}),
    }
    return kinds[action][0](question=question, **kinds[action][1])
