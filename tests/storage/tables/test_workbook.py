"""Workbooks and text files, which open into a CSV working copy and download in a type of their own."""

import datetime
import json
import shutil
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

import kevui
from kevui import KevuiError
from kevui.app.state import App
from kevui.decision import new_id
from kevui.storage import copies, sources
from kevui.ui.endpoints import Site, answer
from kevui.ui.viewer import Viewer
from kevui.workspace.changes import new_cases
from kevui.workspace.dataset import Dataset
from tests.support.tables import LATE, PLAIN, book, labels, options, saved

SHEET = "xl/worksheets/sheet1.xml"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, changes):
    """For what openpyxl cannot write, such as a formula's value."""
    parts = members(path)
    for old, new in changes.items():
        assert old.encode() in parts[SHEET], parts[SHEET]
        parts[SHEET] = parts[SHEET].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def cells(path, sheet=None, **how):
    workbook = openpyxl.load_workbook(path, **how)
    return [list(row) for row in (workbook[sheet] if sheet else workbook.active).values]


@pytest.fixture
def tickets(tmp_path):
    def style(workbook):
        workbook["March"]["D5"].font = Font(bold=True)

    rows = [
        [None, "Tickets in March"],
        [],
        [None, "Id", "Message", "Category", "Day", "Paid", "Cost"],
        [None, 7, "It leaks,\nand it is loud", "fault", datetime.date(2026, 3, 1), True, 0.1 + 0.2],
        [None, 8, "Where is my parcel", "delivery", datetime.datetime(2026, 3, 2, 9, 30), False, "=G4*10"],
        [],
        [None, 9, None, "fault"],
        [None, "Total", None, None, None, None, 3.3],
    ]
    path = book(tmp_path / "data" / "tickets.xlsx", style, March=rows, Notes=[["Read me"], ["Ask Ada first."]])
    return rewritten(path, {"<f>G4*10</f><v />": "<f>G4*10</f><v>3</v>"})


def test_a_workbook_opens_as_people_save_it_and_findings_name_its_rows(tickets, cli):
    data = kevui.open(tickets)
    assert [(case.id, case.split, case.state, case.meta) for case in data.cases()] == [
        ("7", "March", "It leaks,\nand it is loud", {"Day": "2026-03-01", "Paid": "TRUE", "Cost": "0.3"}),
        ("8", "March", "Where is my parcel", {"Day": "2026-03-02 09:30:00", "Paid": "FALSE", "Cost": "3"}),
    ]
    assert labels(data, "Category") == ["fault", "delivery"]
    found = [(its.code, its.file, its.line) for its in data.check() if its.severity == "error"]
    assert found == [("no-state", str(tickets), 7), ("bad-row", str(tickets), 8)]
    assert "The sheet `Notes` of tickets.xlsx is not opened" in cli("cases", tickets).err
    assert f"{tickets} (sheet `March`) has no column `nope`" in cli("cases", tickets, "--text-column", "nope").err


@pytest.mark.parametrize(
    "above",
    [[], [["Tickets"], ["Exported on", "2026-01-02"], []], [["Report", "All"], ["By:", "Ada"], []]],
    ids=["nothing", "a date", "a colon"],
)
def test_neither_a_preamble_nor_a_remark_at_the_side_is_the_header(tmp_path, above):
    rows = [*above, ["Their words", "Team"], [*PLAIN[1], None, "Check this"], [], PLAIN[2]]
    assert labels(kevui.open(book(tmp_path / "d.xlsx", Sheet=rows)), "Team") == ["fault", "delivery"]


def test_an_export_changes_only_label_cells_and_writes_no_formula(tickets, tmp_path, cli):
    before, out = members(tickets), tmp_path / "out.xlsx"
    asked = {"Category": {"type": "choice", "instructions": "Which?", "criteria": ["fault", "delivery", "=A1<b>"]}}
    data = kevui.open(tickets, questions=asked | LATE)
    assert (tickets.parent / "tickets.xlsx.kevui.yaml").exists()
    data.label("8", "Category", "=A1<b>"), data.save(), data.label("7", "late", "true")
    assert cli("export", tickets, out).code == 0 and members(tickets) == before

    expected = [[*row, None] for row in cells(tickets, data_only=True)]
    expected[4][3], expected[2][7], expected[3][7] = "=A1<b>", "late", "true"
    assert cells(out, data_only=True) == expected and cells(out)[4][6] == "=G4*10"
    written = openpyxl.load_workbook(out)["March"]["D5"]
    assert written.data_type == "s" and written.font.bold
    assert {name for name, content in members(out).items() if content != before[name]} <= {SHEET, "xl/workbook.xml"}
    assert "--force" in cli("export", tickets, out).err and ".xlsx" in cli("export", tickets, "x.parquet").err

    data.save(), shutil.copyfile(out, tickets)
    result = cli("cases", tickets)
    assert "has changed" not in result.err and result.lines[1]["gold"]["Category"]["=A1<b>"] == 1


