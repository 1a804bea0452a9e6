"""Two datasets that differ only in what is hidden from a labeler or a viewer give that person the same replies."""

import json
import re
import time

import pytest

import kevui
from kevui.storage import sources
from kevui.ui.endpoints import ENDPOINTS
from kevui.workspace.dataset import Dataset
from kevui.workspace.query import Query
from kevui.workspace.team import directing
from tests.support.people import action, signed_in
from tests.support.processes import App
from tests.support.rows import QUESTIONS, nested_row, write
from tests.support.styles import STYLES

TWO = {name: QUESTIONS[name] for name in ("team", "refund")}
REFS = [f"train.jsonl/{id}" for id in ("a", "b", "c", "twin", "open")]
SEARCHES = """gold:billing -gold:depot is:unlabelled is:disputed is:answered is:asked is:corrected is:pending
    is:filled is:spot-check
    is:conflict is:outdated is:flagged is:reviewed -is:reviewed by:cy hush -hush remark:hush extra:1 has:unknown-key
    has:conflicting-gold has:duplicate is:suspect is:mispredicted is:unscored model.top:billing
    model.confidence>0.8 gold.weight>0.7 site:desk parcel""".split()  # noqa: SIM905
FOR_OWNERS = """save open upload model score push team request_answers send_again blind adjudicate reapply rule
    split_cases receive add_cases purge
    spot_check fill cancel_fill
    changes dismiss
    table pick_columns write_questions try_questions try_tokens
    edit add_question edit_case
    next_step runs preflight train train_twin stop_run delete_run compare_runs""".split()  # noqa: SIM905
FORM = {
    "state": ["Parcel a went to 東京.", False],
    "questions": [
        {
            "id": "team",
            "type": "choice",
            "instructions": ["Which team?", False],
            "options": [[key, [text or "", False], ""] for key, text in QUESTIONS["team"]["criteria"].items()],
        }
    ],
}
PLAY = {"form": FORM, "original": FORM, "id": "a", "focus": 0}
BY_CHANCE = re.compile(
    r'"(handle|listing|run|time|edits)": "[^"]*"|"id": "[0-9a-f]{16}"|"revision": \["\w+"|"seconds(Left)?": [^,}]+'
    r'|\d{4}-\d\d-\d\d|\\"edits\\": \[[^]]*\]'
)
"""Random names and clock readings, in which two runs on one dataset differ as well."""


@pytest.fixture(scope="module")
def app(tmp_path_factory, accounts_file):
    first = write(tmp_path_factory.mktemp("first") / "train.jsonl", [nested_row("a")])
    app = App(first, "--model", "none", "--accounts", accounts_file)
    app.people = signed_in(app)
    yield app
    app.kill()


