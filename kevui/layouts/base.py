"""What every token layout provides, and the settings that it is given."""

from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Protocol

from kevui.decision import Case, Json, Question
from kevui.errors import KevuiError
from kevui.layouts.encoding import Encoding
from kevui.layouts.tokenizer import Tokenizer


@dataclass(frozen=True)
class Settings:
    """How to make tokens. What is None is left to the model, else to the layout."""

    layout: str | None = None
    tokenizer: str | None = None
    max_length: int | None = None
    head_length: int | None = None
    state_length: int | None = None
    truncate: Literal["error", "right"] | None = None
    view: Literal["served", "trained"] | None = None
    template: str | None = None
    """The text of a template, not its file."""
    max_questions: int | None = None
    max_options: int | None = None
    options_apart: bool | None = None
    variant: str | None = None
    """Names a small way in which a checkpoint differs from its layout. Each layout's module defines its variants."""

    CHOSEN: ClassVar = ("layout", "tokenizer", "max_length", "head_length", "state_length", "truncate", "view")
    """The settings that a user can change in the app."""

    def __post_init__(self) -> None:
        for name in ("max_length", "head_length", "state_length"):
            length = getattr(self, name)
            if length is not None and (not isinstance(length, int) or length < 1):
                raise KevuiError(f"The {name.replace('_', ' ')} is {length}. Give a whole number, 1 or more.")
        for name, allowed in (("truncate", ("error", "right")), ("view", ("served", "trained"))):
            if getattr(self, name) not in (None, *allowed):
                raise KevuiError(f"`{getattr(self, name)}` is not known. Choose {' or '.join(allowed)}.")

    def over(self, defaults: "Settings") -> "Settings":
        """These settings, with each None taken from `defaults`."""
        return replace(defaults, **{name: value for name, value in vars(self).items() if value is not None})


class Layout(Protocol):
    """Made for one tokenizer and one set of settings. An unsuitable tokenizer raises `KevuiError`."""

    defaults: ClassVar[Settings]
    adjustable: ClassVar[tuple[str, ...]]
    """The settings that have an effect."""
    tokenizer: Tokenizer
    """The tokenizer that it was given, or a copy with the layout's own tokens added."""

    def __init__(self, tokenizer: Tokenizer, settings: Settings) -> None: ...

    def state_text(self, state: Json) -> str:
        """The text that the pieces of a state are made from."""
        ...

    def encode(self, case: Case, question: Question) -> Encoding:
        """A decision that is turned down has a `refusal`, or raises `Refusal`."""
        ...
