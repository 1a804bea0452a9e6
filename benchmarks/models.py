"""kevui's Laya path beside the `laya` package, case by case in one run, with no cache."""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

import kevui
from benchmarks import laya_checkpoint, machine
from kevui.decision import Case

Answers = list[dict[str, float]]
Side = Callable[[Case], Answers]

REFERENCE = "laya as installed"
CASES = Path(__file__).parents[2] / "shared" / "data" / "jevbench" / "cases.jsonl"


def laya_side(checkpoint: str, **options: object) -> Side:
    import laya

    agent = laya.load(checkpoint, **options)

    def predict(case: Case) -> Answers:
        answers = agent.predict(case.state, {name: q.typed() for name, q in case.questions.items()})["answers"]
        return [a.get("probabilities") or {"false": 1 - a["noul"], "true": a["noul"]} for a in answers.values()]

    return predict


def kevui_side(checkpoint: str, exact: bool, one_by_one: bool = False) -> Side:
    from kevui import models
    from kevui.models.base import Decision

    model = models.load(checkpoint, lambda _: None, exact=exact)

    def predict(case: Case) -> Answers:
        decisions = [Decision(case, name) for name in case.questions]
        batches = [[decision] for decision in decisions] if one_by_one else [decisions]
        return [dict(answer.probabilities or {}) for batch in batches for answer in model.predict(batch)]

    return predict


def limit_side(checkpoint: str) -> Side:
    """The encoder's and the first head layer's matrix products alone, over the case's tokens, at their fastest."""
    import torch

    from kevui.layouts import Encoder
    from kevui.models import find
    from kevui.models.checkpoints.device import best_device, best_precision, dtype_of, keep_freed_memory
    from kevui.models.engine.layers import Linear

    settings, device = find(checkpoint).settings, best_device()
    assert settings is not None
    encoder, dtype = Encoder(settings), dtype_of(best_precision(device, False, low_on_cpu=True))
    shapes = [(2304, 768), (768, 768), (2304, 768), (768, 1152)] * 22 + [
        (2304, 768),
        (768, 768),
        (3072, 768),
        (768, 3072),
    ]
    layers = [(Linear(torch.randn(shape, device=device), None, dtype), shape[1]) for shape in shapes]
    keep_freed_memory()

    def multiply(case: Case) -> Answers:
        tokens = sum(len(encoder.encode(case, name).ids) for name in case.questions)
        inputs = {width: torch.randn(tokens, width, dtype=dtype, device=device) for width in (768, 1152, 3072)}
        for layer, width in layers:
            product = layer(inputs[width])
        product[0, 0].item()
        return []

    return multiply


def make_side(name: str, checkpoint: str) -> Side:
    if name == "laya, LAYA_CPU_AMP=bf16":
        os.environ["LAYA_CPU_AMP"] = "bf16"
    if name.startswith("laya"):
        return laya_side(checkpoint, **({"backend": name.split()[-1]} if "back end" in name else {}))
    return (
        kevui_side(checkpoint, "exact" in name, "at a time" in name)
        if name.startswith("kevui")
        else limit_side(checkpoint)
    )


def serve(name: str, checkpoint: str, pipe: Connection) -> None:
    """Each side has a process of its own, so that its peak memory is its own."""
    side = make_side(name, checkpoint)
    while case := pipe.recv():
        started = time.perf_counter()
        answers = side(case)
        pipe.send((time.perf_counter() - started, answers, peak_megabytes()))


def peak_megabytes() -> float:
    """Linux's own figure starts afresh with each program. The portable one keeps the parent's peak."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def side_names() -> list[str]:
    import torch

    from kevui.models.checkpoints.device import has_cpu_bf16

    if torch.cuda.is_available():
        print(torch.cuda.get_device_name())
        tuned = ["laya, back end compile", "laya, back end tilelang"]
    else:
        tuned = ["laya, LAYA_CPU_AMP=bf16"] if has_cpu_bf16() else []
    return [REFERENCE, *tuned, "kevui", "kevui, one question at a time", "kevui --exact", "the matrix products alone"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=CASES)
    parser.add_argument("--cases", type=int, default=6)
    parser.add_argument("--checkpoint", type=Path, default=Path(tempfile.gettempdir(), "kevui-benchmark-laya"))
    parser.add_argument("--only", nargs="*", default=[], help="Sides to run beside the reference.")
    options = parser.parse_args()
    every = list(kevui.open(options.data).cases())
    cases, checkpoint = (
        every[:: len(every) // options.cases][: options.cases],
        str(laya_checkpoint.build(options.checkpoint)),
    )
    context, pipes = multiprocessing.get_context("spawn"), {}
    for name in (name for name in side_names() if not options.only or name in (REFERENCE, *options.only)):
        pipes[name], theirs = context.Pipe()
        context.Process(target=serve, args=(name, checkpoint, theirs), daemon=True).start()
        theirs.close()
    results: dict[str, list[tuple[float, Answers, float]]] = {name: [] for name in pipes}
    warm_up = cases * 2 if "laya, back end compile" in pipes else every[-1:]
    for case in [*warm_up, *cases]:
        for name, pipe in list(pipes.items()):
            try:
                pipe.send(case)
                results[name].append(pipe.recv())
            except (EOFError, OSError):
                print(f"{name}: cannot run here")
                del pipes[name], results[name]
    for pipe in pipes.values():
        pipe.send(None)
    report({name: runs[len(warm_up) :] for name, runs in results.items()})


def report(results: dict[str, list[tuple[float, Answers, float]]]) -> None:
    seconds = {name: sum(run[0] for run in runs) / len(runs) for name, runs in results.items()}
    answers = {name: [answer for run in runs for answer in run[1]] for name, runs in results.items()}
    best, reference = min(s for name, s in seconds.items() if name.startswith("laya")), answers.get("kevui --exact")
    reference = (
        reference if "laya, back end compile" in results and reference else answers[REFERENCE]
    )  # On a GPU, laya is not fp32.
    print(f"{machine.describe()}; {len(results[REFERENCE])} cases, {len(reference)} decisions")
    print(f"{'':32}{'ms a case':>10}{'x laya':>8}{'x its best':>12}{'largest change':>16}{'peak MB':>9}")
    for name, runs in results.items():
        changes = [abs(a[key] - b[key]) for a, b in zip(answers[name], reference, strict=False) for key in b]
        change = f"{max(changes):.4f}" if changes else ""
        ratios = f"{seconds[REFERENCE] / seconds[name]:8.2f}{best / seconds[name]:12.2f}"
        print(f"{name:32}{1000 * seconds[name]:10,.0f}{ratios}{change:>16}{runs[-1][2]:9,.0f}")


if __name__ == "__main__":
    main()
