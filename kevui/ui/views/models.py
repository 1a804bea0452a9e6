"""Models, their predictions and their tokens, as one viewer may see them."""

from collections.abc import Iterable, Sequence

from kevui import layouts
from kevui.app.models.live_model import LiveModel, ModelStatus, Phase
from kevui.layouts import LAYOUTS
from kevui.layouts.base import Settings
from kevui.models.base import Prediction
from kevui.ui.message import Message, TokenSettings
from kevui.ui.viewer import Viewer
from kevui.workspace.tokens.views import EncodingView


class PredictionView(Message):
    p: list[float] | None
    error: str | None
    fed: str | None
    """The digest of the tokens that the model read."""
    is_learnt: bool = False
    """Whether the model was trained on this decision."""


class ScoringView(Message):
    title: str
    state: str
    errors: int
    done: int
    total: int
    seconds_left: float | None


class ModelView(Message):
    """What has a default is missing from the page's placeholders, until the server has answered."""

    run: str
    phase: Phase
    name: str
    short_name: str = ""
    """The shortest that tells it from the other model."""
    successor: "ModelView | None" = None
    """One that is starting, to take its place, or that failed to."""
    stand_in: str | None = None
    download: tuple[int, int] | None = None
    device: str | None = None
    precision: str | None = None
    seconds: float | None = None
    error: str | None = None
    scoring: ScoringView | None = None


class TokensView(Message):
    is_models: bool
    """Whether these are the very tokens that the model reads."""
    is_reconstructed: bool
    layouts: list[str]
    adjustable: Sequence[str]
    settings: TokenSettings
    views: list[EncodingView | None]
    content: str
    """That of the case, as in its view."""


def model_view(viewer: Viewer, model: LiveModel) -> ModelView:
    status, successor, scoring = model.status, model.successor, None
    info = status.info
    if its := model.scoring:
        scoring = ScoringView(its.title, its.state, its.errors, *its.progress, its.seconds_left)
    return ModelView(
        *(status.run, status.phase, viewer.name(status.name), model.short_name),
        successor=model_view(viewer, successor) if successor else None,
        stand_in=status.stand_in,
        download=status.download,
        device=info.device if info else None,
        precision=info.precision if info else None,
        seconds=status.seconds,
        error=status.error,
        scoring=scoring,
    )


def prediction_view(answer: Prediction, is_learnt: bool = False) -> PredictionView:
    return PredictionView(
        list(answer.probabilities.values()) if answer.probabilities else None, answer.error, answer.fed, is_learnt
    )


def tokens_view(
    viewer: Viewer, settings: Settings, model: ModelStatus, views: Iterable[EncodingView | None], content: str
) -> TokensView:
    of_model = model.settings
    has_its_tokenizer = of_model is not None and settings.tokenizer == of_model.tokenizer
    return TokensView(
        is_models=of_model is not None and settings == layouts.completed(Settings(), of_model, ""),
        is_reconstructed=of_model is None and model.phase in ("loading", "ready"),
        layouts=list(LAYOUTS),
        adjustable=LAYOUTS[settings.layout or ""].adjustable,
        settings={name: getattr(settings, name) for name in Settings.CHOSEN}
        | {"tokenizer": "from the model" if has_its_tokenizer else viewer.name(settings.tokenizer or "")},
        views=list(views),
        content=content,
    )
