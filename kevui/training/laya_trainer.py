"""Trains with `laya.train.finetune`, on only those settings that `laya-train` has flags for. It imports torch."""

import contextlib
import io
import math
import re
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from laya import train as laya

from kevui.decision import Json
from kevui.errors import KevuiError
from kevui.models.base import fetch_weights
from kevui.models.checkpoints.device import best_device, keep_freed_memory
from kevui.training import fitting, fresh_head, plan
from kevui.training.bases import Base, Network
from kevui.training.material import Material, Request, labelled
from kevui.training.plan import Listener, Verdict, counted

UPDATES = 180
"""About so many are needed. Laya's own defaults give 400 decisions 24."""
_FRESH = {"loss": "soft-ce", "micro_batch": 8, "grad_accum": 1, "encoder_lr": 4e-5, "head_lr": 3e-4, "epochs": 3}
_MOST_EPOCHS, _MOST_STEPS = 20, 10_000
_STEP = re.compile(r"epoch (\d+)/\d+ step \d+ loss (\S+)")
_COLLAPSE = re.compile(r"collapsed to the class prior \((.*?)\)\.")
_PROBE = "Use `--model probe`, which takes any number of options."


class LayaTrainer:
    def __init__(self, base: Base, network: Network, material: Material, request: Request) -> None:
        self.base, self._is_fresh, self._network, self._seed = base.name, base.kind == "encoder", network, request.seed
        given, held_out = list(labelled(material.chosen)), list(labelled(material.held_out))
        fit = fitting.fit(network, given, held_out)
        self.decisions, self.dropped = fit.kept, fit.dropped.total()
        self.notes = _notes(fit)
        if self.dropped and (len(fit.kept) < plan.FEWEST or (fit.crowded and self.dropped > len(fit.kept))):
            raise KevuiError(self.notes[0])
        self.notes += plan.check_labels(self.decisions, before=request.before)

        usual = laya.TrainConfig()
        items = len(laya.split_calibration(fit.kept, usual.calib_max, usual.calib_frac, usual.calib_seed)[0])
        self.settings = settings_for(items, has_head_layers=network.head_layers > 0, epochs=request.epochs)
        self.settings |= {"max_len": fit.max_length, "head_max_len": fit.head_length}
        micro_batch, grad_accum, epochs = (self.settings[name] for name in ("micro_batch", "grad_accum", "epochs"))
        self.steps = epochs * math.ceil(items / micro_batch)
        updates = laya.optimizer_updates(items, micro_batch, grad_accum, epochs)
        if updates < UPDATES / 2:
            remedy = "Leave out --epochs" if request.epochs else "Label more, or use `--model probe`"
            self.notes.append(f"That is only {counted(updates, 'update')}, which may be too few to learn. {remedy}.")
        self.device = str(laya.resolve_device().type)
        self.seconds = _estimate(network, self.device, fit.tokens, self.steps, updates, len(held_out))

    def train(self, rows: Path, scratch: Path, out: Path, listener: Listener) -> Verdict:
        best_device()  # For its first calls of MKL's functions.
        keep_freed_memory()
        if self._is_fresh:
            lengths = {name: self.settings[name] for name in ("max_len", "head_max_len")}
            base = fresh_head.make(
                self._network.repo, rows, scratch / "base", **lengths, seed=self._seed, progress=listener.download
            )
        else:
            base = fetch_weights(self._network.repo, listener.download, "model.safetensors")
        listener.tick()
        config = laya.TrainConfig(**self.settings, seed=self._seed, log_every=1)
        with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stdout(_Printed(listener)):
            warnings.simplefilter("always", RuntimeWarning)
            laya.finetune(str(rows), str(base), str(out), config)
        shutil.rmtree(out / "checkpoint_latest")
        said = [str(its.message).removeprefix("laya.train: ") for its in caught if "laya.train" in str(its.message)]
        collapse = next((found[1] for found in map(_COLLAPSE.search, said) if found), None)
        return Verdict([f"Laya says of the {its}." for its in said if " calibration: " in its], collapse)


def settings_for(items: int, *, has_head_layers: bool, epochs: int | None = None) -> dict[str, Json]:
    """Fields of `TrainConfig`, for so many items after those held back. A fresh head has no layers."""
    usual = laya.TrainConfig()
    settings: dict[str, Json] = {name: getattr(usual, name) for name in _FRESH} if has_head_layers else dict(_FRESH)
    steps = math.ceil(items / settings["micro_batch"])
    enough = min(max(settings["epochs"], math.ceil(UPDATES / steps)), _MOST_EPOCHS)
    settings["epochs"] = epochs or max(1, min(enough, _MOST_STEPS // steps))
    while settings["grad_accum"] > 1 and settings["epochs"] * math.ceil(steps / settings["grad_accum"]) < UPDATES:
        settings["grad_accum"] -= 1
    return settings


def _notes(fit: fitting.Fit) -> list[str]:
    notes = [
        f"The trainer drops {counted(count, 'decision')} of `{name}`. {why}" + f" {_PROBE}" * (name in fit.crowded)
        for (name, why), count in fit.dropped.most_common(5)
    ]
    if fit.cut_states:
        notes.append(f"The state is cut in {counted(fit.cut_states, 'decision')}, to fit {fit.max_length:,} tokens.")
    for name, count in fit.cut_heads.most_common(5):
        cut = f"The question or the options of `{name}` are cut in {counted(count, 'decision')}"
        notes.append(f"{cut}, to fit {fit.head_length:,} tokens. Shorten them, or use `--model probe`.")
    return notes


def _estimate(network: Network, device: str, tokens: Sequence[int], steps: int, updates: int, held_out: int) -> float:
    """From a count of the arithmetic. The pace of the first steps soon replaces it."""
    width = network.shape.hidden_size
    weights = 12 * width**2 * (getattr(network.shape, "num_hidden_layers", 12) + network.head_layers)
    padded = sorted(tokens)[len(tokens) * 8 // 9]  # The longest of a batch.
    forward = 2 * weights * padded * (1 + padded / (6 * width))
    work = forward * (3 * 8 * steps + held_out + min(1200, 0.3 * len(tokens)))
    if device != "cpu":
        return float(10 + 0.05 * steps + work / (2e13 if device == "cuda" else 1e12))
    return float(
        3 + 0.01 * steps + work / (0.6 * _flops()) + 1e-8 * updates * (weights + network.shape.vocab_size * width)
    )


def _flops() -> float:
    square, times = torch.ones(512, 512), []
    for _ in range(5):
        start = time.perf_counter()
        square @ square
        times.append(time.perf_counter() - start)
    return 2 * 512**3 / sorted(times)[1]


class _Printed(io.StringIO):
    """Stands in for standard output, since the trainer gives each step's loss in no other way."""

    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener, self._thread = listener, threading.current_thread()
        self._real: Any = sys.stdout

    def write(self, text: str) -> int:
        if threading.current_thread() is not self._thread:
            self._real.write(text)
        elif step := _STEP.match(text):
            self._listener.step(int(step[1]), float(step[2]))
        else:
            self._listener.tick()
        return len(text)
