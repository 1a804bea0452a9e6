"""The options by which a command or a program says how to make tokens."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from kevui import layouts, models
from kevui.layouts.base import Settings
from kevui.storage.hub.downloading import Unavailable, Withheld
from kevui.workspace.feedback import Feedback


class ModelOptions(TypedDict, total=False):
    """What may differ from a checkpoint's own way to make tokens."""

    max_length: int | None
    state_length: int | None
    truncate: Literal["error", "right"] | None
    template: str | None


class TokenOptions(ModelOptions, total=False):
    """How to make tokens. What is left out comes from the model, else from the layout."""

    model: str | None
    layout: str | None
    tokenizer: str | None
    head_length: int | None
    view: Literal["served", "trained"] | None


@dataclass(frozen=True)
class Tokens:
    """One decision's token ids, or why its layout turns it down."""

    case: str
    question: str
    ids: list[int] | None = None
    markers: list[int] | None = None
    decide: int | None = None
    error: str | None = None


def encoder_for(options: TokenOptions, usual_layout: str, feedback: Feedback) -> layouts.Encoder:
    given = options.copy()
    model = given.pop("model", None)
    chosen = Settings(**given)  # type: ignore[misc]
    of_model = models.find(model).settings if model and model != models.NONE else None
    if model and model != models.NONE and of_model is None:
        feedback.warn("This model's own tokens cannot be seen. These are reconstructed.")
    try:
        encoder = layouts.Encoder(layouts.completed(chosen, of_model, usual_layout))
    except Unavailable as error:
        if chosen.tokenizer:
            raise
        remedy = "Name" if isinstance(error, Withheld) else f"{error.remedy} Or name"
        raise Unavailable(error.name, error.cause, f"{remedy} your trainer's tokenizer with --tokenizer.") from None
    for name, value in given.items():
        if value is not None and name not in ("layout", "tokenizer", *encoder.layout.adjustable):
            feedback.warn(f"The {name.replace('_', ' ')} has no effect on the {encoder.settings.layout} layout.")
    for notice in encoder.notices:
        feedback.warn(notice)
    return encoder


def any_given(options: TokenOptions) -> bool:
    return any(value is not None for value in options.values())
