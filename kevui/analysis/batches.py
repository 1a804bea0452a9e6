"""How a trainer's decisions fall into micro-batches and optimizer steps, in one epoch."""

from dataclasses import dataclass

from kevui.errors import KevuiError


@dataclass(frozen=True)
class BatchPlan:
    decisions: int
    micro_batch: int
    grad_accum: int
    legacy_drop_tail: bool
    micro_batches: int
    optimizer_steps: int
    never_stepped: int
    """The decisions that reach no optimizer step."""
    loss_scales: list[float]
    """One for each micro-batch."""


def plan(decisions: int, micro_batch: int, grad_accum: int, legacy_drop_tail: bool = False) -> BatchPlan:
    if micro_batch < 1 or grad_accum < 1:
        raise KevuiError("The micro-batch and the gradient accumulation must each be 1 or more.")
    if legacy_drop_tail:
        full = decisions // micro_batch
        steps, scales = full // grad_accum, [1 / grad_accum] * full
    else:
        sizes = [min(micro_batch, decisions - start) for start in range(0, decisions, micro_batch)]
        groups = [sizes[start : start + grad_accum] for start in range(0, len(sizes), grad_accum)]
        steps, scales = len(groups), [size / total for group in groups for total in [sum(group)] for size in group]
    missed = decisions - steps * grad_accum * micro_batch if legacy_drop_tail else 0
    return BatchPlan(decisions, micro_batch, grad_accum, legacy_drop_tail, len(scales), steps, missed, scales)