def test_labels_keep_their_cells_types_and_a_new_case_gets_a_row(tmp_path):
    rows = [["text", "label", "late"], ["One", 1, True], ["Two", 2, False], ["Three"]]
    path = book(tmp_path / "data" / "train.xlsx", Sheet=rows)
    data = kevui.open(path, questions={"label": None} | LATE)
    data.label("line-3", "label", "2"), data.label("line-3", "late", "true")
    like = data.case("line-1")
    case = kevui.Case("", "=Four", like.questions, like.gold, {}, "train")
    new_cases.keep(Dataset(sources.locate(path)), "ada", case, new_id())
    (out,) = kevui.open(path).export(tmp_path / "out").files
    assert repr(cells(out, data_only=True)[3:]) == repr([["Three", 2, True], ["=Four", 1, True]])


def test_merged_and_filled_down_labels_stay_right_when_one_is_corrected(tmp_path):
    rows = [["text", "label"], ["One", "a"], ["Two"], ["Three"], ["Four", "=A5"], ["Five", "=A6"]]
    path = book(tmp_path / "data" / "d.xlsx", lambda its: its.active.merge_cells("B2:B4"), Sheet=rows)
    shared = {
        '<c r="B5"><f>A5</f><v />': '<c r="B5" t="str"><f t="shared" ref="B5:B6" si="0">A5</f><v>Four</v>',
        '<c r="B6"><f>A6</f><v />': '<c r="B6" t="str"><f t="shared" si="0"/><v>Five</v>',
    }
    data = kevui.open(rewritten(path, shared))
    assert labels(data) == ["a", "a", "a", "Four", "Five"]
    data.label("line-2", "label", "Five"), data.label("line-4", "label", "a")
    (out,) = data.export(tmp_path / "out").files
    assert [row[1] for row in cells(out)] == ["label", "a", "Five", "a", "a", "=A6"]


