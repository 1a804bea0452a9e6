"""Fits the probe as `--model probe` does for held-out cases, and saves it."""

from collections import Counter
from pathlib import Path

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.models.base import Decision
from kevui.models.checkpoints.device import best_device
from kevui.models.probe import NAME, encoder_in, saved, texts
from kevui.models.probe.atlas import Atlas
from kevui.models.probe.encoder import Encoder, chosen_for
from kevui.models.probe.model import Probe
from kevui.storage import sources
from kevui.training import plan
from kevui.training.bases import Base
from kevui.training.material import Material, Request, labelled
from kevui.training.plan import Listener, Verdict, counted

_AT_ONCE = 512
_EMBEDDED_A_SECOND, _FITTED_A_SECOND = 200, 1000


class ProbeTrainer:
    steps = 0

    def __init__(self, base: Base, material: Material, request: Request) -> None:
        given = list(labelled(its.case for its in material.examples))
        filled = sum(len(case.filled) for case in material.chosen)
        plan.check_labels(given, before=request.before, filled=filled)
        if max(Counter(texts.task_of(case.questions[name]) for case, name in given).values()) < 3:
            cause = "The options differ from case to case, and the probe learns each set of options by itself."
            raise KevuiError(f"{cause} Name a Laya checkpoint or an encoder with --model.")
        self._probe = Probe(base.name, None)
        self._support = self._probe.study(material.examples)
        taught = {(id(case), name) for case, name in self._probe.taught()}
        self.decisions = [Decision(case, name) for case, name in given if (id(case), name) in taught]
        self.dropped, self.notes = len(given) - len(self.decisions), []
        if self.dropped:
            why = "those with a twin in validation or test, and any past 30,000 for one question"
            self.notes.append(f"The probe leaves out {counted(self.dropped, 'decision')}: {why}.")
            if len(self.decisions) < plan.FEWEST:
                raise KevuiError(f"{self.notes[0]} Too few are left. `kevui check` lists the twins: drop or move them.")
        self.notes += plan.check_labels(self.decisions, before=request.before)
        if filled:
            self.notes.append(f"The probe never learns from filled gold, and leaves out {counted(filled, 'decision')}.")
        if request.epochs or request.seed:
            self.notes.append("The probe is fitted in one step and draws nothing, so epochs and seed have no effect.")

        self._encoder = Encoder(sources.absolute(encoder_in(base.name) or chosen_for(self._support)))
        self.base = f"{NAME}:{self._encoder.name}"
        self.settings: dict[str, Json] = {}
        self._texts = list(dict.fromkeys([*self._support, *self._probe.read(self.decisions)]))
        new = self._encoder.count_new([*self._texts, *self._probe.read(labelled(material.held_out))])
        self.device = best_device() if new else "cpu"  # With nothing new to embed, torch is not even imported.
        self.seconds = 2 + len(self._texts) / _FITTED_A_SECOND + (5 + new / _EMBEDDED_A_SECOND if new else 0)

    def train(self, rows: Path, scratch: Path, out: Path, listener: Listener) -> Verdict:
        self._encoder.downloading = listener.download
        by_length = sorted(self._texts, key=len)
        for start in range(0, len(by_length), _AT_ONCE):  # They are cached, and between slices the run can be stopped.
            listener.embed(start, len(by_length))
            self._encoder.vectors(by_length[start : start + _AT_ONCE])
        atlas, tasks = Atlas.around(self._encoder, self._support), []
        for task in self._probe.fitted(atlas):
            listener.tick()
            tasks.append(task)
        saved.write(out, atlas, tasks)
        return Verdict()
