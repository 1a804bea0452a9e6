"""An edit in a sentence."""

from kevui.formats.values import quote
from kevui.storage.edits.history import Step
from kevui.storage.journal import edits


def step(its: Step) -> str:
    return f"Take out again: {edit(its.edit)}" if its.takes_out else edit(its.edit)


def outcome(its: edits.Edit, *, is_made: bool) -> str:
    if is_made:
        return f"Kept in the journal: {edit(its)} `kevui save` writes it into the files."
    return f"Not done yet: {edit(its)} Add --yes to go ahead."


def edit(its: edits.Edit) -> str:
    cases = _cases(len(its.rows or ()))
    scope = "" if its.rows is None else f", in {cases}"
    match its:
        case edits.RenameOption():
            return f"Rename the option {quote(its.old)} of `{its.question}` to {quote(its.new)}{scope}."
        case edits.MergeOptions():
            return f"Merge the option {quote(its.old)} of `{its.question}` into {quote(its.into)}{scope}."
        case edits.AddOption():
            return f"Add the option {quote(its.key)} to `{its.question}`{scope}."
        case edits.RemoveOption():
            return f"Remove the option {quote(its.key)} from `{its.question}`{scope}."
        case edits.Reword(option=None):
            return f"Reword `{its.question}` as {quote(its.text)}{scope}."
        case edits.Reword():
            return f"Describe the option {quote(its.option)} of `{its.question}` as {quote(its.text)}{scope}."
        case edits.AddQuestions():
            noun = "question" if len(its.questions) == 1 else "questions"
            return f"Add the {noun} `{'`, `'.join(its.questions)}`{scope}."
        case edits.RemoveQuestion():
            return f"Remove the question `{its.question}`{scope}."
        case edits.KeepLabels():
            return "Keep the labels of questions that were reworded outside."
        case edits.Replace():
            return f"Replace text in {cases}."
        case edits.EditCase():
            return f"Edit the case {name}." if (name := its.rows and its.rows[0].id) else "Edit a case."
        case edits.Drop(finding="duplicate"):
            return f"Drop {cases} that {'is a copy' if len(its.rows or ()) == 1 else 'are copies'}."
        case edits.Drop(finding="leak"):
            return f"Drop {cases} whose state another split has too."
        case edits.Drop():
            return f"Drop {cases}."
        case edits.Move():
            return f"Move {' and '.join(f'{_cases(target.count)} to {target.split}' for target in its.targets)}."
        case edits.AddCases():
            return f"Add {_cases(its.cases or len(its.texts))} to {its.files[0]}."


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"
