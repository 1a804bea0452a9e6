"""Fuzzes the parsers that kevui wrote: `python -m benchmarks.fuzz [--seconds N] [--seed N] [TARGET ...]`.

A refusal is an answer. Any other exception, or a broken promise, is a find, and is printed with the seed that gives it
again. Keep each one as a test in `tests/faults/test_fuzz_finds.py`.
"""

import argparse
import contextlib
import io
import json
import os
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import kevui
from kevui import formats
from kevui.decision import Case, Distribution, Json, Question, same_gold, term
from kevui.errors import KevuiError
from kevui.storage import jsontext
from kevui.storage.files import records
from kevui.storage.gold.in_force import as_held
from kevui.storage.tables.table import ColumnsNeeded
from kevui.workspace import query
from kevui.workspace.changes import new_cases

_QUESTIONS = [
    Question("refund", "noul", "Money back?"),
    Question("team", "choice", "Which team?", {"billing": "charges", "depot": "parcels", "other": None}),
    Question("urgency", "score", "How soon?", ["later", "soon", "now"]),
]
_CASE = Case(
    "a",
    "A parcel for 東京.",
    {question.id: question for question in _QUESTIONS},
    {question.id: Distribution.hard(question.keys, question.keys[0]) for question in _QUESTIONS},
    {"site": "desk", "size": 3},
    "train",
)
_VALUES: list[Json] = [
    *(None, True, False, 0, 1, -1, 2, 0.5, 10**400, 1e308, 5e-324, float("inf"), float("nan")),
    *("", " ", "a", "0", "1", "²", "true", "yes", "team", "depot", "choice", "noul", "score", "\ud83d", "\u2028"),
    *("{}", "[]", "{", "null", " {} ", [], {}, [[]], [None], [{}], ["a", "a"], [0, 1], [1e308] * 3, {"a": {}}, {"": 1}),
]
_NAMES = """
    id case_id _meta meta split state questions gold expected label target probabilities probability probability_true
    votes type criteria instructions options levels choice_id supervision request qdef value text
    until seq kind change rows format undoes saves prior origin old restore depth position supersedes answer wanted
""".split()  # noqa: SIM905
_BYTES = [b"{", b"}", b"[", b"]", b'"', b"\\", b",", b"\n", b"\r\n", b"\r", b" ", b"#", b"\xef\xbb\xbf", b"\xff", b"\0"]
_WORDS = """
    is: has: by: id: site: size size: meta. meta.size: gold: gold.weight type: question: pending conflict desk team a
    - : , " "" < >= 3 1e999 nan 2024-01 // . 東京 İ ß \ud83d \\ ( *
""".split()  # noqa: SIM905


def rows(chance: Random, folder: Path) -> None:
    """Any row opens, or is asked about as a table. An accepted correction is saved, and its undo restores the bytes."""
    path = folder / "train.jsonl"
    sound = chance.choice(_sound_rows())
    original = _lines([*sound[1:], _mutated(chance, sound[0])], chance)
    path.write_bytes(original)
    try:
        data = kevui.open(path)
    except ColumnsNeeded:
        return
    data.check()
    if not data._dataset.files.count_cases():
        return
    decisions = [(case, question) for case in data.cases() for question in case.questions.values()]
    if decisions:
        case, question = chance.choice(decisions)
        gold = Distribution({key: chance.choice([0, 0, 1]) for key in question.keys} | {question.keys[-1]: 2})
        data.label(case.id, question.id, gold)
        assert not data.save().conflicts
        (copy := folder / "copy" / path.name).parent.mkdir()
        copy.write_bytes(path.read_bytes())
        is_tie = len(gold.tops) > 1 and not case.holds_soft_gold
        held = case.gold.get(question.id) if is_tie else as_held(case, gold)
        assert same_gold(kevui.open(copy).case(case.id).gold.get(question.id), held)
        data.undo()
        assert not data.save().conflicts
        assert path.read_bytes() == original


def spans(chance: Random, _: Path) -> None:
    """Spans are in order, true to the bytes and lines, and an edit as text equals the same edit of the value."""
    values = [_mutated(chance, row) for row in chance.choice(_sound_rows())]
    content = chance.choice([_lines(values, chance), json.dumps(values, indent=chance.choice([None, 0, 2])).encode()])
    content, end = _garbled(chance, content), 0
    for record in records.records(io.BytesIO(content)):
        offset, length, line = record.span
        assert offset >= end and length > 0 and content[offset : offset + length] == record.data
        assert line == content.count(b"\n", 0, offset) + 1
        end = offset + length
        with contextlib.suppress(KevuiError):
            row, text = record.row(), record.text()
            place = (chance.choice([*row, "new"]), *chance.choices(_NAMES, k=chance.randrange(3)))
            edited = jsontext.put(text, place, "東\u2028\ud83d")
            assert jsontext.get(edited, place) == "東\u2028\ud83d" and edited.encode()
            assert repr(json.loads(edited) | {place[0]: 0}) == repr(row | {place[0]: 0})
            assert jsontext.find(jsontext.remove(edited, place), place) is None


