"""Previews of edits to states, and to which rows a split has."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kevui.decision import Case, Json, as_text, shortened
from kevui.errors import KevuiError
from kevui.storage.edits import rewriting, row_edits
from kevui.storage.files import names
from kevui.storage.files.snapshot import Snapshot, StoredCase
from kevui.storage.journal import edits
from kevui.storage.journal.edits import RowName, Splice
from kevui.workspace.dataset import Dataset
from kevui.workspace.edits.editing import Preview
from kevui.workspace.edits.scope import EXAMPLES, Scope

_AROUND = 60
_SPLIT_NAME = re.compile(r"\w[\w -]{0,63}")


def old_text_note(dataset: Dataset) -> str:
    return (
        f"The old text stays in {dataset.source.folder / '.kevui' / 'old-text'} once this is saved, so that it can be"
        " undone. Git, push and deploy leave that folder out. To erase it for good, save and then run `kevui purge`."
    )


def replace(dataset: Dataset, scope: Scope, pattern: str, text: str) -> Preview:
    """`text` may name the pattern's groups, as `\\1`."""
    try:
        regex = re.compile(pattern)
        regex.sub(text, "")
    except (re.error, IndexError) as error:
        raise KevuiError(
            f"That is no regular expression with its replacement: {error}. Put \\ before a plain sign."
        ) from None
    found, elsewhere = [], Counter[str]()
    for stored, name in scope.cases():
        if splices := tuple(_splices(stored.case.state, regex, text)):
            found.append((stored, name, splices))
        fields = {"id": name.id, **stored.case.meta}.items()
        elsewhere.update(field for field, value in fields if any(map(regex.search, rewriting.texts_in(value))))
    if not found:
        raise KevuiError(
            "No state has text that this would change. Letter case counts, unless a regex starts with (?i)."
        )
    examples = [_about(stored.case) | _excerpts(stored.case.state, splices) for stored, _, splices in found[:EXAMPLES]]
    rows = tuple(name for _, name, _ in found)
    edit = edits.Replace(files=_files(rows), rows=rows, splices=tuple(splices for *_, splices in found))
    notes = [old_text_note(dataset)]
    if elsewhere:  # Whoever redacts must learn that the secret is there too.
        named = ", ".join(f"`{field}` in {count:,}" for field, count in elsewhere.most_common(EXAMPLES))
        notes.append(f"Only states change. The pattern also matches other fields, which stay as they are: {named}.")
    return Preview(edit, len(rows), sum(len(its.case.questions) for its, *_ in found), examples, notes)


def edit_case(dataset: Dataset, scope: Scope, state: Json, questions: Mapping[str, Json] | None) -> Preview:
    """`questions` are all that the case is to have, in the typed form. None leaves them, as `...` does the state."""
    ((stored, name),) = scope.cases()
    case, changes = stored.case, dict[str, Any]()
    if state is not ... and repr(state) != repr(case.state):
        changes["state"] = state
    wanted = {} if questions is None else dict.fromkeys(case.questions) | dict(questions)
    asked = row_edits.changes_to(case, edits.EditCase(questions=wanted), stored.format)
    if asked and any(its.is_column for its in case.questions.values()):
        raise KevuiError("A table's cases share their questions. Change those back, or edit them for all cases.")
    if not (changes or asked):
        raise KevuiError("The case is like that already, so there is nothing to change.")
    examples = [_about(case) | {"old": case.state, "new": state}] if changes else []
    for its in asked:
        examples.append(
            _about(case)
            | {"question": its.question.id, "old": its.old and its.old.typed(), "new": its.new and its.new.typed()}
        )
    notes = [old_text_note(dataset)] if changes else []
    lost = [
        its.question.id
        for its in asked
        if its.question.id in case.gold and not (its.reasking and its.reasking.gold(case.gold[its.question.id]))
    ]
    notes += [f"The gold of `{'` and `'.join(lost)}` has no option left, so it goes."] if lost else []
    edit = edits.EditCase(
        files=(name.file,),
        rows=(name,),
        questions={its.question.id: wanted[its.question.id] for its in asked},
        **changes,
    )
    return Preview(edit, 1, len(case.questions) if changes else len(asked), examples, notes)


def drop(dataset: Dataset, scope: Scope) -> Preview:
    found = _some(list(scope.cases()))
    rows = tuple(name for _, name in found)
    examples = [
        _about(stored.case) | {"old": _start_of(stored.case.state), "new": None} for stored, _ in found[:EXAMPLES]
    ]
    return Preview(edits.Drop(files=_files(rows), rows=rows), len(rows), _decisions(found), examples)


