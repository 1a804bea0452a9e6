"""What a conversion may fail to carry, and the steps that several formats share in making new rows."""

from collections.abc import Collection
from dataclasses import replace

from kevui.decision import Case, Distribution, Json, Question
from kevui.formats.base import Lose

LOSSES = {
    "soft-gold": "The format holds one label, so a soft gold became its top option.",
    "faulty-gold": "A gold with an error was left out, as it would pass for sound. Run `kevui check` on the source.",
    "label-mismatch": "A label contradicted its weights. The weights were kept, as trainers go by them.",
    "duplicate-key": "An object had a key more than once, and the last was kept. Run `kevui check` on the source.",
    "duplicate-id": "The id is already in the new file. Its trainer reads both rows.",
    "new-id": "The id is already in the new file, and only the first row would count, so this one ends in a number.",
    "filled": "A model filled the gold. Only the journal says so, and in the copy it looks like a person's.",
    "no-gold": "The decision has no gold. It was written without, and the trainer may refuse it.",
    "gold-evidence": "The notes and votes beside a gold have no place in the format.",
    "structure": "A state, instructions or description that was JSON became text.",
    "question-type": "A noul or a score became a choice.",
    "question-fields": "A question's further fields, such as `labels` and `option_order`, have no place.",
    "grouping": "Each question became a case of its own.",
    "option-keys": "The options have other keys now. Their order is the same.",
    "option-ids": "The options' ids became their names, which a model reads.",
    "level-values": "A score's levels are now worth 0, 1, 2 and so on.",
    "formula": "A text that a spreadsheet would run as a formula has an apostrophe before it.",
    "characters": "A text's line ends became line feeds, or a lone surrogate in it an escape.",
    "no-state": "The state is blank, so the row will be no case.",
    "metadata": "A field of metadata was left out, because the format uses its name.",
    "split": "Several splits went into one file, so a trainer would learn from all. Each row has its own in `split`.",
    "conflict": "A correction is in conflict, so the file's gold was used.",
    "unreadable": "A row or a question that cannot be read was left out. `kevui check` says why.",
}


def typed(question: Question, gold: Distribution | None, lose: Lose) -> tuple[Question, Distribution | None]:
    """A question in the typed form, with its gold under the keys that it has there."""
    if question.values and question.values != tuple(range(len(question.values))):
        lose("level-values")
    if question.type != "choice":
        return question, gold
    criteria = {option.key: option.description for option in question.options}
    if question.text_only:
        texts = list(criteria.values())
        are_indices = question.keys == tuple(map(str, range(len(texts))))
        if are_indices and all(texts) and len(set(texts)) == len(texts):
            lose("option-keys")
            criteria = dict.fromkeys(texts)
        else:
            if any(text != key and not text.startswith(f"{key}: ") for key, text in criteria.items()):
                lose("option-ids")
            criteria = {key: None if text == key else text.removeprefix(f"{key}: ") for key, text in criteria.items()}
    rekeyed = gold and Distribution(dict(zip(criteria, gold.values(), strict=True)))
    return replace(question, criteria=criteria), rekeyed


def as_plain_text(case: Case, question: Question, lose: Lose) -> None:
    """Report what is lost when a decision is written as texts alone."""
    parts = [case.state, question.instructions, *(option.description for option in question.options)]
    if any(not isinstance(part, str | None) for part in parts):
        lose("structure")
    if question.extra:
        lose("question-fields")
    without_evidence(case, question, lose)


def without_evidence(case: Case, question: Question, lose: Lose) -> None:
    if case.evidence.get(question.id):
        lose("gold-evidence")


def spare_metadata(case: Case, taken: Collection[str], lose: Lose) -> dict[str, Json]:
    """The metadata that can stand beside a row's own fields, and not be taken for another format's."""
    reserved = {*taken, "case_id", "id", "record_id", "qdef", "state_text", "request", "gold", "expected"}
    if not reserved.isdisjoint(case.meta):
        lose("metadata")
    return {name: value for name, value in case.meta.items() if name not in reserved}
