"""Fill through the endpoints of an app in this process."""

import uuid

import pytest

from kevui.app.state import App
from kevui.ui.viewer import Viewer
from tests.support.fillable import Fillable
from tests.support.pages import BO, Page
from tests.support.people import action


@pytest.fixture
def table(tmp_path):
    return Fillable(tmp_path, count=120, sure=1)


def cases(page, where):
    return page("list", sort="", split="", where=where)["cases"]


def test_nobody_is_shown_a_prediction_that_a_spot_check_awaits(table, tmp_path, forked_workers):
    table.fill()
    with App(str(table.folder), [table.model, table.model]) as app:
        owner = Page(app, tmp_path)
        drawn, other = cases(owner, "is:spot-check")[0], cases(owner, "-is:spot-check")[0]

        def predicted(page, *wanted):
            refs, last = [its["ref"] for its in wanted], wanted[-1]["questions"][0]["input"]
            while not all(last in dict(its) for its in page("poll", refs=refs)["predictions"]):
                pass
            return {key for its in page("poll", refs=refs)["predictions"] for key in dict(its)}

        for page in (owner, Page(app, tmp_path, BO)):
            assert predicted(page, drawn, other) == {other["questions"][0]["input"]}
        assert drawn["questions"][0]["isSpotCheck"]
        assert "own answer first" in owner.reply("salience", refs=[drawn["ref"]], question="team")["error"]
        form = owner("form", refs=[drawn["ref"]])
        played = owner("play", form=form, original=form, focus=0, id=drawn["id"])
        assert "spot check" in played["questions"][0]["now"]["answer"]["error"]
        assert cases(owner, "is:spot-check model.confidence>0") == []
        owner("act", actions=[action(drawn, 0, "depot")])
        assert predicted(owner, drawn)


def test_confirming_filled_gold_makes_it_ones_own(table, tmp_path):
    with App(str(table.folder), ["none", "none"]) as app:
        page = Page(app, tmp_path, BO)
        table.checked()
        stale = {its["id"]: its for its in cases(page, "is:unlabelled")}
        filled, fill = table.filled(), table.data.history()[-1]["id"]
        by_digit, by_enter, late, unseen = cases(page, "is:filled")[:4]
        question = by_digit["questions"][0]
        assert (question["filledBy"], question["corrected"], by_digit["reviewed"]) == ("model.jsonl", False, False)

        def enter(case, gold):
            about = {"ref": case["ref"], "fingerprint": case["fingerprint"], "heads": case["questions"][0]["heads"]}
            return {"id": uuid.uuid4().hex, "kind": "confirmation", "shown": [["team", gold]], **about}

        sent = [
            action(by_digit, 0, table.answers[by_digit["id"]], "confirmation"),
            enter(by_enter, [[table.answers[by_enter["id"]], 1]]),
            action(stale[late["id"]], 0, "rare"),  # From a screen that had not heard of the fill.
            enter(stale[unseen["id"]], None),
        ]
        page("act", actions=sent)
        assert table.ids("is:filled") == filled[3:] and table.ids("is:conflict") == []
        table.data.undo(fill)
        assert table.ids(f"id:{','.join(filled)} -is:unlabelled") == filled[:3]


def test_a_demos_visitor_fills_only_with_the_probe(table, tmp_path, forked_workers):
    with App(str(table.folder), [table.model, "none"], sandboxed=True) as app:
        page = Page(app, tmp_path, Viewer("visitor", "owner", sandbox="a"))
        while page("poll")["models"][0]["phase"] != "ready":
            pass
        assert "Only the probe" in page.reply("fill", id="a" * 8, accuracy=0.8, slot=0)["error"]
        assert "such as 0.95" in page.reply("fill", id="b" * 8, accuracy=95)["error"]
    assert not (table.folder / ".kevui").exists()