class World:
    """One of the two datasets. Whatever depends on `other` is to be hidden from bo and vi."""

    def __init__(self, app, folder, other, is_blind):
        self.app, self.folder, self.replies = app, folder / "data", {}
        key, everywhere = "depot" if other else "billing", other and is_blind
        hints = {"remark": "hush", "extra": 1} if other else {"remark": "loud"}
        refund = {"false": int(not everywhere), "true": int(everywhere)}

        def row(id, team, state=None, **fields):
            row = nested_row(id, state, TWO, {"team": team, "refund": refund}, **fields)
            row["gold"]["team"]["votes"] = {next(iter(team)): 3, "other": int(len(team) > 1)}
            return row

        rows = [
            row("a", {key: 0.8, "other": 0.2, "stray": 0} if other else {key: 1}, **hints),
            row("b", {key: 1}, "The same state."),
            row("c", {key: 1}),
            {name: value for name, value in row("", {key: 1}, **hints).items() if name != "case_id"},
            row("twin", {"other" if everywhere else "billing": 1}, "The same state."),
            row("open", {"other" if everywhere else "billing": 1}),
        ]
        write(self.folder / "train.jsonl", rows)
        for n, make in enumerate(STYLES.values()):
            made = make(f"style{n}", QUESTIONS["team"], [0, 1, 0] if other else [1, 0, 0])
            write(self.folder / f"style{n}.jsonl", made if isinstance(made, list) else [made])
        p = [0.1, 0.9, 0] if other else [0.6, 0.1, 0.3]
        recorded = [{"case": id, "question": "team", "p": p} for id in "abc"]
        recorded += [{"case": "open", "question": "team", "p": p if is_blind else [0.2, 0.7, 0.1]}]
        self.recorded = recorded

        self.data = app.call("open", app.people["ada"], path=str(self.folder))["value"]
        self.act("bo", "c", "other")
        dataset = Dataset(sources.locate(self.folder))
        directing.ask(dataset, "ada", Query(dataset, "-id:twin,open type:choice"), 3)
        self.act("cy", "a", key, "answer")
        if other:
            self.act("ada", "b", "other"), self.act("ada", "c", "billing"), self.act("ada", "a", key, "answer")
            self.act("cy", "b", "billing", heads=[])
            self.act("cy", "a", key, "note", note="hush", question=None)
            self.act("cy", "c", key, "flag", flagged=True, question=None)
        if everywhere:
            self.act("cy", "open", "depot")
        reword = {"action": "reword", "arguments": ["team", "Which team?"]}
        self.call("ada", "edit", **reword, digest=self.call("ada", "edit", **reword)["value"]["digest"])
        dataset.refresh()
        directing.set_blind(dataset, "ada", is_blind)

    def call(self, who, endpoint, /, **request):
        return self.app.call(endpoint, self.app.people[who], data=self.data, page="one", **request)

    def case(self, who, id):
        return self.call(who, "cases", refs=[f"train.jsonl/{id}"])["value"][0]

    def act(self, who, id, key, kind="correction", **fields):
        return self.call(who, "act", actions=[action(self.case(who, id), 0, key, kind) | fields])

    def settled(self, who, endpoint, /, **request):
        """The reply, once the server has no more to add to it."""
        while True:
            reply = self.call(who, endpoint, **request)
            if not re.search(r'^\{"value": null|"is(Busy|Growing|Counting)": true', json.dumps(reply)):
                return reply
            time.sleep(0.05)

    def load_model(self):
        self.call("ada", "model", name=f"recorded:{write(self.folder.parents[1] / 'p.jsonl', self.recorded)}")
        self.settled("ada", "audit", split="")

    def record(self, who, endpoint, /, **request):
        reply = self.settled(who, endpoint, **request)
        text = json.dumps(reply)
        if endpoint in ("download", "audit_file") and "value" in reply:
            path = reply["value"]["path"] if endpoint == "download" else reply["value"]
            text = self.app.get(f"gradio_api/file={path}", self.app.people[who])[1].decode()
        self.replies.setdefault((who, endpoint), []).append((request, BY_CHANCE.sub("", text)))
        return reply.get("value")

    def look(self, who):
        """The endpoints that show hidden things to someone who may see them."""
        self.record(who, "audit", split="")
        self.record(who, "audit_question", split="", question="team")
        self.record(who, "audit_file", split="", sheet="suspects")
        listed = self.record(who, "list", split="", sort="")
        self.record(who, "cases", refs=listed["members"])
        self.record(who, "poll", refs=REFS, listing=listed["listing"], split="")
        for ref in listed["members"]:
            self.record(who, "form", refs=[ref])
        self.record(who, "play", **PLAY)
        self.record(who, "download", file="train.jsonl")
        return listed

    def try_everything(self):
        listed, ask = self.look("bo"), lambda endpoint, **request: self.record("bo", endpoint, **request)
        members = self.call("bo", "members", listing=listed["listing"], start=0)
        self.replies["bo", "members"] = [({}, json.dumps(members))]
        ask("rows", refs=REFS), ask("state", refs=REFS, raw=True), ask("examples"), ask("play_tokens", **PLAY)
        ask("audit_file", split=""), ask("survey", split="train"), ask("dataset", split="train")
        for where in SEARCHES:
            rejoined = self.app.call(
                "claim", self.app.people["bo"], data=self.data, page=where, where=where, holding=[]
            )
            self.replies.setdefault(("bo", "claim"), []).append((where, json.dumps(rejoined)))
            self.app.call("claim", self.app.people["bo"], data=self.data, page=where, leave=True)
            ask("list", split="train", where=where, sort="")
            ask("bulk", split="train", where=where, question="team", value="billing")
        ask("list", split="train", sort="suspect"), ask("list", split="train", sort="queue")
        ask("claim", holding=REFS[:1]), ask("alike", ref=REFS[0], question="team")
        about = {"refs": REFS[:1], "question": "team", "questions": ["team"], "other": {}}
        for name in ("tokens", "packed", "compare", "compare_answers", "salience", "order", "python"):
            ask(name, **about)
        ask("chart", **about, gold=None, predicted=[], names=[])
        ask("keep", form=FORM, id="a1b2c3d4", name="copy", split="train", refs=REFS[:1])
        ask("model_runs"), ask("threshold", accuracy=0.5)
        for name in FOR_OWNERS:
            ask(name)

    def try_to_learn(self):
        """A correction with a guess at the gold, then its undo. Also the undo of one from before."""
        guess = action(self.case("bo", "b"), 0, "other") | {"id": "the-guess", "base": [["billing", 1]]}
        self.record("bo", "undo")
        self.call("bo", "act", actions=[guess])
        self.record("bo", "undo")
        self.record("bo", "act", actions=[guess | {"id": "a-flag-on-it", "kind": "flag", "flagged": True}])

    def golds(self):
        return [case.gold for case in kevui.open(self.folder).cases()]


