"""Python that makes the ids on the screen again."""

from kevui.decision import term
from kevui.layouts.base import Settings
from kevui.storage.gold.standing import CaseStanding


def python_for(
    path: str, format: str | None, case: CaseStanding, question: str | None, model: str | None, settings: Settings
) -> str:
    """With no `question`, for the packed case. Every value is written by `repr`, so a user's text stays text."""
    id = case.case.id
    opened = {"split": case.case.split, "where": term("id", id), "format": format}
    options = {"model": model} | {name: getattr(settings, name) for name in Settings.CHOSEN}
    if question is None:
        found = f"next(row for row in data.encode_packed(**options) if row['case'] == {id!r})['ids']"
    else:
        found = f"next(row for row in data.encode(**options) if (row.case, row.question) == {(id, question)!r}).ids"
    return (
        "import kevui\n\n"
        f"data = kevui.open({path!r}, {_arguments(opened)})\n"
        f"options = dict({_arguments(options)})\n"
        f"ids = {found}\n"
        "print(ids)\n"
    )


def _arguments(values: dict[str, str | None]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items() if value is not None)
