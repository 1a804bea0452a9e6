"""Commands that may need a tokenizer or a model."""

from typing import Annotated

from typer import Exit, Option

from kevui.cli import options as o
from kevui.cli.output import emit, plural, say
from kevui.decision import Json


def encode(
    path: o.DataPath,
    layout: o.Layout = None,
    tokenizer: o.Tokenizer = None,
    model: o.Model = None,
    max_length: o.MaxLength = None,
    head_length: o.HeadLength = None,
    state_length: o.StateLength = None,
    truncate: o.Truncate = None,
    view: o.View = None,
    template: o.Template = None,
    split: o.Split = None,
    where: o.Where = "",
    format: o.Format = None,
) -> None:
    """Print each decision's token ids and markers. No weights are downloaded.

    Example: kevui encode data/ --layout laya --tokenizer answerdotai/ModernBERT-base --as trained
    """
    decisions = o.workspace(path, split, where, format).encode(
        model=model,
        layout=layout,
        tokenizer=tokenizer,
        max_length=max_length,
        head_length=head_length,
        state_length=state_length,
        truncate=truncate,
        view=view,
        template=o.template_text(template),
    )
    emit(_present(tokens, "ids", "markers", "decide") for tokens in decisions)


def predict(
    path: o.DataPath,
    model: o.Model = None,
    exact: Annotated[bool, Option("--exact", help="Compute in fp32, the reference.")] = False,
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor keep cached predictions.")] = False,
    template: o.Template = None,
    split: o.Split = None,
    where: o.Where = "",
    format: o.Format = None,
) -> None:
    """Print a model's probabilities for each decision.

    Example: kevui predict data/ --model convaiinnovations/laya-typed-decisions --split test
    """
    data = o.workspace(path, split, where, format)
    predictions = data.predict(model, exact=exact, cache=not no_cache, template=o.template_text(template))
    emit(_present(prediction, "probabilities") for prediction in predictions)


def check(
    path: o.DataPath,
    as_json: o.AsJson = False,
    layout: o.Layout = None,
    tokenizer: o.Tokenizer = None,
    model: o.Model = None,
    max_length: o.MaxLength = None,
    head_length: o.HeadLength = None,
    state_length: o.StateLength = None,
    truncate: o.Truncate = None,
    view: o.View = None,
    template: o.Template = None,
    split: o.Split = None,
    where: o.Where = "",
    format: o.Format = None,
) -> None:
    """Report what a trainer would crash on, drop or misread. Exits 1 if there are errors.

    With any of encode's options, it also reports what the tokens lose.

    Example: kevui check data/ --layout laya --max-length 512
    """
    findings = o.workspace(path, split, where, format).check(
        model=model,
        layout=layout,
        tokenizer=tokenizer,
        max_length=max_length,
        head_length=head_length,
        state_length=state_length,
        truncate=truncate,
        view=view,
        template=o.template_text(template),
    )
    emit([{"findings": findings}] if as_json else findings)
    errors = sum(finding.severity == "error" for finding in findings)
    say(f"{plural(errors, 'error')} and {plural(len(findings) - errors, 'warning')}.")
    if errors:
        raise Exit(1)


def _present(result: object, *names: str) -> dict[str, Json]:
    values = {name: getattr(result, name) for name in ("case", "question", *names, "error")}
    return {name: value for name, value in values.items() if value is not None}
