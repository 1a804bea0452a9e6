"""Commands that hold a model's predictions against gold."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from kevui.cli import options as o
from kevui.cli.output import emit, emit_csv, say, show_sheets
from kevui.errors import KevuiError
from kevui.workspace.audit import gate, headlines

Models = Annotated[list[str] | None, Option("--model", metavar="M", help=f"{o.MODEL_HELP} Repeat it for several.")]
AsCsv = Annotated[bool, Option("--csv", help="Print CSV, in which no text can become a formula.")]
Least = Annotated[list[str] | None, Option("--min", metavar="METRIC=N", help="Exit 1 if it is lower. Repeatable.")]
Most = Annotated[list[str] | None, Option("--max", metavar="METRIC=N", help="Exit 1 if it is higher. Repeatable.")]

_SHOWN = 20


def evaluate(
    data: o.Data,
    model: Models = None,
    as_json: o.AsJson = False,
    as_csv: AsCsv = False,
    least: Least = None,
    most: Most = None,
) -> None:
    """Measure a model against gold, overall and by slice. With two models, their difference too.

    Example: kevui eval data/ --split test --model old/ --model new/

    As a gate: kevui eval data/ --split test --model run:latest --min accuracy=0.9 --max ece=0.05
    """
    from kevui.workspace.audit import tables

    if model and (len(model) > 2 or "none" in model):
        raise KevuiError("Metrics take one model or two. Name them with --model.")
    limits = gate.limits(least, most)
    audit = data.audit(*_named(model))
    if as_json:
        emit([audit.metrics])
    elif as_csv:
        for sheet in tables.of(audit, None):
            if sheet.name == "slices":
                emit_csv(sheet.columns, (row.cells for row in sheet.rows))
    else:
        show_sheets(sheet for sheet in tables.of(audit, _SHOWN) if sheet.name not in ("suspects", "twins"))
    misses = list(gate.misses(audit, limits))
    for line in (*headlines.failures(audit), *audit.cautions, *(f"Missed. {miss}" for miss in misses)):
        say(line)
    if misses:
        raise Exit(1)
    if limits:
        say("Every figure is within its limit.")


def threshold(
    data: o.Data,
    model: o.Model = None,
    accuracy: Annotated[float, Option(metavar="SHARE", help="How often it must be right when it acts alone.")] = 0.95,
) -> None:
    """Find the confidence from which a model may act alone: chosen on validation, and reported on test.

    Example: kevui threshold data/ --model run:latest --accuracy 0.98
    """
    emit([data.threshold(model, accuracy)])


def suspects(
    data: o.Data,
    model: Models = None,
    by_option: Annotated[bool, Option("--by-option", help="Rank every key that gold gives weight to.")] = False,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Only the first N.")] = None,
    as_csv: AsCsv = False,
) -> None:
    """Print the gold that is likely to be wrong, most likely first, each with its reason.

    Example: kevui suspects data/ --model probe --limit 200
    """
    audit = data.audit(*_named(model))
    for warning in (*headlines.failures(audit), *audit.warnings):
        say(warning)
    found = islice(audit.suspects(by_option=by_option), limit)
    if as_csv:
        emit_csv(("case", "split", "question", "option", "score", "reason"), ([*its.values()] for its in found))
    else:
        emit(found)


def report(
    data: o.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    model: Models = None,
) -> None:
    """Write the audit as one HTML file that opens offline.

    Example: kevui report data/ --model probe -o audit.html
    """
    if output.is_dir() or (output.exists() and output.suffix.lower() not in (".html", ".htm")):
        raise KevuiError(f"{output} exists and is not an HTML file. Name one, as in -o audit.html.")
    data.audit(*_named(model)).report(output)
    say(f"Wrote {output}.")


def _named(models: list[str] | None) -> Sequence[str | None]:
    return models or (None,)
