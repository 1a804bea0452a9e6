"""The order "most useful first", hints and the curve, through the endpoints of an app in this process."""

import pytest

import kevui
from kevui.app.learning import learners
from kevui.app.state import App
from kevui.ui.viewer import Viewer
from tests.support.fillable import Fillable
from tests.support.pages import ADA, BO, Page
from tests.support.people import action
from tests.support.rows import DEMO, QUESTIONS, nested_row, write
from tests.support.tickets import tickets
from tests.support.waiting import eventually

CY = Viewer("cy", "labeler")
# Not what the options' own words say, so only a probe that has learnt can know.
TEAMS = {"Parcel": "other", "bill": "depot", "login": "billing"}


@pytest.fixture
def opened(tmp_path, forked_workers):
    apps = []

    def opened(path, **settings):
        apps.append(App(str(path), ["none", "none"], **settings))
        return Page(apps[-1], tmp_path)

    yield opened
    for app in apps:
        app.__exit__()


def beside(page, viewer):
    return Page(page.site.app, page.site.uploads, viewer)


def team_of(ref):
    return TEAMS[ref.rpartition("/")[2].partition("-")[0]]


def refs_of(learning):
    return [its["ref"] for its in learning["advice"]["cases"]]


def told(page, listed, holds=lambda _: True, **wish):
    """What a poll says of the learner, once that has caught up."""
    learn = {"listing": listed["listing"] * (listed["sort"] == "useful"), **wish}

    def settled():
        learning = page("poll", refs=listed["members"][:1], learn=learn)["learning"]
        assert not learning["error"]
        return learning["phase"] == "ready" and not learning["isBusy"] and holds(learning) and learning

    return eventually(settled)


def worker_of(page):
    scheduler = page.site.app.learners._scheduler
    return scheduler and scheduler.worker._process


def test_the_probe_follows_answers_saves_edits_and_the_death_of_its_worker(opened, encoder, tmp_path):
    page = opened(tickets(tmp_path / "data", copies=6))
    listed = page("list")
    assert (listed["sort"], listed["count"], listed["cases"][0]["id"]) == ("useful", 72, "Parcel-0")
    first = told(page, listed)
    assert first["left"] == 72 and first["curve"] == {"question": "team", "answers": 0, "needed": 5, "points": []}
    assert all(listed["members"][its["position"]] == its["ref"] and its["reason"] for its in first["advice"]["cases"])
    data = kevui.open(tmp_path / "data", split="train")
    assert [ref.partition("/")[2] for ref in refs_of(first)] == [its["case"] for its in data.next(limit=24)]
    assert told(page, listed, advice=first["advice"]["id"])["advice"] is None

    skipped = refs_of(first)[:8]
    assert not {*skipped} & {*refs_of(told(page, listed, passed=skipped))}

    last = listed["members"][-3:]
    page("act", actions=[action(page("cases", refs=skipped[:1])[0], 0, team_of(skipped[0]))])
    for ref in {*listed["members"]} - {skipped[0], *last}:
        data.label(ref.partition("/")[2], "team", team_of(ref))

    def hinted(learning):
        keys = page("cases", refs=last)[0]["questions"][0]["keys"]
        return {ref: keys[weights.index(max(weights))] for ref, _, weights in learning["advice"]["hints"]}

    learnt = told(page, listed, ahead=listed["members"][-6:])
    assert learnt["left"] == 3 and hinted(learnt) == {ref: team_of(ref) for ref in last}
    points = learnt["curve"]["points"]
    assert points[0][0] == 0 and points[0][1] < points[-1][1] == 1 and points[-1][2] < 0.7

    page("save")
    data.edit("rename-option", "team", "other", "post", preview=False)
    renamed = {ref: team_of(ref).replace("other", "post") for ref in last}
    listed = page("list", sort="useful", where="-id:Parcel-0")
    assert {ref for ref, _ in listed["front"]} & {*last}, "It starts on what is left, though that is little."
    learnt = told(page, listed, ahead=last)
    inputs = {case["questions"][0]["input"] for case in page("cases", refs=last)}
    assert hinted(learnt) == renamed and {its[1] for its in learnt["advice"]["hints"]} == inputs

    worker_of(page).kill()
    data.label(last[0].partition("/")[2], "team", renamed.pop(last[0]))
    assert hinted(told(page, listed, lambda its: its["left"] == 2, ahead=last)) == renamed
    assert page("poll", learn={"listing": "from before a restart"})["hasLostOrder"]


def test_queues_share_out_the_order_and_say_nothing_of_the_probe_to_whoever_must_not_know(opened, encoder, tmp_path):
    ada = opened(tickets(tmp_path / "data", copies=6))
    bo, cy = beside(ada, BO), beside(ada, CY)
    early = bo("list")["members"]
    best = refs_of(told(ada, ada("list")))

    def queue_of(page, holding):
        reply = page(
            "poll", refs=holding[:1], isQueue=True, holding=holding, split="train", learn={"passed": holding[:1]}
        )
        return reply["queue"]["refs"], reply["learning"]

    ranked = [ref for ref in best if ref != early[0]]
    eventually(lambda: queue_of(bo, early)[0] == [early[0], *ranked[:4]])
    theirs = cy("list")["members"]
    eventually(lambda: {*queue_of(cy, theirs)[0][1:]} <= {*ranked[4:14]})
    assert eventually(lambda: queue_of(cy, theirs)[1]["advice"]["hints"])

    ada("request_answers", split="train", where=f"case.ref:{best[-1]}", wanted=1)
    assert queue_of(cy, theirs)[1] is None and cy("list", sort="useful")["sort"] == ""
    advice = told(ada, ada("list"), ahead=best[-1:])["advice"]
    assert advice["hints"] and best[-1] not in [its[0] for its in advice["hints"]]

    ada("request_answers", split="", where="", wanted=0)
    ada("blind", isBlind=True)
    cy("claim", leave=True)
    listed = bo("list")
    assert listed["learning"] is None and not listed["front"]
    ranked = [ref for ref in best if ref != listed["members"][0]]
    eventually(lambda: queue_of(bo, listed["members"]) == ([listed["members"][0], *ranked[:4]], None))


