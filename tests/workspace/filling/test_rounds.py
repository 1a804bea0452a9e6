"""A spot check, from its start to its fill."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from kevui import KevuiError, models
from kevui.analysis.vouching import RIGHT, UNKNOWN, VOID, WRONG
from kevui.workspace.changes import actions
from kevui.workspace.filling import judging
from tests.support.fillable import Fillable, truth


@pytest.fixture
def table(tmp_path):
    return Fillable(tmp_path, test=10)


def asked(report):
    return [its["case"] for its in report["spot_check"]]


def check_files(table):
    return sorted((table.folder / ".kevui" / "spot-checks").glob("*.jsonl"))


def test_the_command_asks_until_it_can_vouch_and_then_fills_just_that(table, cli):
    def fill(*more):
        result = cli("fill", table.folder, "--accuracy", "0.8", "--model", table.model, *more)
        return json.loads(result.out), result.err

    report, _ = fill("--yes")
    assert (report["filled"], report["remaining"], report["bound"], table.data.history()) == (0, 200, None, [])
    assert report["spot_check"][0] == {"case": asked(report)[0], "split": "train", "question": "team"}
    table.recording.unlink()  # Its answers are frozen.
    assert fill()[0] == report and sorted(table.ids("is:spot-check")) == sorted(asked(report))
    table.data.label("c99", "team", "rare")
    table.checked()
    labels, (report, told) = len(table.data.history()), fill()
    assert (
        report["filled"] > 40
        and report["filled"] + report["remaining"] == len(table.ids("is:unlabelled split:train"))
        and report["bound"] >= 0.8
    )
    assert "with 90% confidence" in told and "Under-filled:" in told and len(table.data.history()) == labels
    options = report["options"]
    assert {its["key"]: its["doubt"] for its in options}["rare"] == "under-filled"
    assert options[0]["doubt"] and sum(its["filled"] for its in options) == report["filled"]
    assert 0 < sum(its["right"] for its in options) <= sum(its["checked"] for its in options) <= labels

    assert fill("--yes")[0] == report
    entries = table.data.history()[labels:]
    assert len(entries) == report["filled"] and len({(e["action"], e["filled"], e["model"]) for e in entries}) == 1
    cases = list(table.open(where="is:filled").cases())
    assert {(case.split, case.filled) for case in cases} == {("train", ("team",))} and len(cases) == len(entries)
    assert all(case.gold["team"].is_hard and case.gold["team"].top == table.answers[case.id] for case in cases)


def test_a_fill_uses_its_check_up_and_its_undo_brings_that_back(table):
    before = table.checked()
    table.fill(preview=False)
    assert table.fill()["filled"] == 0
    table.data.undo()
    assert table.fill() == before and table.ids("is:spot-check") == []


def test_a_check_that_fills_nothing_stands_until_people_have_labelled_more(tmp_path, cli):
    table = Fillable(tmp_path, sure=0)
    report, files = table.checked(), check_files(table)
    assert (report["filled"], report["bound"]) == (0, None) and table.fill(preview=False) == report
    told = cli("fill", table.folder, "--accuracy", "0.8", "--model", table.model).err
    assert "Nothing can be filled at 80%: the model was right on 0 of" in told and check_files(table) == files
    table.data.label(table.ids("is:unlabelled")[0], "team", "depot")
    assert table.fill()["spot_check"] and len(check_files(table)) == 1 and check_files(table) != files


def test_too_few_decisions_ask_for_nothing(tmp_path, caplog):
    table = Fillable(tmp_path, count=12)
    with caplog.at_level("INFO", "kevui"):
        report = table.fill(0.95, preview=False)
    assert (report["spot_check"], report["filled"], report["remaining"]) == ([], 0, 12) and "too few" in caplog.text


def test_another_accuracy_keeps_the_answers_and_a_restart_or_a_cancel_does_not(table):
    report, files = table.checked(), check_files(table)
    assert table.fill(0.7)["answered"] >= report["answered"] and check_files(table) == files
    assert table.fill(restart=True)["answered"] == 0 and len(check_files(table)) == 1
    assert table.data.fill(cancel=True) == {"cancelled": 1} and table.ids("is:spot-check") == check_files(table) == []


def test_an_edit_of_the_question_ends_the_check_until_it_is_undone(table):
    report = table.fill()
    table.data.edit("rename-option", "team", "depot", "store", preview=False)
    assert table.ids("is:spot-check") == []
    table.data.undo()
    assert table.fill() == report


def test_what_counts_for_the_model_and_what_against(table):
    drawn, dataset = asked(table.fill()), table.data._dataset
    others = [id for id in table.answers if id not in drawn and int(id[1:]) < 90 and truth(id) == "billing"]
    right, wrong, flagged, changed, at_once, *_ = drawn
    table.data.label(right, "team", {table.answers[right]: 1, "rare": 1})
    table.data.label(wrong, "team", "rare")
    table.open(where=f"id:{at_once},{others[0]}").relabel("team", table.answers[at_once])
    table.open(where=f"id:{others[1]},{others[2]}").relabel("team", "billing")
    dataset.refresh()
    cases = {case.case.id: case for case in table.data._selection.standings()}
    taken = actions.correction(
        "ada", cases[others[3]], "team", actions.gold_from(cases["c0"].case.questions["team"], "billing")
    )
    dataset.record("ada", [[actions.entry("flag", "ada", cases[flagged]).but(flagged=True)], [taken.but(model="m")]])
    table.file.write_text(table.file.read_text().replace(f"Ticket {changed[1:]}\n", "Another\n"))
    assert asked(table.fill()) == drawn[5:]

    (check,) = dataset.spot_checks.by_subject.values()
    pool = dataset.spot_checks.files.pool(check)
    found = dict(
        zip((its.anchor.partition("@")[0] for its in pool), judging.judge(dataset, check, pool).outcomes, strict=True)
    )
    expected = {right: RIGHT, wrong: WRONG, flagged: VOID, changed: VOID, at_once: RIGHT, others[1]: VOID}
    expected |= {others[3]: VOID, others[4]: UNKNOWN}
    assert {id: found[id] for id in expected} == expected


def test_the_order_of_the_draw_never_changes():
    assert judging.order_of_draw("seed", 6).tolist() == [4, 0, 5, 3, 1, 2]


def test_two_at_once_share_one_check_and_fill_once(table):
    def both(**options):
        with ThreadPoolExecutor() as threads:
            return list(
                threads.map(lambda data: data.fill(0.8, model=table.model, **options), [table.open(), table.open()])
            )

    one, other = both()
    assert one == other and len(check_files(table)) == 1
    count = table.checked()["filled"]
    assert sorted(its["filled"] for its in both(preview=False)) == [0, count]


def test_next_lists_the_spot_check_first(table):
    drawn = asked(table.fill())
    listed = [its["case"] for its in table.data.next(limit=len(drawn) + 100)]
    assert listed[: len(drawn)] == drawn and len(set(listed)) == len(drawn) + 100


def test_refusals(table):
    for accuracy, remedy in ((95, "such as 0.95"), (99, "such as 0.99"), (1, "0.999"), (float("nan"), "0.5")):
        with pytest.raises(KevuiError, match=remedy):
            table.fill(accuracy)
    with pytest.raises(KevuiError, match="stand-in"):
        table.data.fill(model=models.STAND_IN)
    with pytest.raises(KevuiError, match="none may fill"):
        table.open(split="test").fill(model=table.model)
    with pytest.raises(KevuiError, match="Choose from team"):
        table.fill(question="tone")
    table.fill()
    (file,) = check_files(table)
    for content, told in ((file.read_text().replace('"v":1', '"v":2', 1), "Upgrade kevui"), ("{", "Delete it")):
        file.write_text(content)
        assert len(list(table.open().cases())) == 210
        with pytest.raises(KevuiError, match=told):
            table.fill()


def test_data_that_cannot_be_written_keeps_its_check_in_a_working_copy(table):
    table.folder.chmod(0o555)
    table.data = table.open()
    report = table.fill()
    assert table.open().fill(0.8, model=table.model) == report and not (table.folder / ".kevui").exists()


def test_an_answer_that_is_undone_is_awaited_again(table):
    first, *others = asked(table.fill())
    table.data.label(first, "team", "depot")
    assert asked(table.fill()) == others
    table.data.undo()
    assert asked(table.fill()) == [first, *others]


def test_a_flag_on_the_command_line_passes_over_a_case_that_nobody_can_answer(table, cli):
    first, *rest = asked(table.fill())
    assert cli("flag", table.folder, first, "--note", "Two requests in one").code == 0
    assert asked(table.fill()) == rest and table.ids("is:flagged") == [first]
    cli("flag", table.folder, first, "--clear")
    assert asked(table.fill()) == [first, *rest]
