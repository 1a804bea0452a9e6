"""The Playground."""

import re
from dataclasses import replace

from kevui.app.live_model import PLAYING
from kevui.decision import Case, Json
from kevui.errors import KevuiError
from kevui.models.base import Decision, Prediction
from kevui.models.cache import answer_key, input_key
from kevui.ui.endpoints.base import Ask, endpoint
from kevui.ui.payloads import ref_of
from kevui.workspace import playground
from kevui.workspace.dataset.sight import FULL
from kevui.workspace.edit import new_cases
from kevui.workspace.tokens import views

_PREDICTED = 32
_WITHHELD = "Predictions show here once no request for independent answers hides anything from you."
"""All are withheld, since a hidden decision with one letter changed would give its prediction away."""


@endpoint("examples", "viewer")
def examples(_: Ask) -> Json:
    return playground.examples()


@endpoint("form", "viewer")
def form(ask: Ask) -> Json:
    """From a pasted request, else from a case."""
    if ask.get("text") is not None:
        return playground.from_request(ask["text"])
    return playground.from_case(ask.standings[0].case)


@endpoint("play", "viewer")
def play(ask: Ask) -> Json:
    """The form as it is, beside the `original` that it started as: a form too, with its case's `id` if it has one."""
    draft = playground.read(ask["form"])
    original = replace(playground.read(ask["original"]).case, id=ask.get("id") or "")
    focus = draft.names[ask["focus"]] if ask["focus"] < len(draft.names) else None
    names = sorted(draft.case.questions, key=lambda name: name != focus)[:_PREDICTED]
    before = {name: Decision(original, name) for name in names if name in original.questions}
    same = {name for name in before if input_key(original, name) == input_key(draft.case, name)}
    now = {name: before[name] if name in same else Decision(draft.case, name) for name in names}
    model, viewer = ask.live_models[0], ask.page + PLAYING
    wanted = [side[name] for name in names for side in (now, before) if name in side]
    if ask.sight == FULL:
        answers = model.answers(viewer, wanted)
    else:
        answers = model.answers(viewer, [])
        answers |= {answer_key(its): Prediction(its.case.id, its.question, error=_WITHHELD) for its in wanted}

    def side(decisions: dict[str, Decision], name: str | None) -> Json:
        if name not in decisions:
            return None
        decision = decisions[name]
        answer = answers.get(answer_key(decision))
        recorded = None if answer else ask.app.recorded(decision)
        shown = answer or recorded
        return {
            "keys": decision.case.questions[name].keys,
            "answer": shown and ask.viewer.prediction(shown),
            "isRecorded": bool(recorded),
        }

    return {
        "stateProblem": draft.state_problem,
        "questions": [
            {"problems": problems, "now": side(now, name), "before": None if name in same else side(before, name)}
            for name, problems in zip(draft.names, draft.problems, strict=True)
        ],
        "request": draft.request(),
        "isBusy": model.owes(viewer),
    }


@endpoint("play_tokens", "viewer")
def play_tokens(ask: Ask) -> Json:
    """Apart from `play`, so that neither a tokenizer nor a model waits for the other."""
    draft, settings = playground.read(ask["form"]), ask.settings()
    name = draft.names[ask["focus"]] if ask["focus"] < len(draft.names) else None
    cases: list[Case] = [draft.case, playground.read(ask["original"]).case]
    made = (
        ask.app.tokens.call(views.of_questions, settings, case, [name])[0] if name and name in case.questions else None
        for case in cases
    )
    return ask.viewer.tokens(settings, ask.live_models[0].status, made)


@endpoint("keep", "labeler", writes=True)
def keep(ask: Ask) -> Json:
    ask.require_full_sight("keep new cases")  # A copy of a hidden decision would get a prediction.
    draft = playground.read(ask["form"])
    if draft.state_problem or None in draft.names or any(draft.problems) or not draft.names:
        raise KevuiError("Mend what is marked in red first. A case needs at least one question.")
    if not re.fullmatch(r"\w{8,64}", ask["id"]):
        raise KevuiError("The page sent an action that this kevui cannot read. Reload the page.")
    case = replace(draft.case, id=ask["name"].strip(), split=ask.dataset.files.split_named(ask["split"]))
    original = ask.standings[0].stored if ask.standings else None
    entries, losses = new_cases.keep(ask.dataset, ask.viewer.author, case, ask["id"], original)
    addresses = [ask.dataset.ledger.address_of(entry) for entry in entries]
    return ask.after(addresses) | {"ref": ref_of(addresses[0]), "ids": [e.case for e in entries], "losses": losses}
