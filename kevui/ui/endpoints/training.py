"""The Train tab. A run is a process of its own, so all that is known of it here comes from its folder."""

from typing import NamedTuple

from kevui import models
from kevui.app import training
from kevui.errors import KevuiError
from kevui.models import probe
from kevui.storage.files.names import is_held_out
from kevui.storage.runs import Runs
from kevui.training.material import Request
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.message import Busy, Context, Message
from kevui.ui.views.runs import RunDetails, RunView, for_the_screen, run_details, run_view, verdict
from kevui.workspace.audit.headlines import Headline
from kevui.workspace.feedback import Feedback
from kevui.workspace.sheets import Sheet
from kevui.workspace.training import changed, starting


class BaseView(NamedTuple):
    name: str
    title: str
    note: str


_BASES = [
    BaseView(probe.NAME, "The probe", "Takes seconds, and suits many options"),
    BaseView("sentence-transformers/all-MiniLM-L6-v2", "A small encoder", "MiniLM, for English. Minutes on a CPU"),
    BaseView(models.DEFAULT, "Laya", "The published checkpoint. Best with a GPU"),
]


class OfRun(Context):
    run: str


class RunsView(Message):
    runs: list[RunView]
    """The newest first."""
    shown: RunDetails | None
    bases: list[BaseView]
    refusal: str | None
    """Why no run can start here."""
    warning: str | None


@endpoint("runs", "owner")
def list_runs(ask: Ask, request: OfRun) -> RunsView:
    """With the details of the run that is named, else of the newest."""
    runs = _runs(ask)
    listed = runs.all()[::-1]
    stale = training.changed_since(ask.app, ask.dataset, listed)
    details = None
    if shown := next((run for run in listed if run.id == request.run), next(iter(listed), None)):
        twins = (run for run in listed if run.status == shown.status == "done" and shown.pairs_with(run))
        details = run_details(shown, runs, next((run for run in twins if not (run.before and stale.get(run.id))), None))
    views = [run_view(run, runs, stale.get(run.id)) for run in listed]
    return RunsView(views, details, _BASES, training.why_not(ask.app), training.warning())


class Recipe(Context):
    base: str
    epochs: int | None = None
    seed: int = 0
    before: bool = False


class Preflighting(Recipe):
    attempt: int = 0
    """A new value has it checked again, as after the Hub was away."""


class PreflightView(Message):
    sentence: str
    """What it would do, or why it is refused."""
    is_refused: bool
    notes: list[str]
    has_leaks: bool
    is_unsplit: bool


@endpoint("preflight", "owner")
def preflight(ask: Ask, request: Preflighting) -> PreflightView | Busy:
    asked = _request(ask, request)
    job = training.preflight(ask.app, ask.dataset, asked, request.attempt)
    if (found := job.result) is None:
        return Busy(True, job.progress)
    sentence, *notes = map(for_the_screen, [found.get("refusal") or found["sentence"], *found.get("notes", ())])
    is_unsplit = not any(map(is_held_out, ask.dataset.files.splits()))
    return PreflightView(sentence, "refusal" in found, notes, bool(found.get("leaks")), is_unsplit)


@endpoint("train", "owner")
def train(ask: Ask, request: Recipe) -> str:
    """Returns the run's id, once it has started."""
    return _start(ask, _request(ask, request))


@endpoint("train_twin", "owner")
def train_twin(ask: Ask, request: OfRun) -> str:
    """The same run without the corrections."""
    run = _runs(ask).read(request.run)
    recipe = Recipe(base=run.base, epochs=run.epochs_asked, seed=run.seed, before=True)
    return _start(ask, _request(ask, recipe), changed.only_split(run))


@endpoint("stop_run", "owner")
def stop_run(ask: Ask, request: OfRun) -> None:
    _runs(ask).request_stop(request.run)


@endpoint("delete_run", "owner")
def delete_run(ask: Ask, request: OfRun) -> None:
    runs = _runs(ask)
    if any(
        model.status.name == f"run:{request.run}" and model.status.phase not in ("cancelled", "failed")
        for model in ask.live_models
    ):
        raise KevuiError("That run is a live model. Load another first, from the menu at the top.")
    runs.delete(request.run)


class Pair(Context):
    first: str
    second: str
    split: str = ""


class RunsCompared(Message):
    sentence: str
    split: str
    splits: list[str]
    headlines: list[Headline]
    warnings: list[str]
    sheets: list[Sheet]


@endpoint("compare_runs", "owner")
def compare_runs(ask: Ask, request: Pair) -> RunsCompared | Busy:
    first, second = map(_runs(ask).read, (request.first, request.second))
    job = training.comparison(ask.app, ask.dataset, first.id, second.id, request.split or None)
    if (its := job.result) is None:
        return Busy(True, job.progress)
    is_of_corrections = first.before and first.pairs_with(second)
    sentence = verdict(its.names, its.split, its.metrics["paired"], is_of_corrections=is_of_corrections)
    return RunsCompared(sentence, its.split, its.splits, its.headlines, its.warnings, its.sheets)


def _runs(ask: Ask) -> Runs:
    """Every endpoint here begins with this. A run takes the whole machine, and its record names the server's paths."""
    if ask.app.sandboxes:
        raise KevuiError("A sandbox cannot train. Download your data, and run kevui on your own machine.")
    ask.require_trust("train, or see the runs")
    return ask.dataset.runs


def _request(ask: Ask, recipe: Recipe) -> Request:
    """The trainer refuses a base that is a function or a server, and runs no code that comes with a checkpoint."""
    _runs(ask)
    if reason := training.why_not(ask.app):
        raise KevuiError(reason)
    if not recipe.base.strip():
        raise KevuiError("Name a base first: a folder, a Hub id, `probe` or `run:ID`.")
    models.check_name(recipe.base.strip())
    return Request(recipe.base.strip(), recipe.epochs, recipe.seed, recipe.before)


def _start(ask: Ask, request: Request, split: str | None = None) -> str:
    try:
        return starting.detach(starting.Order.of(ask.selection(split), request), Feedback()).id
    except KevuiError as error:
        raise KevuiError(for_the_screen(str(error))) from None
