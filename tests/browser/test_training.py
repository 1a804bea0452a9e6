"""From the top bar's next step to a live model, with real runs of the probe on a tiny encoder."""

import re

from playwright.sync_api import expect

import kevui
from tests.support import training


def test_train_see_what_the_corrections_bought_and_make_the_run_live(tmp_path, start_app, visit):
    data = training.learnable(tmp_path / "data", wrong=17)
    for n in range(17):
        kevui.open(data).label(f"train-{3 * n}", "team", "depot")
    app = start_app(data, "--model", "none", env={"KEVUI_ENCODER": str(training.tiny_encoder(tmp_path / "encoder"))})
    screen = visit(app)
    screen.button("Next: train →").wait_for()
    assert not screen.page.evaluate(
        "performance.getEntriesByType('resource').some(({name}) => name.includes('/train/'))"
    )

    screen.button("Next: train →").click()
    expect(screen.part("preflight")).to_contain_text("on 60 decisions of train")
    screen.button("Start").click()
    screen.button("What did the corrections buy?").click()
    expect(screen.part("compared")).to_contain_text(
        re.compile(r"With the corrections, the model is [\d.]+ points more")
    )
    run, twin = kevui.open(data).runs()
    assert (run["before"], twin["before"]) == (False, True)
    mended = round(15 * (run["metrics"]["test"]["accuracy"] - twin["metrics"]["test"]["accuracy"]))

    screen.button(f"{mended} mended run:{run['run']}").click()
    expect(screen.part("counts")).to_contain_text(f"1 of {mended} case")
    expect(screen.page.locator("[data-case-id]")).to_have_attribute("data-case-id", re.compile("test-"))

    screen.tab("Train")
    screen.button(f"Show {run['run']}").click()
    screen.button("Make it the live model").click()
    expect(screen.part("model-button")).to_contain_text(f"run:{run['run']} · cpu")
    expect(screen.part("runs")).to_contain_text("live")
    screen.button("Its threshold").click()
    expect(screen.part("trust-title")).to_contain_text(run["run"])
    expect(screen.part("trust")).to_be_in_viewport()
    screen.tab("Review")
    expect(screen.part("next-step")).to_be_hidden()