def test_sheets_and_workbooks_are_splits(tmp_path, cli):
    def hide(workbook):
        workbook["Old"].sheet_state = "hidden"

    test = [["text"], ["I paid twice"]]
    path = book(tmp_path / "one" / "d.xlsx", hide, Guide=[["How"], ["Be fair."]], Test=test, Train=PLAIN, Old=PLAIN)
    result = cli("cases", path)
    assert [case["split"] for case in result.lines] == ["train", "train", "test"]
    assert "`Guide`" in result.err and "`Old` of d.xlsx is not opened, because it is hidden" in result.err
    kevui.open(path, split="test").label("line-1", "label", "fault")
    (out,) = kevui.open(path).export(tmp_path / "out").files
    assert cells(out, "Test") == [["text", "label"], ["I paid twice", "fault"]]

    folder = book(tmp_path / "two" / "train.xlsx", Data=PLAIN).parent
    book(folder / "test.xlsx", Data=test), book(folder / "budget.xlsx", Sheet=[["month", "cost"], ["May", 3]])
    saved(folder / "~$train.xlsx", b"lock"), saved(folder / "README.txt", b"Hello")
    saved(folder / "old.xls", b"\xd0\xcf\x11\xe0")
    assert options(kevui.open(folder / "test.xlsx")) == ["fault", "delivery"]
    result = cli("cases", folder)
    assert [case["split"] for case in result.lines] == ["train", "train", "test"]
    assert "budget.xlsx is not opened" in result.err and "README" not in result.err and "~$" not in result.err
    assert "old.xls is not opened, because it cannot be read" in result.err


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("old.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "old .xls workbook, or has a password"),
        ("locked.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "or has a password"),
        ("cut.xlsx", b"PK\x03\x04 cut short", "Save it again"),
        ("page.xls", b"<html><table>", "Save it again"),
        ("empty.xlsx", [], "is empty"),
        ("script.xlsx", [["text", "label"], ['="a"&"b"', "x"]], "no value is saved for the formula in A2"),
        ("empty.txt", b"\n\n", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-5:] else "",
)
def test_what_cannot_be_read_gets_one_message(tmp_path, name, content, told):
    path = book(tmp_path / name, Sheet=content) if isinstance(content, list) else saved(tmp_path / name, content)
    with pytest.raises(KevuiError, match=told):
        kevui.open(path)


def test_a_formula_with_no_value_and_an_error_elsewhere_are_told(tmp_path, cli):
    rows = [["text", "label", "size"], ["One", "a", "=LEN(A2)"], ["Two", "#N/A"], ["Three", "b"]]
    result = cli("cases", book(tmp_path / "d.xlsx", Sheet=rows))
    assert "formula in C2" in result.err and "#N/A is in B3" in result.err and result.lines[1]["gold"] == {}


def test_a_sandbox_measures_a_workbook_unpacked(tmp_path):
    def far(workbook):
        workbook.active["ZZ3000"] = "x"

    small = book(tmp_path / "small.xlsx", Sheet=PLAIN)
    assert len(Dataset(sources.in_sandbox([small], tmp_path / "a", 10**6)).files.snapshots()[0].index.ids) == 2
    for large in (book(tmp_path / "far.xlsx", far, S=PLAIN), book(tmp_path / "long.xlsx", S=[["x" * 30_000]] * 40)):
        with pytest.raises(KevuiError, match="unpacks to over 1 MB"):
            sources.in_sandbox([large], tmp_path / large.stem, 10**6)


def test_only_an_owner_downloads_the_whole_workbook_and_a_changed_one_gives_its_copy(tmp_path):
    path = book(tmp_path / "data" / "d.xlsx", Sheet=PLAIN, Pay=[["Salaries"], [9]])
    (tmp_path / "downloads").mkdir()
    with App(str(path), ["none"]) as app:

        def download(role):
            site, request = Site(app, tmp_path, tmp_path / "downloads"), json.dumps({"file": "d.xlsx[Sheet].csv"})
            return json.loads(answer(site, Viewer("bo", role), "download", request))["value"]

        kevui.open(path).label("line-1", "label", "delivery"), kevui.open(path).save()
        assert download("viewer")["path"].endswith(".csv")
        book(path, Sheet=PLAIN, Pay=[["Salaries"], [10]])
        assert "has changed" not in " ".join(sources.locate(path).notes)
        out = download("owner")["path"]
        assert cells(out)[1][1] == "delivery" and cells(out, "Pay")[1] == [10]
        book(path, Sheet=[PLAIN[0], *PLAIN[:0:-1]])
        assert "has changed" in sources.locate(path).notes[-1]
        assert download("owner")["path"].endswith(".csv") and "has changed" in download("owner")["told"]


def test_a_text_file_has_a_case_on_each_line_and_exports_as_csv(tmp_path, cli):
    path = saved(tmp_path / "data" / "train.txt", 'Late, again\r\n\r\n"Fine"; thanks\r\nCafé'.encode("utf-16"))
    saved(path.with_name("notes.txt"), b"Not cases")
    data = kevui.open(path.parent, questions=LATE)
    assert [case.state for case in data.cases()] == ["Late, again", '"Fine"; thanks', "Café"]
    data.label("line-1", "late", "true")
    (out,) = kevui.open(path).export(tmp_path / "out").files
    assert out.name == "train.csv" and out.read_text() == 'text,late\n"Late, again",true\n"""Fine""; thanks",\nCafé,\n'

    assert labels(kevui.open(saved(tmp_path / "tabs.txt", b"text\tlabel\nOne\ta\nTwo\tb\n"))) == ["a", "b"]
    assert "has a tab" in cli("cases", saved(tmp_path / "bare.txt", b"One\ta\nTwo\tb\n")).err
    rows = saved(tmp_path / "rows.txt", b'{"text": "One", "label": "a"}\n{"text": "Two", "label": "b"}\n')
    assert sources.locate(rows).files == (rows,)


def test_uploads_of_every_kind_open_together_each_time(tmp_path):
    files = [book(tmp_path / "train.xlsx", Sheet=PLAIN), saved(tmp_path / "more.txt", b"I paid twice\n")]
    files.append(saved(tmp_path / "test.csv", b"text,label\nIt broke,fault\n"))
    for given in (files, files[:2]):
        kevui.open(copies.keep_upload(given), split="more").label("line-1", "label", "fault")
        assert labels(kevui.open(copies.keep_upload(given))) == ["fault", "delivery", *["fault"] * (len(given) - 1)]
    assert Dataset(sources.in_sandbox(files, tmp_path / "sandbox", 10**6)).files.count_cases() == 4
