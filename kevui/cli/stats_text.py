"""`kevui stats` for people."""

from collections.abc import Iterator
from itertools import groupby

from kevui.cli.output import plural
from kevui.decision import Json, printable

_SHOWN = 20


def lines(stats: dict[str, Json]) -> Iterator[str]:
    yield f"{plural(stats['cases'], 'case')}, {plural(stats['decisions'], 'decision')}, {stats['labelled']:,} with gold"
    for name, groups in stats["by"].items():
        rows = [(value, f"{counts['cases']:,}", f"{counts['decisions']:,}") for value, counts in groups.items()]
        yield from _table((name, "cases", "decisions"), rows)
    for question, keys in list(stats["labels"].items())[:_SHOWN]:
        rows = [(key, f"{share['top']:,}", f"{share['weight']:.3f}") for key, share in keys.items()]
        yield from _table((f"gold of {question}", "top", "weight"), rows)
    if len(stats["labels"]) > _SHOWN:
        yield ""
        yield f"And {len(stats['labels']) - _SHOWN:,} more questions, in --json."
    if stats["labelled"]:
        soft = stats["softness"]
        means = f"Mean top weight: {soft['mean_top_weight']:.3f}. Mean entropy: {soft['mean_entropy']:.3f} nats."
        yield ""
        yield f"Gold: {soft['soft']:,} soft and {soft['hard']:,} hard. {means}"
    trainer = stats["trainer"]
    dropped = ", ".join(f"{count:,} for {code}" for code, count in trainer["dropped"].items()) or "none"
    yield ""
    kept = f"{'' if trainer['tokens_checked'] else 'at most '}{plural(trainer['kept'], 'decision')}"
    yield f"The trainer keeps {kept}. It drops or refuses {dropped}."
    if trainer["unsaved"]:
        yield f"These figures count {plural(trainer['unsaved'], 'correction')} that it sees only after `kevui save`."
    if trainer["file_errors"]:
        yield f"It also meets {plural(trainer['file_errors'], 'unreadable row or faulty file')}: see `kevui check`."
    if not trainer["tokens_checked"]:
        yield "What it drops for its length is counted only with --layout, --tokenizer or --model."
    if (lengths := stats.get("lengths")) and lengths["longest"]:
        yield ""
        yield f"{lengths['fits_99']:,} tokens would fit 99% of the decisions. The longest has {lengths['longest']:,}."
        if head := lengths["head_needed"]:
            yield f"The head length cuts questions or options. {head:,} would not, but adds to these lengths."
        rows = [(f"{o['limit']:,}", f"{o['decisions']:,}", f"{o['tokens']:,}") for o in lengths["limits"]]
        yield from _table(("a limit of", "cuts", "tokens"), rows)
    if plan := stats.get("batch_plan"):
        size = f"{plural(plan['decisions'], 'decision')} of {', '.join(plan['splits'])}"
        steps = plural(plan["optimizer_steps"], "optimizer step")
        yield ""
        yield f"An epoch over {size} has {plan['micro_batches']:,} micro-batches and {steps}."
        runs = (f"{len(list(run)):,} of {scale:.6g}" for scale, run in groupby(plan["loss_scales"]))
        yield f"Loss scales: {', then '.join(runs) or 'none'}."
        yield f"Decisions that never reach a step: {plan['never_stepped']:,}."


def _table(head: tuple[str, str, str], rows: list[tuple[str, str, str]]) -> Iterator[str]:
    if rows:
        yield ""
        for n, (name, first, second) in enumerate([head, *rows[:_SHOWN]]):
            yield f"{('  ' if n else '') + printable(name):<36} {first:>9} {second:>10}"
        if len(rows) > _SHOWN:
            yield f"  and {len(rows) - _SHOWN:,} more, in --json"
