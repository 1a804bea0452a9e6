"""The arguments and options that commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, isfunction, signature
from pathlib import Path
from typing import Annotated, Literal, TypeVar, cast

from typer import Argument, Option

from kevui.cli.output import TerminalFeedback
from kevui.errors import KevuiError, first_line
from kevui.formats import READ
from kevui.layouts import LAYOUTS
from kevui.storage.tables.settings import TableOptions
from kevui.workspace.api import Workspace
from kevui.workspace.tokens.options import TokenOptions

T = TypeVar("T")

PATH_HELP = "A table, a split file, a folder of them, hf://datasets/ORG/NAME[@REVISION], or `demo`."
MODEL_HELP = (
    "A checkpoint's folder or Hub id[@REVISION], run:ID, a URL, probe, recorded:FILE or python:MODULE:FUNCTION."
)

DataPath = Annotated[str, Argument(metavar="PATH", help=PATH_HELP)]
Split = Annotated[str | None, Option(metavar="NAME", help="Only this split.")]
Where = Annotated[str, Option(metavar="QUERY", help="Only cases that match, as in 'site:app is:flagged refund'.")]
QueryModels = Annotated[
    list[str] | None, Option("--model", metavar="M", help="The model that --where asks about. Twice for `second.…`.")
]
Format = Annotated[str | None, Option(metavar="NAME", help=f"Do not detect the format: {', '.join(READ)}.")]
Author = Annotated[str | None, Option(metavar="NAME", help="Who you are. Else KEVUI_AUTHOR, else your login name.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]

Model = Annotated[str | None, Option(metavar="M", help=MODEL_HELP)]
Layout = Annotated[str | None, Option(metavar="L", help=f"{', '.join(LAYOUTS)}. Else the model's, else the format's.")]
Tokenizer = Annotated[str | None, Option(metavar="T", help="A folder or Hub id. Else the model's, else the layout's.")]
MaxLength = Annotated[int | None, Option(metavar="N", help="The most tokens in a decision.")]
HeadLength = Annotated[int | None, Option(metavar="N", help="For laya: the most tokens in a question and its options.")]
StateLength = Annotated[int | None, Option(metavar="N", help="For kev: the most tokens in a state.")]
Truncate = Annotated[Literal["error", "right"] | None, Option(help="Refuse a state that is too long, or cut it.")]
View = Annotated[Literal["served", "trained"] | None, Option("--as", help="For laya: whose tokens. Served by default.")]
Template = Annotated[Path | None, Option(metavar="FILE", help="For answer-slot: a prompt to replace kevui's own.")]


def _table_options(
    text_column: Annotated[list[str] | None, Option(metavar="NAME", help="A table's text. Repeatable.")] = None,
    label_column: Annotated[list[str] | None, Option(metavar="NAME", help="A table's labels. Repeatable.")] = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="A table's questions, in JSON or YAML.")] = None,
) -> TableOptions:
    return TableOptions(text_column=text_column, label_column=label_column, questions=questions)


Table = Annotated[TableOptions, _table_options]


def _to_edit(
    path: DataPath,
    table: Table,
    split: Split = None,
    where: Where = "",
    model: QueryModels = None,
    format: Format = None,
    author: Author = None,
) -> Workspace:
    feedback = TerminalFeedback()
    return Workspace(
        path, split=split, where=where, model=model, format=format, author=author, feedback=feedback, **table
    )


def _to_read(
    path: DataPath,
    table: Table,
    split: Split = None,
    where: Where = "",
    model: QueryModels = None,
    format: Format = None,
) -> Workspace:
    return _to_edit(path, table, split, where, model, format)


def _without_query(
    path: DataPath, table: Table, split: Split = None, format: Format = None, author: Author = None
) -> Workspace:
    return _to_edit(path, table, split, "", None, format, author)


def _token_options(
    layout: Layout = None,
    tokenizer: Tokenizer = None,
    model: Model = None,
    max_length: MaxLength = None,
    head_length: HeadLength = None,
    state_length: StateLength = None,
    truncate: Truncate = None,
    view: View = None,
    template: Template = None,
) -> TokenOptions:
    return cast(TokenOptions, locals() | {"template": template_text(template)})


Data = Annotated[Workspace, _to_read]
EditedData = Annotated[Workspace, _to_edit]
EditedSplit = Annotated[Workspace, _without_query]
Tokens = Annotated[TokenOptions, _token_options]


def with_groups(command: Callable[..., T]) -> Callable[..., T]:
    """Lets commands share a group of options, which Typer cannot.

    A parameter that is annotated with a function, as `Data` is, stands for that function's parameters on the
    command line, and is given its result. That function may have groups of its own.

    An option that several declare, such as `--model`, is given to them all. The command's own declaration counts
    first, and then the last group's.
    """
    own = signature(command).parameters
    notes = {name: getattr(its.annotation, "__metadata__", [None])[0] for name, its in own.items()}
    groups = {name: with_groups(note) for name, note in notes.items() if isfunction(note)}

    @wraps(command)
    def run(**given: object) -> T:
        made = {name: make(**{its: given[its] for its in signature(make).parameters}) for name, make in groups.items()}
        return command(**{name: made[name] if name in groups else given[name] for name in own})

    declared = {name: its for name, its in own.items() if name not in groups}
    for make in reversed(groups.values()):
        declared |= {name: its for name, its in signature(make).parameters.items() if name not in declared}
    listed = sorted(declared.values(), key=lambda its: its.name != "path")
    run.__signature__ = Signature(listed)  # type: ignore[attr-defined]
    run.__annotations__ = {its.name: its.annotation for its in listed}
    return run


def template_text(path: Path | None) -> str | None:
    """Less the final line end, which editors add unasked."""
    try:
        return path.read_text(encoding="utf-8-sig").removesuffix("\n") if path else None
    except (OSError, UnicodeError) as error:
        raise KevuiError(f"Cannot read the template {path}: {first_line(error)}. Give a UTF-8 text file.") from None
