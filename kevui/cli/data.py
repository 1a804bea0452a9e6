"""Commands that read cases."""

from kevui.cli.options import DataPath, Format, Split, Where, workspace
from kevui.cli.output import emit


def cases(path: DataPath, split: Split = None, where: Where = "", format: Format = None) -> None:
    """Print the cases, with corrections applied.

    Example: kevui cases data/ --split train --where 'is:corrected'
    """
    emit(
        {
            "case": case.id,
            "split": case.split,
            "meta": case.meta,
            "state": case.state,
            "questions": {name: question.typed() for name, question in case.questions.items()},
            "gold": case.gold,
        }
        for case in workspace(path, split, where, format).cases()
    )