def test_the_default_goes_by_how_much_is_unlabelled_and_labelled_data_starts_nothing(opened, encoder, tmp_path):
    page = opened(write(tmp_path / "done" / "train.jsonl", [nested_row(str(n)) for n in range(60)]))
    for listed in (page("list"), beside(page, BO)("list")):
        assert listed["sort"] != "useful" and listed["learning"] is None
    assert page("poll", learn={})["learning"] is None and not worker_of(page)
    assert opened(DEMO)("list")["sort"] == ""

    one = {"team": QUESTIONS["team"]}
    rows = [nested_row(str(n), None, one, {"team": {"depot": 1}} if n < 30 else {}) for n in range(60)]
    page = opened(write(tmp_path / "half" / "train.jsonl", rows))
    listed = page("list")
    assert (listed["sort"], listed["count"]) == ("useful", 60) and int(listed["cases"][0]["id"]) >= 30
    linked, reloaded = page("list", case="7"), page("list", case="7", sort="useful")
    assert (linked["sort"], linked["cursor"], linked["front"]) == ("", 7, [])
    assert (reloaded["cursor"], reloaded["front"][0]) == (0, ["train.jsonl/7", 7])


def test_with_no_encoder_it_is_file_order_but_for_a_spot_check(opened, tmp_path):
    table = Fillable(tmp_path)
    page = opened(table.folder)
    listed = page("list")
    assert listed["sort"] == "" and "KEVUI_ENCODER" in listed["learning"]["error"] and not worker_of(page)
    assert "KEVUI_ENCODER" not in beside(page, BO)("list", page="other")["learning"]["error"]
    beside(page, BO)("claim", page="other", leave=True)
    assert page("list", sort="useful")["front"] == []

    drawn = [its["case"] for its in table.fill()["spot_check"]]
    table.data.label(drawn.pop(0), "team", "depot")
    page.site.app.dataset(page.site.app.first).refresh()
    listed = page("list", sort="useful")
    assert [its["id"] for its in listed["cases"]][:5] == [its["id"] for its in beside(page, BO)("list")["cases"]]
    assert [its["id"] for its in listed["cases"]][:5] == drawn[:5]
    assert {its["reason"] for its in listed["learning"]["advice"]["cases"]} == {""}


def test_a_spot_check_gets_no_hint(opened, encoder, tmp_path):
    table = Fillable(tmp_path)
    page = opened(table.folder)
    listed = page("list")
    known = told(page, listed)["advice"]["id"]
    drawn = {its["case"] for its in table.fill()["spot_check"]}
    ids = {case["ref"]: case["id"] for case in page("rows", refs=listed["members"])}
    ahead = [ref for ref in ids if ids[ref] in drawn][:12] + [ref for ref in ids if ids[ref] not in drawn][:12]
    advice = told(page, listed, lambda its: its["advice"], advice=known, ahead=ahead[6:])["advice"]
    assert ids[advice["cases"][0]["ref"]] in drawn
    assert advice["hints"] and not drawn & {ids[ref] for ref, *_ in advice["hints"]}
    assert not any(its["reason"] for its in advice["cases"] if ids[its["ref"]] in drawn)


def test_each_sandbox_learns_alone_and_only_so_many_at_once(opened, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "_MOST", 2)
    shared = opened(tickets(tmp_path / "data"), sandboxed=True)
    visitors = [beside(shared, Viewer(name, ADA.role, sandbox=name)) for name in ("one", "two", "three")]
    lists = [page("list") for page in visitors]
    for page, listed in zip(visitors[:2], lists, strict=False):
        page("act", actions=[action(listed["cases"][0], 0, "depot")])
    assert [told(visitors[n], lists[n])["left"] for n in (0, 2)] == [11, 12]
    assert visitors[1]("poll", learn={})["learning"]["phase"] == "failed"
    monkeypatch.setattr(learners, "_IN_USE", 0)
    assert told(visitors[1], lists[1])["left"] == 11


def test_the_worker_stops_when_nobody_asks_and_starts_again(opened, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(learners, "_ENDS", 0.3)
    page = opened(tickets(tmp_path / "data"))
    listed, process = page("list"), eventually(lambda: worker_of(page))
    eventually(lambda: process.poll() is not None)
    monkeypatch.setattr(learners, "_ENDS", 600)
    assert told(page, listed)["left"] == 12


def test_an_encoder_that_cannot_be_had_leaves_file_order_until_it_can(opened, encoder, tmp_path, monkeypatch):
    page = opened(tickets(tmp_path / "data"))
    monkeypatch.setattr(page.site.app.models[0], "asked_for", f"probe:{tmp_path / 'no-such-encoder'}")
    listed = page("list")
    failed = eventually(lambda: (its := page("poll", learn={})["learning"])["phase"] == "failed" and its)
    assert "no-such-encoder" in failed["error"] and not failed["advice"]["cases"]
    assert [its["ref"] for its in listed["cases"]] == listed["members"]
    monkeypatch.setattr(page.site.app.models[0], "asked_for", "probe")
    assert told(page, listed)["left"] == 12
