"""Laya's rows: split files with JSON-string columns, and nested training files."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from kevui.decision import DECIMALS, Case, Distribution, Json, Question, noul_key
from kevui.errors import Unreadable
from kevui.formats import losses, weights
from kevui.formats.base import Edit, Findings, Format, Lose, Place, Row, Trainer
from kevui.formats.typed import SHORT, read_questions
from kevui.formats.values import case_id, column, kind_of, metadata, number, parse

SPLIT_TRAINER = Trainer(
    "The split-file trainer",
    "JSON-string columns",
    every_row=False,
    readers="The split-file trainer reads JSON-string columns. `laya-train` and `laya-evals` do not: "
    "for them, use `kevui convert` with `--to laya-train` or `--to laya-evals`.",
)
EVALUATOR = Trainer(
    "Laya's trainer",
    "nested columns with `expected`",
    comments=True,
    every_row=False,
    readers="`laya-train` and `laya-evals` read nested columns with `expected`. The split-file trainer does not: "
    "for it, use `kevui convert` with `--to laya`.",
)
NESTED_TRAINER = replace(
    EVALUATOR,
    style="nested columns",
    also_reads=EVALUATOR.style,
    readers="`laya-train` reads nested columns. `laya-evals` needs `expected` in every row, and the split-file trainer "
    "JSON strings: for them, use `kevui convert` with `--to laya-evals` or `--to laya`.",
)

_PLAIN = {"probabilities"}
_OF_GOLD = ("probabilities", "type", "label", "probability_true", "score")


@dataclass(frozen=True)
class LayaFormat(Format):
    name = "laya"
    layout = "laya"

    file_style: str | None = None

    def styled(self, style: str | None) -> Format:
        return LayaFormat(style)

    def claims(self, row: Row) -> bool:
        labelled = "gold" in row or "expected" in row or _gold_column(row) != ("gold",)
        return "questions" in row and (labelled or _has_string_columns(row))

    def trainer(self, row: Row) -> Trainer:
        if _has_string_columns(row):
            return SPLIT_TRAINER
        return EVALUATOR if isinstance(row.get("expected"), dict) else NESTED_TRAINER

    def read(self, row: Row) -> Case:
        questions, findings = _questions(row)
        state = _read_state(row, findings)
        entries, expected = _entries(row), column(row, "expected")
        gold = {}
        for name, question in questions.items():
            try:
                if entries.get(name) is not None:
                    gold[name] = _read_entry(row, question, entries[name], findings)
                    if expected.get(name) is not None and weights.label_key(question, expected[name]):
                        weights.check_label(question, expected[name], gold[name], findings)  # `laya-evals` goes by it.
                elif expected.get(name) is not None:
                    gold[name] = _read_expected(question, expected[name])
            except Unreadable as error:
                findings.append(error.finding(name))
        for name, entry in (expected | entries).items():
            if name not in questions and entry is not None and all(found.question != name for found in findings):
                findings.error("unknown-question", f"There is gold for `{name}`, but no such question. Rename it.")
        if _has_string_columns(row) and (missing := [f for f in ("case_id", "site") if f not in row]):
            findings.warning("missing-field", f"The split-file trainer needs `{'` and `'.join(missing)}`. Add it.")
        meta = metadata(row, "state", "questions", "gold", "expected")
        beside = {
            name: entry
            for name, entry in entries.items()
            if name in questions and isinstance(entry, dict) and entry.keys() != _PLAIN
        }
        evidence = {
            name: {k: v for k, v in entry.items() if k not in _OF_GOLD and v is not None}
            for name, entry in beside.items()
        }
        return Case(case_id(row), state, questions, gold, meta, findings=findings.distinct(), evidence=evidence)

    def places(self, row: Row, question: Question) -> list[Place]:
        expected = [("expected", question.id)] if "expected" in row else []
        return [(*_gold_column(row), question.id), *expected]

    def edits(self, row: Row, question: Question, gold: Distribution) -> list[Edit]:
        entry, expected = _entries(row).get(question.id), column(row, "expected").get(question.id)
        labels_only = "expected" in row and (expected is not None or entry is None)
        edits = []
        if labels_only:
            edits.append(Edit(("expected", question.id), weights.label_like(question, gold.top, expected)))
        # Laya prefers `gold` to `expected`, so a soft correction can stand beside its top key.
        if entry is not None or not labels_only or not gold.is_hard or (_has_string_columns(row) and "gold" in row):
            edits.append(Edit((*_gold_column(row), question.id), written_entry(question, gold, entry)))
        return edits

    def rows(self, case: Case, lose: Lose) -> list[Row]:
        questions, entries, expected = {}, {}, {}
        for name, asked in case.questions.items():
            question, gold = losses.typed(asked, case.gold.get(name), lose)
            questions[name] = question.typed()
            if gold:
                entries[name] = {"probabilities": dict(gold), **case.evidence.get(name, {})}
                expected[name] = weights.native_label(question, gold.top)
        columns = {"state": case.state, "questions": questions, "gold": entries}
        taken = [*columns]
        if self.file_style == EVALUATOR.style:
            columns["expected"] = expected
            # `laya-evals` takes a row's `model` for the checkpoint to ask, and stops at `tags` that are no list.
            taken += ["model"] if isinstance(case.meta.get("tags"), list) else ["model", "tags"]
        meta = losses.spare_metadata(case, taken, lose)
        row = {
            "case_id": case.id or case.content_digest()[:16],
            "site": meta.get("source", "unknown"),
            "workflow": "unknown",
        }
        if self.file_style in (NESTED_TRAINER.style, EVALUATOR.style):
            return [row | meta | columns]
        return [row | meta | {k: json.dumps(v, ensure_ascii=False, separators=(",", ":")) for k, v in columns.items()}]


def _questions(row: Row) -> tuple[Mapping[str, Question], Findings]:
    text, findings = row.get("questions"), Findings()
    if isinstance(text, str) and len(text) < SHORT:
        questions, found = _questions_in(text)
        return dict(questions), Findings(found)
    return read_questions(column(row, "questions"), findings), findings


@lru_cache(maxsize=256)
def _questions_in(text: str) -> tuple[Mapping[str, Question], Findings]:
    findings = Findings()
    return read_questions(column({"questions": text}, "questions"), findings), findings


def _has_string_columns(row: Row) -> bool:
    return isinstance(row.get("questions"), str)


def _gold_column(row: Row) -> Place:
    meta = row.get("_meta")
    return ("_meta", "gold") if row.get("gold") is None and isinstance(meta, dict) and "gold" in meta else ("gold",)


def _entries(row: Row) -> dict[str, Json]:
    return column(row if _gold_column(row) == ("gold",) else row["_meta"], "gold")


def _read_state(row: Row, findings: Findings) -> Json:
    state = row.get("state")
    if state is None:
        findings.error("no-state", "The row has no `state`, so the trainer cannot use it. Add one.")
        return ""
    if not isinstance(state, str):
        return state
    if not _has_string_columns(row):  # A nested row's text may only look like JSON.
        if not state.strip():
            findings.error("no-state", "Laya's trainer skips a row whose state is blank. Fill it in.")
        return state
    try:
        return parse(state, "The `state` string")
    except Unreadable as error:
        if error.code == "limit":
            raise
        message = "The split-file trainer decodes `state` as JSON, and this is plain text. JSON-encode it."
        findings.error("state-not-json", message)
        return state


def _read_entry(row: Row, question: Question, entry: Json, findings: Findings) -> Distribution:
    if not isinstance(entry, dict) or entry.get("probabilities") is None:
        held = "has no `probabilities`" if isinstance(entry, dict) else f"is {kind_of(entry)}"
        raise Unreadable("no-probabilities", f"The gold {held}, so the trainer skips the question. Label it.")
    raw = entry["probabilities"]
    if question.type == "noul" and isinstance(raw, dict):
        _require_both_keys(row, raw)
    gold = weights.read_weights(question, raw, findings)
    if entry.get("label") is not None:
        weights.check_label(question, entry["label"], gold, findings)
    return gold


def _require_both_keys(row: Row, raw: dict[str, Json]) -> None:
    """One trainer takes a noul's missing weight for 0 and the other for 0.5, so neither reading is the gold."""
    if raw.get("false") is not None and raw.get("true") is not None:
        return
    given = {key: number(value) for spelling, value in raw.items() if value is not None and (key := noul_key(spelling))}
    if len(given) != 1:
        return
    ((key, weight),) = given.items()
    if weight is None or weight < 0:  # It has a finding of its own.
        return
    if weight == 1 and (_has_string_columns(row) or None in raw.values()):  # Only one trainer reads such a row.
        return
    other = "false" if key == "true" else "true"
    first = f"reads {key} 1" if weight else "drops the question"
    second = f"{other} {0.5 / (0.5 + weight):.3g} and {key} {weight / (0.5 + weight):.3g}"
    raise Unreadable(
        "noul-one-key",
        f"The gold has no weight for `{other}`, so the split-file trainer {first}, and `laya-train` reads {second}. "
        "Label the question, or write both keys.",
    )


