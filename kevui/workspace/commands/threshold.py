"""The confidence above which a model may act alone."""

from dataclasses import replace

from kevui.analysis.vouching import CONFIDENCE
from kevui.decision import Json
from kevui.models.cache import CachedModel
from kevui.models.checkpoints.abstention import Abstention
from kevui.process.steps import finished
from kevui.workspace.audit import held_out
from kevui.workspace.audit.contenders import Contender
from kevui.workspace.audit.trusting import Trust
from kevui.workspace.commands import fill, predict
from kevui.workspace.selection import Selection


def threshold(selection: Selection, model: str | None, accuracy: float) -> dict[str, Json]:
    fill.check_accuracy(accuracy)
    dataset, feedback = selection.dataset, selection.feedback
    if selection.split:
        feedback.warn("A threshold is chosen on validation and reported on test, whichever split is named.")
    feedback.skipped(dataset.skipped())
    chosen = [at for split in held_out.splits_of(dataset) for at in replace(selection, split=split).addresses()]
    held_out.require_gold(dataset, chosen)
    loaded = CachedModel(predict.load(selection, model))
    own = Abstention.of(loaded.info.folder)
    steps = held_out.gather(dataset, chosen, Contender.of(loaded.info, loaded.predict), own)
    held = finished(steps, feedback.progress("auditing"))
    questions = {name: Trust.of(held, name, float(accuracy)).to_json() for name in held.answers}
    for note in held.notes:
        feedback.warn(note)
    for name, its in questions.items():
        (feedback.warn if its["contradicted"] else feedback.tell)(f"{name}: {its['sentence']}")
        if its["checkpoint"]:
            feedback.tell(f"{name}: {its['checkpoint']['sentence']}")
    about = {"model": held.model, "accuracy": accuracy, "confidence": CONFIDENCE, "notes": held.notes}
    return {"questions": questions, **about, "abstention_thresholds": own and own.thresholds}
