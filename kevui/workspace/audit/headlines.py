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
    """The query that lists what it counts. None if the model failed, so that there is no figure."""
    source: str | None = None
    """The model behind it."""


def of(audit: "AuditResult") -> Iterator[Headline]:
    frame = audit.decisions
    yield Headline(f"labelled {_noun(len(frame), 'decision')}", shown(len(frame)), "gold.weight>0")
    yield from (Headline("no accuracy", "failed", None, name) for name, _ in audit.failures)
    yield from of_comparison(audit)
    doubted = int(frame["suspect"].sum())
    if doubted or audit.answering:  # With no predictions, a 0 here would wrongly suggest that the gold is fine.
        yield Headline("more likely wrong than right", shown(doubted), "is:suspect", audit.evidence)
    if audit.metrics.get("paired", {}).get("decisions"):
        both = " and ".join(audit.plain_names[:2])
        yield Headline("where the models part", shown(int(frame["parted"].sum())), "is:parted", both)
    yield _twins(audit, "case", "in a leak", "leak")
    yield _twins(audit, "decision", "with conflicting gold", "conflicting-gold")
    yield _twins(audit, "case", "with a duplicate", "duplicate", "near-duplicate")


def of_comparison(audit: "AuditResult") -> Iterator[Headline]:
    """Each model's accuracy, and with two, what the second does better and worse."""
    frame = audit.decisions
    sides = zip(audit.names, ("", "second-"), (audit.metrics, audit.metrics.get("second", {})), strict=False)
    for name, side, metrics in sides:
        if count := metrics["overall"]["decisions"]:
            among = f" on {count:,} of them" if count < len(frame) else ""
            words = f"accuracy{among} · {frame[f'{side}mispredicted'].sum():,} missed"
            yield Headline(words, shown(metrics["overall"]["accuracy"]), f"is:{side}mispredicted", name)
    if (paired := audit.metrics.get("paired", {})).get("decisions"):
        yield from (Headline(name, shown(paired[name]), f"is:{name}", audit.names[1]) for name in ("mended", "broken"))


def failures(audit: "AuditResult") -> list[str]:
    return [f"{name} failed, so no figure here is its own. {cause}" for name, cause in audit.failures]


def _twins(audit: "AuditResult", unit: str, fault: str, *codes: str) -> Headline:
    """Counts only what was audited. A pair's other case may be in another split, and is then not counted."""
    decisions, pairs = audit.twinned(*codes), sum(finding.code in codes for finding in audit.findings)
    count = len(decisions if unit == "decision" else {address for address, _ in decisions})
    name = f"{_noun(count, unit)} {fault}"
    return Headline(f"{name} · {pairs:,} {_noun(pairs, 'pair')}" if pairs else name, shown(count), term("has", *codes))


def _noun(count: int, singular: str) -> str:
    return singular if count == 1 else f"{singular}s"
