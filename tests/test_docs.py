"""The manual says what the product does."""

import inspect
import json
import re

import pytest
import typer.main

import kevui
from kevui import Case, Question, errors
from kevui.analysis import twins
from kevui.cli import app
from kevui.formats import FORMATS
from kevui.layouts import LAYOUTS, Encoder, answer_slot
from kevui.layouts.base import Settings
from tests.support.rows import ROOT, write


def manual(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def example(page, name):
    return re.search(rf"```\w+ {name}\n(.*?)\n```", manual(page), re.DOTALL)[1]


@pytest.mark.parametrize("name", FORMATS)
def test_the_example_of_each_format(tmp_path, name):
    row = json.loads(example("formats.md", name))
    data = kevui.open(write(tmp_path / "train.jsonl", [row]))
    ((gold,),) = (case.gold.values() for case in data.cases())
    assert FORMATS[name].claims(row) and data.check() == [] and list(gold).index(gold.top) == 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_example_of_each_layout(name, kev_tokenizer):
    encoder = Encoder(Settings(name, kev_tokenizer if name == "kev" else None))
    case = Case("a", "Late parcel", {"q": Question("q", "choice", "Which team?", ["depot", "billing"])})
    pieces = (p.text or encoder.tokenizer.vocabulary_entry(p.ids[0]) for p in encoder.encode(case, "q").pieces)
    assert " ".join(pieces).split() == example("layouts.md", name).split()


def test_the_default_template_is_the_one_shown():
    assert example("layouts.md", "template") == answer_slot.TEMPLATE


def test_every_code_of_a_finding_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "kevui").rglob("*.py"))
    codes = set(re.findall(r'(?:Finding|Unreadable|\.error|\.warning|report|\.quirk)\(\s*"([a-z0-9-]+)",', source))
    assert codes == {*errors.CODES, *twins.CODES}
    assert (
        len(codes) > 30
        and {code for code in codes if f"`{code}`" not in manual("formats.md") + manual("audit.md")} == set()
    )


def test_the_manual_names_every_command_and_option():
    for name, command in typer.main.get_command(app).commands.items():
        options = [option for parameter in command.params for option in parameter.opts if option.startswith("--")]
        assert [word for word in [f"kevui {name}", *options] if word not in manual("commands.md")] == []


def test_the_manual_names_the_whole_python_api():
    methods = [name for name, _ in inspect.getmembers(kevui.Workspace, inspect.isfunction) if name[0] != "_"]
    assert [name for name in [*kevui.__all__, *methods] if name not in manual("python.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / (link or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {link}#{anchor}"


def test_the_examples_of_a_table_and_its_questions(tmp_path):
    (tmp_path / "a.csv").write_text(example("tables.md", "plain"))
    (tmp_path / "q.yaml").write_text(example("tables.md", "questions"))
    assert next(kevui.open(tmp_path / "a.csv").cases()).questions["category"].keys == ("fault", "delivery")
    case = next(kevui.open(tmp_path / "a.csv", questions=tmp_path / "q.yaml").cases())
    assert [question.type for question in case.questions.values()] == ["choice", "noul", "score"]
