"""From a dataset, with its pending corrections and edits, to what a run is given."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from kevui.decision import Case, Distribution, digest, same_gold
from kevui.errors import KevuiError
from kevui.models.probe import Example
from kevui.storage.files.names import is_held_out, rank, split_name
from kevui.storage.journal.entry import Address
from kevui.training.material import Material
from kevui.workspace.audit import probe_examples
from kevui.workspace.audit.checking import peoples_gold, sound_gold
from kevui.workspace.dataset import Dataset
from kevui.workspace.rows import beside


def gather(
    dataset: Dataset, split: str | None, where: str, among: Collection[Address] | None, before: bool
) -> Material:
    """`among` has the cases that `where` selects. Validation and test are taken whole, whatever it says."""
    splits = _splits_to_learn(dataset, split)
    if dataset.table and not dataset.table.questions:
        raise KevuiError(
            f"{dataset.source.name} has no question yet. Write one with --questions, and label some cases."
        )
    dataset = _with_held_out(dataset)
    with dataset.lock:
        journal = {"entries": len(dataset.ledger.entries), "digest": digest(sorted(dataset.ledger.entries))}
    every = probe_examples.by_address(dataset)
    chosen, held_out, examples = list[Case](), list[Case](), list[Example]()
    corrected, taught_groups, held_groups = set[tuple[str, str, str]](), set[int](), list[int]()
    for standing in dataset.standings(every):
        case, example = standing.case, every[standing.address]
        taught: Mapping[str, Distribution] = {}
        if is_held_out(case.split):
            if gold := peoples_gold(standing):
                held_out.append(replace(case, gold=gold))
                held_groups.append(example.group)
        elif case.split in splits and (among is None or standing.address in among):
            taught, gold = example.before if before else example.case.gold, sound_gold(standing)
            earlier = {name: its for name, its in example.before.items() if name in gold}
            corrected |= {
                (case.split, case.id, name) for name, its in earlier.items() if not same_gold(its, gold[name])
            }
            chosen.append(replace(case, gold=earlier, filled=()) if before else replace(case, gold=gold))
            if chosen[-1].gold:
                taught_groups.add(example.group)
        examples.append(Example(replace(example.case, gold=taught), example.group, taught))
    if where and not chosen:
        raise KevuiError(f"No case of {', '.join(splits)} matches `{where}`. Leave the query out, or change it.")
    return Material(
        chosen,
        held_out,
        examples,
        is_corrected=lambda its: (its.case.split, its.case.id, its.question) in corrected,
        twinned=sum(group in taught_groups for group in held_groups),
        files=list(dataset.files),
        splits=splits,
        where=where,
        journal=journal,
    )


def _with_held_out(dataset: Dataset) -> Dataset:
    """A file that was opened alone is measured on the splits beside it, such as `kevui split` has just made."""
    source = dataset.source
    if source.is_whole or not (found := list(filter(is_held_out, beside.file_names(dataset)))):
        return dataset
    own = (name for name in found if source.table is None or name in source.table.files)
    files = [*source.files, *filter(Path.exists, map(source.files[0].with_name, own))]
    whole = replace(source, files=tuple(sorted(files, key=lambda file: rank(file.name))), is_whole=True)
    return Dataset(whole, dataset.format)


def _splits_to_learn(dataset: Dataset, split: str | None) -> list[str]:
    present = [split] if split else dataset.files.splits()
    free = [its for its in present if not is_held_out(its)]
    if not free:
        remedy = "Leave out --split." if split else "Open the folder that has the train split too."
        raise KevuiError(f"Models are measured on {' and '.join(present)}, so none may learn from it. {remedy}")
    return [its for its in free if split_name(its) == "train"] or free
