"""The few figures of an audit to read first."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from kevui.decision import term
from kevui.workspace.sheets import shown

if TYPE_CHECKING:
    from kevui.workspace.audit.result import AuditResult


class Headline(NamedTuple):
    name: str
    value: str
    query: str | None
    """Finds what it counts. None where a failure stands in place of the figure."""
    source: str | None = None
    """The model behind it."""


def of(audit: "AuditResult") -> Iterator[Headline]:
    frame = audit.decisions
    yield Headline(f"labelled {_noun(len(frame), 'decision')}", shown(len(frame)), "gold.weight>0")
    yield from (Headline("no accuracy", "failed", None, name) for name, _ in audit.failures)
    sides = zip(audit.names, ("", "second-"), (audit.metrics, audit.metrics.get("second", {})), strict=False)
    for name, side, metrics in sides:
        if count := metrics["overall"]["decisions"]:
            among = f" on {count:,} of them" if count < len(frame) else ""
            words = f"accuracy{among} · {frame[f'{side}mispredicted'].sum():,} missed"
            yield Headline(words, shown(metrics["overall"]["accuracy"]), f"is:{side}mispredicted", name)
    doubted = int(frame["suspect"].sum())
    if doubted or audit.answering:  # With no prediction, a 0 would pass for a clean bill of health.
        yield Headline("more likely wrong than right", shown(doubted), "is:suspect", audit.evidence)
    if audit.metrics.get("paired", {}).get("decisions"):
        yield Headline(
            "where the models part", shown(int(frame["parted"].sum())), "is:parted", " and ".join(audit.names[:2])
        )
    yield _twins(audit, "case", "in a leak", "leak")
    yield _twins(audit, "decision", "with conflicting gold", "conflicting-gold")
    yield _twins(audit, "case", "with a duplicate", "duplicate", "near-duplicate")


def failures(audit: "AuditResult") -> list[str]:
    return [f"{name} failed, so no figure here is its own. {cause}" for name, cause in audit.failures]


def _twins(audit: "AuditResult", unit: str, fault: str, *codes: str) -> Headline:
    """The figure is of what lies in the scope, which may be one side of a pair or both."""
    decisions, pairs = audit.twinned(*codes), sum(finding.code in codes for finding in audit.findings)
    count = len(decisions if unit == "decision" else {address for address, _ in decisions})
    name = f"{_noun(count, unit)} {fault}"
    return Headline(f"{name} · {pairs:,} {_noun(pairs, 'pair')}" if pairs else name, shown(count), term("has", *codes))


def _noun(count: int, singular: str) -> str:
    return singular if count == 1 else f"{singular}s"
