"""The Train tab's endpoints, with real runs on a tiny encoder, and the top bar's next step."""

import pytest

import kevui
from kevui.app.state import App
from kevui.ui.viewer import Viewer
from kevui.ui.views.runs import verdict
from tests.support import training
from tests.support.fillable import Fillable, truth
from tests.support.pages import Page
from tests.support.waiting import eventually

ASKED = {"run": "latest", "base": "probe", "first": "latest", "second": "latest"}
STARTING = ("preflight", "train", "train_twin")


@pytest.fixture
def data(tmp_path):
    return training.learnable(tmp_path / "data")


def test_the_next_step_follows_the_data(tmp_path):
    table = Fillable(tmp_path, count=40)
    with App(str(table.folder), ["none"]) as app:
        page = Page(app, tmp_path)
        assert page("next_step")["step"] == ["split", ""]
        shares = {"validation": 0, "test": 0.2}
        page("split_cases", **shares, digest=page("split_cases", **shares)["digest"])
        for split, step in (("train", "label"), ("test", "label-held-out")):
            eventually(lambda: page("next_step")["step"] == [step, split])  # noqa: B023
            opened = table.open(split=split)
            for case in list(opened.cases()):
                opened.label(case.id, "team", truth(case.id))
        eventually(lambda: page("next_step")["step"] == ["train", ""])
        assert Page(app, tmp_path, Viewer("guest", "owner"))("next_step")["step"] is None


def test_runs_from_the_command_line_are_listed_and_only_what_they_learn_from_outdates_them(
    data, tmp_path, forked_workers
):
    run, workspace = training.probe_run(data), kevui.open(data)
    with App(str(data), ["none"]) as app:
        page = Page(app, tmp_path)

        def has_changed():
            app.dataset(app.first).refresh()
            return eventually(
                lambda: [its["hasChanged"] for its in page("runs", run="")["runs"] if its["hasChanged"] is not None]
            )[0]

        (listed,) = page("runs", run="")["runs"]
        assert (listed["id"], listed["status"], listed["decisions"]) == (run["run"], "done", run["decisions"])
        assert [its["share"] for its in listed["accuracies"]] == [
            run["metrics"][its]["accuracy"] for its in ("validation", "test")
        ]
        assert page("next_step")["step"] == ["threshold", run["run"]]
        workspace.label("test-0", "team", "billing")
        assert not has_changed()
        workspace.label("train-0", "team", "billing")
        assert has_changed()

        assert "no run" in page.reply("delete_run", run="../../data")["error"]
        page("delete_run", run=run["run"])
        assert page("runs", run="")["runs"] == workspace.runs() == []


def test_a_run_outlives_the_app_and_another_app_follows_and_stops_it(data, tmp_path, forked_workers):
    base = str(training.tiny_encoder(tmp_path / "encoder"))
    with App(str(data), ["none"]) as app:
        id = Page(app, tmp_path)("train", base=base, epochs=500)
    with App(str(data), ["none"]) as app:
        page = Page(app, tmp_path)
        try:
            eventually(lambda: len(page("runs", run=id)["shown"]["losses"]) > 3)
            assert page("next_step")["running"] == id and page("runs", run=id)["shown"]["secondsLeft"] > 0
            assert "still running" in page.reply("delete_run", run=id)["error"]
        finally:
            page("stop_run", run=id)
        eventually(lambda: page("runs", run=id)["runs"][0]["status"] == "stopped")


def test_a_base_from_a_browser_runs_no_code(data, tmp_path, forked_workers):
    mark = tmp_path / "ran"
    (folder := tmp_path / "base").mkdir()
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    (folder / "config.json").write_text('{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}')
    with App(str(data), ["none"]) as app:
        page = Page(app, tmp_path)
        for base in (f"python:{folder / 'own.py'}:predict", str(folder)):
            assert eventually(lambda: page("preflight", base=base).get("isRefused"))  # noqa: B023
        assert "cannot be trained" in page.reply("train", base=f"python:{folder / 'own.py'}:predict")["error"]
    assert not mark.exists() and kevui.open(data).runs() == []


def test_no_sandbox_guest_or_zero_gpu_trains_and_a_space_warns(data, tmp_path, monkeypatch, forked_workers):
    def errors(page, *names):
        return [page.reply(name, **ASKED).get("error", "") for name in names]

    training.probe_run(data)
    every = (*STARTING, "runs", "stop_run", "delete_run", "compare_runs")
    with App(str(data), ["none"], sandboxed=True) as app:
        visitor = Page(app, tmp_path, Viewer("visitor", "owner", sandbox="v" * 32))
        assert all("sandbox cannot train" in error for error in errors(visitor, *every))
        assert visitor("next_step") == {"step": None, "running": None, "secondsLeft": None}
    with App(str(data), ["none"]) as app:
        assert all(
            "person who runs" in error for error in errors(Page(app, tmp_path, Viewer("guest", "owner")), *every)
        )
        monkeypatch.setenv("SPACE_ID", "org/desk")
        assert "wipes every run" in Page(app, tmp_path)("runs", run="")["warning"]
        app.models[0].works_unasked = False
        assert all("ZeroGPU" in error for error in errors(Page(app, tmp_path), *STARTING))
    assert len(kevui.open(data).runs()) == 1


def test_a_difference_is_put_down_to_chance_only_if_its_interval_has_zero():
    def said(gap, *interval):
        paired = {"decisions": 200, "accuracy": gap, "intervals": {"accuracy": interval}}
        return verdict(("run:a", "run:b"), "test", paired, is_of_corrections=False)

    assert said(-0.05, -0.08, -0.02) == (
        "run:b is 5.0 points less accurate than run:a, on 200 decisions of test (95% interval -8.0 to -2.0)."
    )
    assert said(0.01, -0.02, 0.04).endswith("That could be chance.")
