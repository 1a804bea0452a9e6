"""A small dataset in every format and form that an edit has to work in."""

import gzip
import json

import kevui
from tests.support import rows
from tests.support.styles import STATE, STYLES

QUESTION = {
    "type": "choice",
    "instructions": "Which team?",
    "criteria": {"billing": "Charges", "depot": None, "other": None},
}
WEIGHTS = {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0.25, 0.25, 0.5], "d": None, "e": [0, 0, 1]}
TABLES = ("csv", "csv with ids", "csv as Excel saves it", "csv with settings", "flat")
FORMS = (*STYLES, "kev with no ids", "indented array", "gzip", *TABLES)
SETTINGS = """\
version: 1
text: [text]
questions:
  # Agreed with the depot.
  question:
    type: choice
    instructions: Which team?
    criteria: {billing: Charges, depot: null, other: null}
    option_guidelines: {billing: Vouchers too.}
"""


def state_of(id):
    return f"Parcel {id} for 東京, call 555-01{ord(id)}."


def make(folder, form):
    """The cases a to e in train, and f in test."""
    folder.mkdir(exist_ok=True)
    for split, cases in (("train", WEIGHTS), ("test", {"f": [0, 1, 0]})):
        name, content = _table(form, cases) if form in TABLES else _rows(form, cases)
        (folder / f"{split}{name}").write_bytes(content)
    if form == "csv with settings":
        (folder / "kevui.yaml").write_text(SETTINGS)
    return folder


def opened(folder, form, **options):
    format = form.partition("/")[0] if form in STYLES else None
    table = {"label_column": "question"} if form == "flat" and not (folder / "kevui.yaml").exists() else {}
    return kevui.open(folder, format=format, **table, **options)


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def by_letter(data):
    return {case.state.split()[1]: case for case in data.cases()}


def golds(data, question="question"):
    """By each case's letter. An option that has only a place goes by its text."""

    def named(case):
        asked = case.questions[question]
        is_placed = asked.keys[0] == "0"
        names = {its.key: its.description if is_placed else its.key for its in asked.options}
        return {names[key]: round(p, 4) for key, p in case.gold[question].items() if p}

    return {letter: named(case) if question in case.gold else None for letter, case in by_letter(data).items()}


def label(data, letter, option):
    case = by_letter(data)[letter]
    key = next(its.key for its in case.questions["question"].options if option in (its.key, its.description))
    scoped = kevui.open(data._path, split=case.split, format=data._dataset.format, author=data._selection.author)
    return scoped.label(case.id, "question", key)


def _rows(form, cases):
    maker = STYLES.get(form) or STYLES["kev/native" if form == "kev with no ids" else "laya/nested"]
    made = [
        json.loads(rows.compact(maker(id, QUESTION, weights)).replace(STATE, state_of(id)))
        for id, weights in cases.items()
    ]
    if form == "kev with no ids":
        return ".jsonl", "".join(
            json.dumps({k: v for k, v in row.items() if k != "_meta"}) + "\r\n" for row in made
        ).encode()
    if form == "indented array":
        return ".json", json.dumps(made, indent=2, ensure_ascii=False).encode()
    content = "".join(rows.compact(row) + "\n" for row in made).encode()
    return (".jsonl.gz", gzip.compress(content, mtime=0)) if form == "gzip" else (".jsonl", content)


def _table(form, cases):
    keys = list(QUESTION["criteria"])
    labels = {id: keys[weights.index(max(weights))] if weights else "" for id, weights in cases.items()}
    if form == "flat":
        flat = ({"text": state_of(id)} | ({"question": label} if label else {}) for id, label in labels.items())
        return ".jsonl", "".join(json.dumps(row) + "\n" for row in flat).encode()
    if form == "csv as Excel saves it":
        lines = ["\ufefftext;question", *(f'"{state_of(id)}\r\nThanks";{label}' for id, label in labels.items())]
        return ".csv", "\r\n".join(lines).encode()
    ids = {id: f"{id}," if form == "csv with ids" else "" for id in labels}
    lines = [("id," if form == "csv with ids" else "") + "text,question"]
    lines += [f'{ids[id]}"{state_of(id)}",{label}' for id, label in labels.items()]
    return ".csv", "\n".join([*lines, ""]).encode()
