"""Downloads, by the real client from a stand-in Hub."""

from types import SimpleNamespace

from huggingface_hub import file_download
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from kevui import models
from kevui.storage.hub.downloading import PINNED, open_repo
from tests.support.hub import Fault
from tests.support.processes import run_forked


def test_the_default_comes_at_its_pinned_revision_with_only_the_files_that_it_needs(hub, small_laya, train):
    hub.add(models.DEFAULT, {"rl_agent_config.json": b"main has moved on"})
    hub.add(models.DEFAULT, small_laya, revisions=[PINNED[models.DEFAULT]])
    hub.repos[models.DEFAULT][1].files["onnx/model.onnx"] = b"large"
    online = run_forked("predict", train, env=hub.env)
    assert (online.code, len(online.lines)) == (0, 9)
    assert "stand-in" not in online.err and "MB" in online.err
    assert not any("onnx" in request for request in hub.requests)
    hub.stop()
    assert run_forked("predict", train, "--no-cache", env=hub.env).lines == online.lines


def test_the_default_falls_back_and_says_why_but_a_named_model_does_not(hub, small_causal, train):
    hub.add(models.STAND_IN, small_causal)
    fallen = run_forked("predict", train, env=hub.env)
    assert (fallen.code, len(fallen.lines)) == (0, 9)
    assert "general-purpose stand-in" in fallen.err and "HTTP 403" in fallen.err
    named = run_forked("predict", train, "--model", models.DEFAULT, env=hub.env)
    assert (named.code, named.out) == (2, "")
    assert "token" not in (fallen.err + named.err).lower()


def test_a_layouts_own_tokenizer_that_cannot_be_had_points_to_the_option(hub, train):
    refused = run_forked("check", train, "--layout", "kev", env=hub.env)
    assert refused.code == 2 and "(HTTP 403). Name your trainer's tokenizer with --tokenizer." in refused.err
    hub.stop()
    offline = run_forked("check", train, "--layout", "kev", env=hub.env)
    assert offline.code == 2 and "Check the connection" in offline.err and "--tokenizer" in offline.err


def test_a_xet_download_shows_as_one_bar_that_only_grows_and_ends_with_the_last_file(hub, monkeypatch):
    """The stand-in has no Xet service, so the client's own reporter is given the counts of one."""
    counts = {100: [(0, 30), (10, 60), (100, 60), (100, 70)], 50: [(0, 20), (10, 55), (50, 55)]}

    def download(url, file, *, expected_size, tqdm_class, **_):
        with XetDownloadProgressReporter(reconstruction_desc="", log_level=20, tqdm_class=tqdm_class) as reporter:
            for written, received in counts[expected_size]:
                rates = {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1}
                done = {"total_bytes_completed": written, "total_transfer_bytes_completed": received}
                reporter.update_progress(SimpleNamespace(total_bytes=expected_size, **done, **rates))
        file.write(bytes(expected_size))

    hub.serve_this_process(monkeypatch).add("org/model", {"a": bytes(100), "b": bytes(50)})
    monkeypatch.setattr(file_download, "http_get", download)
    shown = []
    open_repo("org/model").fetch(["a", "b"], lambda done, total: shown.append(done))
    assert shown == sorted(shown) and shown.index(150) == len(shown) - 1 and {30, 60, 120} <= set(shown)


def test_a_head_that_does_not_arrive_is_not_called_damaged(hub, train):
    hub.add("org/kev", {"head.pt": b"never arrives"})
    hub.fault = Fault("head.pt", 403)
    refused = run_forked("predict", train, "--model", "org/kev", env=hub.env)
    assert refused.code == 2 and "Cannot download" in refused.err