def move(dataset: Dataset, moves: Mapping[str, Scope]) -> Preview:
    """`moves` has the cases for each split."""
    found, targets, examples = list[tuple[StoredCase, RowName]](), list[edits.Target](), list[dict[str, Json]]()
    for split, scope in moves.items():
        if own := [(stored, name) for stored, name in scope.cases() if stored.case.split != split]:
            _check_unfilled(dataset, scope, split)
            sources = [scope.snapshots[name] for name in _files([name for _, name in own])]
            file = file_for(dataset, split, sources[0])
            for source in sources:
                _check_fit(dataset, source, file, [stored for stored, name in own if name.file == source.path.name])
            found += own
            targets.append(edits.Target(file, split, len(own)))
            examples += [
                _about(its.case) | {"old": its.case.split, "new": split, "state": _start_of(its.case.state)}
                for its, _ in own[:EXAMPLES]
            ]
    if not found and any(scope.files for scope in moves.values()):
        raise KevuiError("Those cases are in that split already.")
    rows = tuple(name for _, name in _some(found))
    files = tuple(dict.fromkeys([*_files(rows), *(target.file for target in targets)]))
    return Preview(
        edits.Move(files=files, rows=rows, targets=tuple(targets)), len(rows), _decisions(found), examples[:EXAMPLES]
    )


def split_called(dataset: Dataset, name: str) -> str:
    """One of the dataset's splits, or the name that a new one gets."""
    try:
        return dataset.files.split_named(name)
    except KevuiError:
        if not _SPLIT_NAME.fullmatch(name):
            raise KevuiError(
                f"`{name}` cannot name a split, since it names its file. Use letters, digits, - and _."
            ) from None
        return names.split_name(name)


def file_for(dataset: Dataset, split: str, like: Snapshot) -> str:
    """The file that takes a split's new rows. A new one is of the same kind as `like`, and lies beside it."""
    if split in dataset.files.splits():
        return dataset.files.last_file_of(split).path.name
    if len(like.index.splits) > 1:  # Its rows say which split they are in.
        return like.path.name
    own, stage = like.path.name, dataset.edited.drafted.stage
    name = split + (".csv" if names.book_of(own) else own.removeprefix(names.stem(own)))
    others = (
        its.name for its in stage.folder.iterdir() if names.kind(its.name) and names.split_name(its.name) == split
    )
    if other := next(
        filter(stage.exists, [name, *others, *(its for its in stage.drafts if names.split_name(its) == split)]), None
    ):
        raise KevuiError(f"{stage.path_of(other)} is not among the open files. Open its folder, or name another split.")
    return name


def _check_unfilled(dataset: Dataset, scope: Scope, split: str) -> None:
    if not (dataset.ledger.fills and names.is_held_out(split)):
        return
    if count := sum(bool(case.filled) for case in dataset.standings(filter(scope.has, dataset.named()))):
        raise KevuiError(
            f"A model filled the gold of {count:,} of these cases, so they cannot go to {split}, where models are"
            " measured. Add -is:filled to the query, or label them yourself."
        )


def _check_fit(dataset: Dataset, source: Snapshot, name: str, cases: Sequence[StoredCase]) -> None:
    if name == source.path.name or name not in dataset.files:
        return
    target = dataset.files[name].snapshot()
    kinds = [f"{'CSV' if its.index.dialect else 'JSON'} in the {its.format.name} format" for its in (source, target)]
    if kinds[0] != kinds[1] and (target.index.ids or (source.index.dialect is None) != (target.index.dialect is None)):
        raise KevuiError(f"{source.path.name} is {kinds[0]}, and {name} is {kinds[1]}. Convert one of them first.")
    styles = [its.index.trainer and its.index.trainer.style for its in (source, target)]
    if all(styles) and styles[0] != styles[1] and target.index.ids:
        raise KevuiError(f"{source.path.name} has {styles[0]}, and {name} has {styles[1]}. Convert one of them first.")
    if not target.table and (
        taken := next((its.case.id for its in cases if its.case.id in target.index.by_anchor), None)
    ):
        raise KevuiError(f"{name} has a case `{taken}` already. If it is the same one, drop one of them instead.")


def _splices(state: Json, regex: re.Pattern[str], text: str) -> Iterator[Splice]:
    for n, own in enumerate(rewriting.texts_in(state)):
        for match in regex.finditer(own):
            if (new := match.expand(text)) != match[0]:
                yield n, match.start(), match.end(), new


def _excerpts(state: Json, splices: Sequence[Splice]) -> dict[str, str]:
    n, start, end, _ = splices[0]
    old, new = (list(rewriting.texts_in(its))[n] for its in (state, rewriting.spliced(state, splices)))
    first = max(start - _AROUND, 0)
    return {
        side: ("…" if first else "") + shortened(its[first:], end - first + 2 * _AROUND)
        for side, its in (("old", old), ("new", new))
    }


def _about(case: Case) -> dict[str, Json]:
    return {"case": case.id, "split": case.split, "question": None}


def _start_of(state: Json) -> str:
    return shortened(as_text(state), 2 * _AROUND)


def _some(found: list[tuple[StoredCase, RowName]]) -> list[tuple[StoredCase, RowName]]:
    if not found:
        raise KevuiError("No case matches. Change the query.")
    return found


def _files(rows: Sequence[RowName]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row.file for row in rows))


def _decisions(found: Sequence[tuple[StoredCase, RowName]]) -> int:
    return sum(len(stored.case.questions) for stored, _ in found)
