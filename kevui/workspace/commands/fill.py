"""Fill with a guarantee."""

from typing import TYPE_CHECKING

from kevui import models
from kevui.errors import KevuiError
from kevui.models import probe, trained
from kevui.models.cache import CachedModel
from kevui.storage.files.names import is_held_out
from kevui.storage.spot_checks import Subject
from kevui.workspace.commands import predict
from kevui.workspace.dataset import Dataset
from kevui.workspace.selection import Selection

if TYPE_CHECKING:
    from kevui.workspace.filling.report import Report

_LEAST, _MOST = 0.5, 0.999


def check_accuracy(accuracy: float) -> None:
    if not _LEAST <= accuracy <= _MOST:
        meant = accuracy / 100 if _LEAST <= round(accuracy / 100, 9) <= _MOST else 0.95
        raise KevuiError(f"The accuracy is {accuracy:g}. Give a share from {_LEAST} to {_MOST}, such as {meant:g}.")


def subject_of(selection: Selection, accuracy: float, question: str | None, model: str | None) -> Subject:
    """Refuses what cannot be filled, before anything is made."""
    check_accuracy(accuracy)
    if selection.split and is_held_out(selection.split):
        raise KevuiError(
            f"Models are measured on {selection.split}, so none may fill it. Label it, or fill another split."
        )
    if model == models.STAND_IN:
        raise KevuiError(f"{model} is only a stand-in, and may not fill. Leave the model out, to use the probe.")
    models.check_name(model)
    name = trained.resolve(model or probe.NAME, selection.dataset.runs).name
    return Subject(name, question, selection.split, selection.where.strip())


def fill(selection: Selection, subject: Subject, accuracy: float, *, preview: bool, restart: bool) -> "Report":
    from kevui.workspace.filling.rounds import Filling

    selection.dataset.refresh()
    filling = Filling(selection, subject, float(accuracy), preview)
    report = None if restart else filling.go_on()
    return report or filling.start(lambda: CachedModel(predict.load(selection, subject.model)))


def cancel(dataset: Dataset) -> int:
    """End every check that is going on, and return how many. One that has filled stays, for the undo of that."""
    checks = dataset.spot_checks
    dataset.refresh()
    if not checks.own():
        return 0
    with checks.files.locked():
        dataset.refresh()
        count = len(checks.by_subject)
        for check in checks.own():
            if not checks.is_used(check):
                checks.files.remove(check)
    dataset.refresh()
    return count
