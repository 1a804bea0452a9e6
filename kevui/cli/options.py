"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Argument, Context, Option

from kevui.cli.output import TerminalFeedback
from kevui.errors import KevuiError, first_line
from kevui.formats import FORMATS
from kevui.layouts import LAYOUTS
from kevui.storage.tables.settings import TableOptions
from kevui.workspace.api import Workspace
from kevui.workspace.tokens.options import TokenOptions

PATH_HELP = "A table, a split file, a folder of them, hf://datasets/ORG/NAME[@REVISION], or `demo`."
MODEL_HELP = "A checkpoint's folder or Hub id[@REVISION], a URL, probe, recorded:FILE or python:MODULE:FUNCTION."

DataPath = Annotated[str, Argument(metavar="PATH", help=PATH_HELP)]
Split = Annotated[str | None, Option(metavar="NAME", help="Only this split.")]
Where = Annotated[str, Option(metavar="QUERY", help="Only cases that match, as in 'site:app is:flagged refund'.")]
Format = Annotated[str | None, Option(metavar="NAME", help=f"Do not detect the format: {', '.join(FORMATS)}.")]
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
TextColumn = Annotated[
    list[str] | None, Option(metavar="NAME", help="A table's text. Several make the state an object.")
]
LabelColumn = Annotated[list[str] | None, Option(metavar="NAME", help="A table's labels, as one question. Repeatable.")]
Questions = Annotated[Path | None, Option(metavar="FILE", help="A table's questions, in JSON or YAML.")]

_TABLE_OPTIONS = {"text_column": TextColumn, "label_column": LabelColumn, "questions": Questions}


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command with three options in place of its parameter `table`, if it has one."""
    signature = inspect.signature(command)
    if "table" not in signature.parameters:
        return command

    def run(**arguments: Any) -> None:
        table = {name: arguments.pop(name) for name in _TABLE_OPTIONS}
        command(**arguments, table=table)

    own = [its for its in signature.parameters.values() if its.name != "table"]
    added = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=its) for name, its in _TABLE_OPTIONS.items()
    ]
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {its.name: its.annotation for its in (*own, *added)}
    return run


def workspace(
    path: str, split: str | None, where: str, format: str | None, table: TableOptions, author: str | None = None
) -> Workspace:
    return Workspace(path, split=split, where=where, format=format, author=author, feedback=TerminalFeedback(), **table)


def token_options(context: Context) -> TokenOptions:
    """The token options of the running command, which declares each of them."""
    given = {name: context.params[name] for name in TokenOptions.__annotations__}
    return cast(TokenOptions, given | {"template": template_text(given["template"] and Path(given["template"]))})


def template_text(path: Path | None) -> str | None:
    """Less the final line end, which editors add unasked."""
    try:
        return path.read_text(encoding="utf-8-sig").removesuffix("\n") if path else None
    except (OSError, UnicodeError) as error:
        raise KevuiError(f"Cannot read the template {path}: {first_line(error)}. Give a UTF-8 text file.") from None
