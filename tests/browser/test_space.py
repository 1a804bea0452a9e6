"""A Space, run on loopback. ZeroGPU cannot be reached, so a stand-in `spaces` module notes each call."""

import re
import sys

from playwright.sync_api import expect

import kevui
from tests.support import processes
from tests.support.hub import WRITER

SPACES = """
import pathlib

def GPU(duration):
    def lend(function):
        def call(decisions, experiments):
            with pathlib.Path(__file__).with_name("calls").open("a") as log:
                print(len(decisions), file=log)
            if pathlib.Path(__file__).with_name("spent").exists():
                raise RuntimeError("You have exceeded your GPU quota")
            return function(decisions, experiments)
        return call
    return lend
"""


def test_recorded_predictions_show_until_zero_gpu_answers_what_is_looked_at(
    train, tmp_path, small_laya, start_app, visit
):
    space, gpu = tmp_path / "space", tmp_path / "gpu"
    assert (
        processes.run_forked("deploy", "org/desk", "--data", train, "--model", small_laya, "--dry-run", space).code == 0
    )
    gpu.mkdir(), (gpu / "spaces.py").write_text(SPACES), (gpu / "spent").touch()
    env = {"SPACE_ID": "org/desk", "SPACES_ZERO_GPU": "true", "PYTHONPATH": str(gpu)}
    app = start_app("--host", "127.0.0.1", command=[sys.executable, space / "app.py"], env=env, cwd=space)
    expected = [f"{p:.2f}" for p in next(kevui.open(train).predict(str(small_laya))).probabilities.values()]

    screen = visit(app)
    expect(screen.part("toast")).to_contain_text("exceeded your GPU quota")
    expect(screen.card(0)).to_contain_text(re.compile("Recorded earlier with .*, until the live model answers"))
    expect(screen.card(0).locator(".numbers .model")).to_have_text(expected)
    screen.press("a")
    expect(screen.part("save")).to_have_text("No corrections yet")
    screen.page.close()

    (gpu / "spent").unlink(), (gpu / "calls").unlink()
    screen = visit(app)
    expect(screen.part("strip").locator(".marker").first).to_have_text(re.compile(r"\.\d\d"))
    expect(screen.page.locator(".card.recorded")).to_have_count(0)
    screen.press("ArrowRight")
    screen.tab("Audit")
    expect(screen.part("tiles")).to_contain_text("accuracy")
    assert (gpu / "calls").read_text().split() == ["9"]


def test_the_status_line_tells_this_disk_from_the_hub(train, tmp_path, hub, start_app, visit):
    spacefile = train.with_name("Spacefile")
    spacefile.write_text(
        "version: 1\ndataset: train.jsonl\nmodel: none\nmode: team\nowners: [ada]\njournal: org/journal\n"
    )
    app = start_app("--spacefile", spacefile, env=hub.env | {"HF_TOKEN": WRITER})
    screen = visit(app)
    screen.press("y")
    expect(screen.part("status")).to_have_text("on this disk, and not yet on the Hub")
    app.process.terminate(), app.process.wait()

    for journal in (train.parent / ".kevui" / "journal").glob("*.jsonl"):
        journal.unlink()
    app.start()
    expect(screen.part("status")).to_have_text("✓ every correction is on the Hub")
    assert kevui.open(train).case("a").gold["refund"].top == "true"
