import itertools
import random
import shutil
import subprocess
from collections import Counter

import pytest

import kevui
from kevui.analysis import agreement
from kevui.app import pool
from kevui.app.listing import Listing
from kevui.storage import sources
from kevui.workspace.changes import bulk
from kevui.workspace.dataset import Dataset, lookup
from kevui.workspace.query import Query
from kevui.workspace.team import directing
from tests.support.rows import PUBLIC, QUESTIONS, copy_of, needs_public_data, nested_row, write


def answers(path, *given):
    lines = [{"case": case, "question": "team", "labeler": who, "answer": key} for case, who, key in given]
    return kevui.open(path).import_answers(write(path.parent.parent / "answers.jsonl", lines))


@needs_public_data
def test_alpha_on_the_sarcasm_answers_and_importing_twice(tmp_path, cli):
    path = copy_of(PUBLIC / "sarcasm" / "validation.jsonl", tmp_path)
    given, original = PUBLIC / "sarcasm" / "reference" / "answers-validation.jsonl", path.read_bytes()
    assert "3,186 new" in cli("answers", path, given).err
    (journal,) = (tmp_path / ".kevui" / "journal").glob("*.jsonl")
    kept = journal.read_bytes()
    assert "0 new" in cli("answers", path, given, "--author", "bo").err and journal.read_bytes() == kept
    assert round(cli("agreement", path, "--json").lines[0]["questions"]["sarcasm"]["alpha"], 4) == 0.3278
    assert cli("save", path).lines == [] and path.read_bytes() == original and "Ann" in cli("agreement", path).out


@pytest.mark.parametrize("ordinal", [False, True])
def test_alpha_equals_its_definition_by_coincidences(ordinal):
    rng = random.Random(0)
    units = [[str(rng.choice([0, 2, 10, n % 3])) for _ in range(rng.randint(1, 5))] for n in range(40)]
    pairs = Counter()
    for unit in units:
        for a, b in itertools.permutations(map(int, unit), 2):
            pairs[a, b] += 1 / (len(unit) - 1)
    n = {level: sum(count for (a, _), count in pairs.items() if a == level) for level in (0, 1, 2, 10)}

    def distance(a, b):
        return (sum(n[g] for g in n if min(a, b) <= g <= max(a, b)) - (n[a] + n[b]) / 2) ** 2 if ordinal else a != b

    expected = sum(n[a] * n[b] * distance(a, b) for a in n for b in n) / (sum(n.values()) - 1)
    assert agreement.alpha(units, ordinal=ordinal) == pytest.approx(
        1 - sum(count * distance(*pair) for pair, count in pairs.items()) / expected
    )
    assert agreement.alpha([["1", "1"], ["2"]], ordinal=ordinal) is None


def test_an_import_is_all_or_nothing_counts_the_latest_answer_and_is_undone_as_one(train):
    with pytest.raises(kevui.KevuiError, match=r"line 2: .*no key.*Nothing was imported"):
        answers(train, ("a", "bo", "depot"), ("a", "cy", "nobody"))
    given = [
        ("a", "bo", "other"),
        ("a", "cy", "depot"),
        ("a", "bo", "depot"),
        ("b", "bo", "depot"),
        ("b", "cy", "other"),
    ]
    data = kevui.open(train)
    assert data.history() == [] and answers(train, *given) == 5
    assert data.agreement()["pairs"] == [{"labelers": ["bo", "cy"], "decisions": 2, "agreement": 0.5}]
    assert [case.id for case in kevui.open(train, where="is:disputed by:cy").cases()] == ["b"]
    data.undo()
    assert data.agreement()["questions"] == {} and answers(train, *given) == 5


@pytest.fixture
def desk(tmp_path, monkeypatch):
    path = write(
        tmp_path / "data" / "train.jsonl",
        [nested_row(str(n), None, {"team": QUESTIONS["team"]}, {}) for n in range(12)],
    )
    dataset, clock = Dataset(sources.locate(path)), [0]
    monkeypatch.setattr(pool, "time", type("Clock", (), {"monotonic": lambda: 10**9 + clock[0]}))
    shared = pool.Pool(dataset)

    def join(name):
        return [
            int(address.anchor) for address in shared.join(name, name, False, Listing(Query(dataset, "").runs()).grow())
        ]

    return path, dataset, shared, join, clock


def test_labelers_get_different_cases_and_one_that_is_left_goes_back(desk):
    path, dataset, shared, join, clock = desk
    assert (join("bo"), join("cy"), join("di")) == ([0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11])
    addresses = list(Query(dataset, "").addresses())
    kevui.open(path, author="bo").label("0", "team", "depot")
    dataset.refresh()
    shared.claim("bo", addresses[2:5])  # Case 0 is finished, and case 1 skipped.
    clock[0] += 10
    assert join("di") == [1, 10, 11]
    shared.leave("cy")
    assert join("ed") == [5, 6, 7, 8, 9]
    clock[0] += 40  # Bo's page has been silent since.
    assert join("flo") == [2, 3, 4]


