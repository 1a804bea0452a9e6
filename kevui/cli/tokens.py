"""Commands that may need a tokenizer or a model."""

import sys
from typing import Annotated

from typer import Exit, Option

from kevui.cli import options as o
from kevui.cli import stats_text
from kevui.cli.output import emit, plural, say, show
from kevui.decision import Json


def encode(
    data: o.Data,
    options: o.Tokens,
    packed: Annotated[bool, Option("--packed", help="For kev: a whole case as one sequence.")] = False,
) -> None:
    """Print each decision's token ids and markers. No weights are downloaded.

    Example: kevui encode data/ --layout laya --tokenizer answerdotai/ModernBERT-base --as trained
    """
    if packed:
        emit(data.encode_packed(**options))
    else:
        emit(_present(tokens, "ids", "markers", "decide") for tokens in data.encode(**options))


def predict(
    data: o.Data,
    model: o.Model = None,
    exact: Annotated[bool, Option("--exact", help="Compute in fp32, the reference.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor keep cached predictions.")] = False,
    ray: Annotated[str | None, Option(metavar="[ADDRESS]", help="Run on Ray: this cluster, or a local one.")] = None,
    max_length: o.MaxLength = None,
    state_length: o.StateLength = None,
    truncate: o.Truncate = None,
    template: o.Template = None,
) -> None:
    """Print a model's probabilities for each decision. Run again, it resumes from its cache.

    Example: kevui predict data/ --model convaiinnovations/laya-typed-decisions --split test
    """
    predictions = data.predict(
        model,
        exact=exact,
        cache=not no_cache,
        ray=ray,
        max_length=max_length,
        state_length=state_length,
        truncate=truncate,
        template=o.template_text(template),
    )
    emit(_present(prediction, "probabilities", "input") for prediction in predictions)


def check(data: o.Data, options: o.Tokens, as_json: o.AsJson = False) -> None:
    """Report what a trainer would crash on, drop or misread. Exits 1 if there are errors.

    With any of encode's options, it also reports what the tokens lose.

    Example: kevui check data/ --layout laya --max-length 512
    """
    findings = data.check(**options)
    if as_json or not sys.stdout.isatty():
        emit([{"findings": findings}] if as_json else findings)
    else:
        show(map(str, findings))
    errors = sum(finding.severity == "error" for finding in findings)
    say(f"{plural(errors, 'error')} and {plural(len(findings) - errors, 'warning')}.")
    if errors:
        raise Exit(1)


def stats(
    data: o.Data,
    options: o.Tokens,
    as_json: o.AsJson = False,
    micro_batch: Annotated[int | None, Option(metavar="N", help="Plan batches of this many decisions.")] = None,
    grad_accum: Annotated[int | None, Option(metavar="N", help="Micro-batches to an optimizer step.")] = None,
    legacy_drop_tail: Annotated[bool, Option("--legacy-drop-tail", help="Only full batches and groups count.")] = False,
) -> None:
    """Say what the data holds, and what a trainer will see of it.

    With any of encode's options, decisions that the layout refuses count as dropped.

    Example: kevui stats data/ --micro-batch 8 --grad-accum 4
    """
    summary = data.stats(micro_batch=micro_batch, grad_accum=grad_accum, legacy_drop_tail=legacy_drop_tail, **options)
    if as_json:
        emit([summary])
    else:
        show(stats_text.lines(summary))


def _present(result: object, *names: str) -> dict[str, Json]:
    values = {name: getattr(result, name) for name in ("case", "question", *names, "error")}
    return {name: value for name, value in values.items() if value is not None}
