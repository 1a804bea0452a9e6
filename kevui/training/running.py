"""A run from its start to its end. However it ends, its folder says so, and holds a checkpoint only if it is done."""

import contextlib
import hashlib
import math
import os
import platform
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kevui import models
from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.models import recorded
from kevui.models.base import Decision, Model, Prediction
from kevui.process.progress import Progress, ignore
from kevui.storage import durable, jsontext
from kevui.storage.runs import Loss, Run, RunFolder, Runs, now
from kevui.training import ending, material, scoring
from kevui.training.plan import Listener, Verdict, counted
from kevui.training.preflight import Preflight

_AT_ONCE = 512
_PACKAGES = ("kevui", "laya", "torch", "transformers", "numpy", "scipy")


@dataclass(frozen=True)
class Watcher:
    started: Callable[[Run], None] = ignore
    download: Progress = ignore
    embed: Progress = ignore
    step: Progress = ignore


def train(ready: Preflight, runs: Runs, author: str, watcher: Watcher) -> Run:
    """The caller holds the `turn`. The `status` says how it ended. Ctrl+C is recorded, and goes on up."""
    rows = b"".join(material.rows(ready.trainer.decisions))
    run = runs.start(replace(ready.run, author=author, data=hashlib.sha256(rows).hexdigest(), versions=_versions()))
    folder = runs.at(run.id)
    made = folder.scratch / "checkpoint"
    try:
        folder.rows.write_bytes(rows)
        folder.write_learnt(ready.learnt)
        watcher.started(run)
        listener = _listener(run, folder, watcher)
        verdict = ready.trainer.train(folder.rows, folder.scratch, made, listener)
        run = _judged(run, ready, verdict, models.load(str(made)), runs, listener)
        if run.status == "done":
            _publish(made, folder)
        folder.clear_scratch()
        folder.write(run := replace(run, ended=now()))
    except BaseException as error:
        status, reason = ending.of(error)
        run = replace(run, status=status, reason=reason, ended=now(), corrections=None)
        _abandon(run, folder)
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
    return run


def _listener(run: Run, folder: RunFolder, watcher: Watcher) -> Listener:
    start, done = time.monotonic(), 0

    def tick() -> None:
        if folder.stop.exists():
            raise ending.Stop

    def step(epoch: int, loss: float) -> None:
        nonlocal done
        done += 1
        with folder.loss.open("ab") as file:
            file.write(msgspec.json.encode(Loss(done, epoch, loss, round(time.monotonic() - start, 3))) + b"\n")
        if not math.isfinite(loss) and run.device != "cuda":  # There, the trainer skips a step that overflows.
            raise KevuiError("The loss is no longer a number. Check the base's weights, or try another --seed.")
        watcher.step(done, run.steps)
        tick()

    def stoppable(report: Progress) -> Progress:
        def progress(done: int, total: int) -> None:
            report(done, total)
            tick()

        return progress

    return Listener(stoppable(watcher.download), stoppable(watcher.embed), step, tick)


def _judged(run: Run, ready: Preflight, verdict: Verdict, model: Model, runs: Runs, listener: Listener) -> Run:
    """By the checkpoint as it was saved, which is what everyone else will load."""
    held_out, notes, answers = ready.held_out, [*run.notes, *verdict.notes], list[Prediction]()
    for start in range(0, len(held_out), _AT_ONCE):
        listener.tick()
        answers += model.predict(held_out[start : start + _AT_ONCE])
    if answers:
        _record(runs.at(run.id).predictions, held_out, answers)
    if errors := [its.error for its in answers if its.error]:
        notes.append(f"The model gives no answer to {counted(len(errors), 'held-out decision')}. {errors[0]}")
    unseen = [None if ready.learnt.has(*its) else answer for its, answer in zip(held_out, answers, strict=True)]
    run = replace(run, notes=notes, metrics=scoring.measured(held_out, unseen))

    tried = scoring.varied(ready.trainer.decisions)
    constant = [some[0].question for some in tried if scoring.is_constant(model.predict(some))]
    collapse = "it gives one answer whatever the state" if tried and len(constant) == len(tried) else verdict.collapse
    # Either sign rests on a few decisions, and can come by chance.
    if collapse and not scoring.beats_the_prior(held_out, unseen):
        others = "" if run.kind == "probe" else ", or try more --epochs, another --seed or `--model probe`"
        reason = f"The model has collapsed to the prior: {collapse}. Label more cases of the rarer answers{others}."
        return replace(run, status="failed", reason=reason)
    notes += [f"The model gave one answer to `{name}` for all the cases that were tried." for name in constant]
    return replace(run, status="done", notes=notes, corrections=_corrections(run, runs, held_out, unseen))


def _corrections(run: Run, runs: Runs, held_out: Sequence[Decision], answers: scoring.Answers) -> Json:
    other = next((its for its in reversed(runs.all()) if its.status == "done" and run.pairs_with(its)), None)
    if other is None or not held_out:
        return None
    try:
        folder = runs.at(other.id)
        learnt, said = folder.learnt(), models.load(f"{recorded.PREFIX}{folder.predictions}").predict(held_out)
    except KevuiError:  # It had no held-out gold, or has come through git.
        return None
    theirs = [None if learnt.has(*its) else answer for its, answer in zip(held_out, said, strict=True)]
    sides = (run, answers), (other, theirs)
    return scoring.bought(held_out, *(sides if run.before else sides[::-1]))


def _record(path: Path, held_out: Sequence[Decision], answers: Sequence[Prediction]) -> None:
    with durable.replacing(path) as file:
        for (case, name), answer in zip(held_out, answers, strict=True):
            line = {"case": case.id, "split": case.split, "question": name, "input": recorded.input_digest(case, name)}
            said = {"probabilities": dict(answer.probabilities)} if answer.probabilities else {"error": answer.error}
            file.write(jsontext.dumps(line | said).encode() + b"\n")


def _publish(made: Path, folder: RunFolder) -> None:
    """After a power cut too, a checkpoint that has its name is whole."""
    for path in (*made.rglob("*"), made):
        if path.is_dir():
            durable.sync_folder(path)
        else:
            with path.open("r+b") as file:
                os.fsync(file.fileno())
    durable.patiently(lambda: made.rename(folder.checkpoint))


def _abandon(run: Run, folder: RunFolder) -> None:
    """Room is made first. If even then nothing can be written, the run reads as killed."""
    with contextlib.suppress(OSError):
        folder.clear_scratch()
        if folder.checkpoint.exists():
            shutil.rmtree(folder.checkpoint.rename(folder.scratch))
    with contextlib.suppress(OSError):
        folder.write(run)


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