def test_a_decision_goes_to_as_many_people_as_are_asked_for_and_can_go_round_again(desk):
    path, dataset, _, join, clock = desk
    assert directing.ask(dataset, "ada", Query(dataset, "id:7"), 2) == 1
    assert [7 in queue for queue in map(join, ["bo", "cy", "di"])] == [True, True, False]
    answers(path, ("7", "bo", "depot"))
    clock[0] += 100
    assert 7 not in join("bo") and join("di")[0] == 7 and 7 not in join("cy")
    answers(path, ("7", "di", "other"))
    kevui.open(path).label("3", "team", "depot")
    clock[0] += 100
    assert {3, 7}.isdisjoint(join("cy"))
    assert directing.send_round_again(dataset, "ada", Query(dataset, "")) == 2
    clock[0] += 100
    assert join("bo") == [7, 0, 1, 2, 3] and kevui.open(path).agreement()["asked"] == {"wanted": 2, "given": 0}


def test_an_open_queue_takes_in_what_an_owner_asks_for(desk):
    path, dataset, shared, join, _ = desk
    kevui.open(path).label("0", "team", "depot")
    assert join("bo") == [1, 2, 3, 4, 5]
    directing.ask(dataset, "ada", Query(dataset, "id:11"), 2)
    directing.send_round_again(dataset, "ada", Query(dataset, ""))
    holding = list(Query(dataset, "id:3,4,5").addresses())
    assert [int(address.anchor) for address in shared.claim("bo", holding)] == [3, 4, 5, 11, 0]


def test_journals_of_two_machines_merge_to_the_same_result_in_either_order(train, tmp_path):
    def git(folder, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)

    def commit(folder):
        git(folder, "add", "-A"), git(folder, "commit", "-m", "labels")

    kevui.open(train).label("c", "team", "other")
    git(train.parent, "init", "-b", "main"), commit(train.parent)
    for name, key in (("one", "billing"), ("two", "other")):  # One author and host name, so that one file is merged.
        git(tmp_path, "clone", train.parent, name)
        data = kevui.open(tmp_path / name)
        (
            data.label("a", "team", key),
            data.label("b", "refund" if name == "one" else "urgency", "true" if name == "one" else "2"),
        )
        answers(tmp_path / name / "train.jsonl", ("a", name, key))
        commit(tmp_path / name)
    results = []
    for ours, theirs in (("one", "two"), ("two", "one")):
        merged = shutil.copytree(tmp_path / ours, tmp_path / f"{ours}-merged")
        git(merged, "pull", "--no-rebase", "--no-edit", tmp_path / theirs, "main")
        data = kevui.open(merged)
        results.append(
            (
                data.history(),
                data.agreement(),
                [f.message for f in data.save().conflicts],
                (merged / "train.jsonl").read_bytes(),
            )
        )
    assert results[0] == results[1] and len(results[0][2]) == 1 and results[0][3] != train.read_bytes()


def test_whoever_returns_to_a_case_that_another_has_on_screen_has_lost_it_unless_they_had_begun(desk):
    path, dataset, shared, join, clock = desk
    cases = list(Query(dataset, "").addresses())
    join("bo"), shared.claim("bo", cases[:5])
    clock[0] += 50  # Bo's page is offline.
    assert join("cy") == [0, 1, 2, 3, 4]
    shared.claim("cy", cases[:5])
    assert shared.claim("bo", cases[:5])[1] == cases[5] and shared.has_lost("bo") and not shared.has_lost("cy")
    assert shared.claim("bo", cases[5:6]) and not shared.has_lost("bo")
    assert shared.claim("bo", cases[:1]) and not shared.has_lost("bo")  # They went back to look.

    kevui.open(path, author="cy").label("0", "team", "depot")
    dataset.refresh()
    clock[0] += 700
    assert shared.claim("cy", cases[:1]) == cases[:1] and not shared.has_lost("cy")


def test_after_a_restart_each_page_keeps_the_case_on_its_screen(desk):
    _, dataset, shared, _, _ = desk
    cases, everything = list(Query(dataset, "").addresses()), Listing(Query(dataset, "").runs()).grow()
    assert shared.join("bo", "bo", False, everything, holding=cases[5:6]) == [cases[5], *cases[:4]]
    assert shared.join("cy", "cy", False, everything, holding=cases[:1])[0] == cases[0] and not shared.has_lost("cy")
    assert cases[0] not in shared.claim("bo", [cases[5], *cases[:4]])


def test_requested_cases_come_first_from_any_split_unless_the_labeler_is_searching(train):
    write(train.with_name("test.jsonl"), [nested_row("t")])
    dataset = Dataset(sources.locate(train.parent))
    directing.ask(dataset, "ada", Query(dataset, "", "test"), 2)
    listing = Listing(Query(dataset, "", "train").runs()).grow()
    for is_searching, ids in ((False, "tabc"), (True, "abc")):
        queue = pool.Pool(dataset).join("bo", "bo", False, listing, is_searching=is_searching)
        assert "".join(address.anchor for address in queue) == ids


def test_a_ruling_covers_only_the_answers_that_were_shown_and_only_what_awaits_one(train):
    answers(train, *[(case, "bo", "other") for case in "abc"])
    dataset = Dataset(sources.locate(train))
    a, b = (lookup.only(dataset, id, None) for id in "ab")
    answers(train, ("a", "cy", "billing"))
    dataset.refresh()
    made = [
        directing.rule(dataset, "ada", its.address, "team", "depot", directing.card_mark(its, "team")) for its in (a, b)
    ]
    assert made == [False, True] and dataset.standing(a.address).awaits_ruling("team")

    kevui.open(train).save()
    plan = bulk.plan(dataset, "ada", Query(dataset, "is:answered"), None, directing.ruling("shares"), confirms=True)
    assert [change["case"] for change in plan.changes] == ["a", "c"] and sum(plan.skipped.values()) == 1