@pytest.mark.parametrize("is_blind", [False, True], ids=["asked", "blind"])
def test_what_is_hidden_changes_no_reply_of_any_endpoint(app, tmp_path, is_blind):
    worlds = [World(app, tmp_path / str(other), other, is_blind) for other in (False, True)]
    for world in worlds:
        world.load_model()
        world.look("ada"), world.look("vi")
        before = world.golds()
        world.try_everything()
        revision = world.settled("bo", "poll", refs=[])["value"]["news"]["revision"]
        if world is worlds[1]:
            world.act("cy", "c", "depot", "answer")
        assert world.settled("bo", "poll", refs=[], revision=revision)["value"]["news"]["revision"] == revision
        if not is_blind:  # Their answer to b would rightly show it to them.
            world.record("bo", "undo"), world.record("bo", "act", actions=[])
        else:
            world.try_to_learn()
        assert world.golds() == before

    one, other = (world.replies for world in worlds)
    assert {endpoint for who, endpoint in one if who == "bo"} == set(ENDPOINTS), "Try the new endpoint above."
    for (who, endpoint), replies in one.items():
        texts = [[text for _, text in its] for its in (replies, other[who, endpoint])]
        if who == "ada":  # An owner sees everything, so the datasets do differ.
            assert texts[0] != texts[1], endpoint
        for (request, _), mine, theirs in zip(replies, *texts, strict=True) if who != "ada" else ():
            assert mine == theirs, (who, endpoint, request)


def test_a_request_hides_only_its_decisions_and_only_until_they_are_answered_or_ruled_on(app, tmp_path):
    world = World(app, tmp_path, other=False, is_blind=False)

    def hidden(id, who="bo"):
        return [question["gold"] is None for question in world.case(who, id)["questions"]]

    assert (hidden("a"), hidden("open")) == ([True, False], [False, False])
    assert world.call("bo", "list", split="train", sort="", where="gold:billing")["value"]["members"] == REFS[3:]
    world.act("bo", "a", "depot", "answer")
    assert hidden("a") == [False, False] and len(world.case("bo", "a")["questions"][0]["answers"]) == 2
    assert hidden("a", "vi") == [True, False]

    world.call("ada", "request_answers", split="train", where="id:b question:team", wanted=1)
    world.act("cy", "b", "depot", "answer")
    assert hidden("b") == [True, False]
    world.act("ada", "b", "depot")
    assert hidden("b") == hidden("b", "vi") == [False, False]

    assert "independent answers" in world.call("bo", "download", file="train.jsonl")["error"]
    world.call("ada", "request_answers", split="", where="", wanted=0)
    assert "value" in world.call("bo", "download", file="train.jsonl")


@pytest.mark.parametrize("is_blind", [False, True], ids=["asked", "blind"])
def test_corrections_that_waited_in_a_browser_are_kept_as_answers_and_leave_gold_alone(app, tmp_path, is_blind):
    world = World(app, tmp_path, other=False, is_blind=is_blind)
    before, seen = world.golds(), world.case("ada", "b")
    first = action(seen, 0, "other") | {"note": "Not a charge."}
    world.call("bo", "act", actions=[first, action(seen, 0, "depot") | {"heads": [first["id"]]}])
    case = world.case("ada", "b")
    assert world.golds() == before and case["questions"][0]["answers"] == [["bo", [0, 1, 0]]]
    assert case["history"][-2]["note"].startswith("Not a charge. Sent as a correction")