def _read_expected(question: Question, answer: Json) -> Distribution:
    level = number(answer) if question.type == "score" else None
    if level is None or level.is_integer() or not 0 < level < len(question.keys) - 1:
        return weights.read_label(question, answer)
    low = math.floor(level)  # Laya shares a level such as 1.25 between its two neighbours.
    shares = {str(low): low + 1 - level, str(low + 1): level - low}
    return Distribution({key: shares.get(key, 0.0) for key in question.keys})


def entries_like(case: Case, neighbour: Row) -> dict[str, Json]:
    """A case's gold, with the fields that the neighbour's entries derive from theirs."""
    theirs = [entry for entry in _entries(neighbour).values() if isinstance(entry, dict)]
    entries = {}
    for name, gold in case.gold.items():
        question = case.questions[name]
        like = next((entry for entry in theirs if entry.get("type", question.type) == question.type), {})
        applies = {"probability_true": question.type == "noul", "score": question.type == "score"}
        fields = {key: value for key, value in like.items() if key in _OF_GOLD and applies.get(key, True)}
        entries[name] = written_entry(question, gold, fields | {"probabilities": None}) | {
            **case.evidence.get(name, {})
        }
    return entries


def written_entry(question: Question, gold: Distribution, old: Json) -> dict[str, Json]:
    entry = dict(old) if isinstance(old, dict) else {}
    entry["probabilities"] = weights.weights_like(question, gold, entry.get("probabilities"))
    if entry.get("label") is not None:
        entry["label"] = weights.label_like(question, gold.top, entry["label"])
    if entry.get("probability_true") is not None and question.type == "noul":
        entry["probability_true"] = gold["true"]
    if entry.get("score") is not None and question.type == "score":
        entry["score"] = round(question.mean(gold), DECIMALS)
    return entry
