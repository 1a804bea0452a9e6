"""What is said, or refused, before a run starts."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from kevui.decision import Json
from kevui.models.base import Decision
from kevui.process.garbage import few_collections
from kevui.storage.runs import Counts, Learnt, Run, Runs
from kevui.training import bases, plan
from kevui.training.material import Material, Request, labelled
from kevui.training.plan import Trainer, counted

_SHOWN = ("base", "kind", "before", "seed", "settings", "device", "splits", "counts", "steps", "estimate", "notes")


@dataclass(frozen=True)
class Preflight:
    trainer: Trainer
    run: Run
    """As it will start, but for its id and the like."""
    learnt: Learnt
    held_out: list[Decision]

    @property
    def sentence(self) -> str:
        run = self.run
        what = f"{run.base} under a fresh head" if run.kind == "encoder" else run.base
        gold = ", as they were before any correction," if run.before else ""
        epochs = f" for {counted(run.settings['epochs'], 'epoch')}" if run.settings else ""
        return (
            f"Training {what}{epochs} on {counted(run.counts.decisions, 'decision')} of {', '.join(run.splits)}{gold}"
            f" takes about {plan.duration(run.estimate)} on the {'CPU' if run.device == 'cpu' else 'GPU'}."
        )

    def to_json(self) -> dict[str, Json]:
        fields = msgspec.to_builtins(self.run)
        return {"sentence": self.sentence, "decisions": self.run.counts.decisions} | {
            its: fields[its] for its in _SHOWN
        }


@few_collections()  # Importing torch and transformers is most of it.
def preflight(material: Material, request: Request, runs: Runs) -> Preflight:
    if sum(len(case.gold) for case in material.chosen) < plan.FEWEST:  # It is refused before anything is loaded.
        plan.check_labels(list(labelled(its.case for its in material.examples)), before=request.before)
    base = bases.find(request.model, material, runs)
    trainer = _trainer(base, material, request)
    learnt = _learnt(trainer.decisions, base.parent.learnt() if base.parent else Learnt({}))
    held_out = list(labelled(material.held_out))
    filled = sum(name in case.filled and base.kind != "probe" for case, name in trainer.decisions)
    counts = Counts(len(trainer.decisions), filled, trainer.dropped, sum(map(material.is_corrected, trainer.decisions)))

    notes = [*filter(None, [base.why]), *trainer.notes]
    if filled:
        notes.append(f"{filled:,} of the {counts.decisions:,} decisions have gold that a model filled in.")
    if request.before and not counts.corrected:
        notes.append(
            "No gold that it learns from has been changed, so --before only leaves out labels that were added."
        )
    if material.twinned and base.kind != "probe":
        leak = f"A twin of {counted(material.twinned, 'case')} in validation or test is among the training cases"
        notes.append(f"{leak}, which may flatter the metrics. `kevui check` lists these leaks.")
    if seen := sum(learnt.has(*its) for its in held_out):
        notes.append(f"The metrics leave out {counted(seen, 'held-out decision')} that the model has learnt from.")
    if not held_out:
        notes.append("There is no gold in validation or test, so there are no metrics. Run `kevui split` first.")
    run = Run(
        id="",
        base=trainer.base,
        kind=base.kind,
        before=request.before,
        seed=request.seed,
        epochs_asked=request.epochs,
        settings=trainer.settings,
        device=trainer.device,
        files=material.files,
        splits=material.splits,
        where=material.where,
        journal=material.journal,
        counts=counts,
        steps=trainer.steps,
        estimate=round(trainer.seconds, 1),
        notes=notes,
    )
    return Preflight(trainer, run, learnt, held_out)


def _trainer(base: bases.Base, material: Material, request: Request) -> Trainer:
    if base.network is None:
        from kevui.training.probe_trainer import ProbeTrainer

        return ProbeTrainer(base, material, request)
    plan.check_labels(list(labelled(material.chosen)), before=request.before)
    from kevui.training.laya_trainer import LayaTrainer

    return LayaTrainer(base, base.network, material, request)


def _learnt(decisions: Iterable[Decision], inherited: Learnt) -> Learnt:
    states = {mark: set(names) for mark, names in inherited.states.items()}
    for case, name in decisions:
        states.setdefault(Learnt.mark(case, name), set()).add(name)
    return Learnt(states)
