"""What an owner decides: which decisions need answers, whether labelers are blind, and what the gold becomes."""

from kevui.decision import Distribution, digest
from kevui.errors import KevuiError
from kevui.storage.gold.standing import CaseStanding
from kevui.storage.journal.entry import Address, Entry
from kevui.workspace.changes import actions
from kevui.workspace.changes.bulk import Choose
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import Query

MOST_ANSWERS = 100


def ask(dataset: Dataset, author: str, query: Query, wanted: int) -> int:
    """Returns for how many decisions. Asking for 0 withdraws the request."""
    if not 0 <= wanted <= MOST_ANSWERS:
        raise KevuiError(f"Ask for a whole number of answers, from 0 to {MOST_ANSWERS}.")
    entries = [
        actions.entry("request", author, case, name).but(wanted=wanted)
        for case in dataset.standings(query.addresses())
        for name in query.questions(case)
        if wanted or name in case.demands
    ]
    return _record(dataset, author, entries, "The query finds no such decision. Change it.")


def send_round_again(dataset: Dataset, author: str, query: Query) -> int:
    """Returns how many finished cases go back into the pool. Their answers stand until their labelers give new ones."""
    finished = (case for case in dataset.standings(query.addresses()) if case.is_finished)
    entries = [actions.entry("reopening", author, case) for case in finished]
    return _record(dataset, author, entries, "The query finds no finished case. Change it.")


def set_blind(dataset: Dataset, author: str, is_blind: bool) -> None:
    dataset.record(author, [[Entry.new("blind", author, "", "", Address("", ""), flagged=is_blind)]])


def ruling(by: str, labeler: str | None = None) -> Choose:
    """The gold that a decision's answers give: their `shares`, their `majority`, or one `labeler`'s."""

    def choose(case: CaseStanding, question: str) -> Distribution:
        answers = {who: entry.answer for who, entry in case.answers.get(question, {}).items() if entry.answer}
        if not answers or (by == "labeler" and labeler not in answers):
            raise KevuiError(f"{labeler} gave no answer." if by == "labeler" else "There is no answer.")
        if not case.awaits_ruling(question):
            raise KevuiError("Someone has ruled on their answers already.")
        if by == "labeler":
            return answers[labeler or ""]
        shares = Distribution(
            {key: sum(its.get(key, 0) for its in answers.values()) for key in case.case.questions[question].keys}
        )
        if by == "majority" and len(shares.tops) > 1:
            raise KevuiError("The answers are tied.")
        return shares.hardened() if by == "majority" else shares

    return choose


def card_mark(case: CaseStanding, question: str) -> str:
    """Changes with anything that a ruling goes by: the wording, the gold, its corrections and the answers."""
    standing, answers = case.decisions[question], case.answers.get(question, {}).values()
    heads = [head.entry.id for head in standing.heads]
    return digest(case.case.fingerprint(question), repr(standing.gold), heads, sorted(entry.id for entry in answers))


def rule(dataset: Dataset, author: str, address: Address, question: str, gold: actions.Value, mark: str) -> bool:
    """Rule on one decision, as its card showed it. False if it has changed since, and then nothing is recorded."""
    with dataset.lock:
        case = dataset.standing(address)
        if question not in case.case.questions or card_mark(case, question) != mark:
            return False
        chosen = actions.gold_from(case.case.questions[question], gold)
        if actions.only_confirms(case, question, chosen):
            dataset.record(author, [[actions.confirmation(author, case, question)]])
        else:
            dataset.record(author, [[actions.correction(author, case, question, chosen)]])
        return True


def _record(dataset: Dataset, author: str, entries: list[Entry], if_none: str) -> int:
    if not entries:
        raise KevuiError(if_none)
    return len(dataset.record(author, [entries]))