def journal(chance: Random, folder: Path) -> None:
    """Whatever a journal holds, the cases can be read, checked, undone and saved, or there is a refusal."""
    path = folder / "train.jsonl"
    path.write_bytes(_lines(chance.choice(_sound_rows()[:4]), chance))
    data = kevui.open(path)
    for step in chance.choices(["label", "relabel", "add", "save", "undo"], k=6):
        with contextlib.suppress(KevuiError):
            if step == "add":
                new_cases.keep(data._dataset, "ada", replace(_CASE, id="new"), "new")
            elif step in ("save", "undo"):
                getattr(data, step)()
            elif step == "label":
                data.label("a", "team", chance.choice(["depot", "other"]))
            else:
                data.relabel("team", chance.choice(["depot", "other"]))
    for file in folder.glob(".kevui/journal/*.jsonl"):
        entries = list(map(json.loads, file.read_bytes().splitlines()))
        content = _lines(_mutated(chance, entries, [entry["id"] for entry in entries]), chance)
        file.write_bytes(_garbled(chance, content) if chance.random() < 0.2 else content)
    with contextlib.suppress(KevuiError):
        data = kevui.open(path)
        assert next(data.cases()).id == "a"
        for work in (data.check, data.history, data.save, data.undo, data.save, data.undo, data.redo, data.save):
            with contextlib.suppress(KevuiError):
                work()
    assert all(map(json.loads, path.read_bytes().splitlines()))


def queries(chance: Random, folder: Path) -> None:
    """A query is refused, or finds through the index what reading each case finds. Any value can be quoted."""
    path = folder / "train.jsonl"
    cases = [
        replace(_CASE, id=id, meta={"site": chance.choice(_VALUES), "size": chance.choice(_VALUES)}) for id in "ab"
    ]
    path.write_bytes(_lines([row for its in cases for row in formats.named("laya").rows(its, lambda _: None)], chance))
    text = "".join(word + chance.choice(["", "", " "]) for word in chance.choices(_WORDS, k=chance.randint(1, 4)))
    assert not text or query.parse(term("site", text))[0].values == (text.casefold(),)
    dataset = kevui.open(path)._dataset
    with contextlib.suppress(KevuiError):
        asked = query.Query(dataset, text)
        read = [case.address for case in dataset.standings(query.select(dataset)) if asked._holds(case)]
        assert list(asked.addresses()) == read, text


TARGETS: dict[str, Callable[[Random, Path], None]] = {its.__name__: its for its in (rows, spans, journal, queries)}


@cache
def _sound_rows() -> list[list[Json]]:
    laya = formats.named("laya").rows(_CASE, lambda _: None)
    bare = {"id": "a", "state": "s", "questions": {question.id: question.typed() for question in _QUESTIONS}}
    nested = bare | {"gold": {name: {"probabilities": dict(gold)} for name, gold in _CASE.gold.items()}}
    return [
        *(laya, [nested], [bare], [bare | {"expected": {"team": "depot", "refund": True}}]),
        [{"record_id": "a", "request": bare, "supervision": {"team": {"gold": "depot"}}}],
        *(format.rows(_CASE, lambda _: None) for format in formats.FORMATS.values()),
    ]


def _mutated(chance: Random, value: Json, more: list[Json] | None = None) -> Json:
    value = json.loads(json.dumps(value))
    for _ in range(chance.randint(1, 3)):
        if not (places := list(_places(value))):
            break
        holder, key = chance.choice(places)
        other = json.loads(json.dumps(chance.choice(chance.choice([_VALUES, more or _VALUES]))))
        way, old = chance.randrange(6), holder[key]
        if way == 0:
            del holder[key]
        elif way == 1 and isinstance(holder, dict):
            holder[chance.choice(_NAMES)] = other
        elif way == 2:
            holder[key] = json.dumps(old)
        elif isinstance(old, str) and old.startswith('{"') and old.endswith("}"):
            holder[key] = json.dumps(_mutated(chance, json.loads(old)))
        else:
            holder[key] = other
    return value


def _places(value: Json) -> Iterator[tuple[Json, Json]]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _garbled(chance: Random, content: bytes) -> bytes:
    for _ in range(chance.randrange(4)):
        at = chance.randint(0, len(content))
        content = content[:at] + chance.choice([b"", *_BYTES]) + content[at + chance.choice([0, 1, 40]) :]
    return content


def _lines(values: list[Json], chance: Random) -> bytes:
    separators, ascii_only = chance.choice([(",", ":"), (", ", ": "), (" , ", " : ")]), chance.random() < 0.5
    return "".join(jsontext.dumps(value, separators, ascii_only=ascii_only) + "\n" for value in values).encode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS), help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    options, finds = parser.parse_args(), set[object]()
    for name in options.targets:
        seed, end = options.seed, time.monotonic() + options.seconds
        while seed == options.seed or time.monotonic() < end:
            with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
                os.environ.update(KEVUI_CACHE=f"{folder}/.cache", KEVUI_DATA=f"{folder}/.data", KEVUI_AUTHOR="ada")
                try:
                    TARGETS[name](Random(seed), Path(folder))
                except Exception as error:
                    frame = traceback.extract_tb(error.__traceback__)[-1]
                    if (find := (type(error), frame.filename, frame.lineno)) not in finds:
                        finds.add(find)
                        print(f"{name} --seed {seed}:", *traceback.format_exception(error, limit=-3), sep="\n")
            seed += 1
        print(f"{name}: {seed - options.seed:,} inputs")
    return int(bool(finds))


if __name__ == "__main__":
    raise SystemExit(main())
