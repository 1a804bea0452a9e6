from playwright.sync_api import expect

import kevui
from tests.support.confident import confident
from tests.support.training import learnable, probe_run


def test_the_slider_says_what_the_command_does_whichever_split_is_open(tmp_path, start_app, visit):
    data, model = confident(tmp_path)
    said = {share: kevui.open(data).threshold(model, share)["questions"]["team"] for share in (0.95, 0.96, 0.999)}
    screen = visit(start_app(data, "--model", model, "--split", "train"), tab="audit")
    expect(screen.part("trust-sentence")).to_have_text(said[0.95]["sentence"])
    screen.part("trust-accuracy").press("ArrowRight")
    expect(screen.part("trust-sentence")).to_have_text(said[0.96]["sentence"])
    expect(screen.part("trust-chart").locator(".point")).to_have_count(2)
    below = 100 - said[0.96]["handled"]
    screen.button(f"{below} below it in test").click()
    expect(screen.part("counts")).to_contain_text(f"of {below} cases")
    screen.tab("Audit")
    screen.part("trust-accuracy").press("End")
    expect(screen.part("trust-sentence")).to_have_text(said[0.999]["sentence"])


def test_a_run_is_picked_from_the_menu_and_marked_on_what_it_has_learnt(tmp_path, start_app, visit):
    data = learnable(tmp_path / "data")
    id = probe_run(data)["run"].removeprefix("run:")
    app = start_app(data, "--model", "none", "--split", "train")
    assert app.call("list", split="train", where=f"model.runs:{id} split:test is:scored")["value"]["decisions"] == 15
    screen = visit(app)
    screen.part("model-button").click()
    form = screen.part("model-form").first
    form.get_by_role("combobox").select_option(f"run:{id}")
    form.get_by_role("button").click()
    screen.page.keyboard.press("Escape")
    expect(screen.part("model-legend")).to_have_text("model (trained on this case)", timeout=60_000)
    screen.tab("Audit")
    expect(screen.part("tiles")).to_contain_text(f"run:{id} (trained on train)")
