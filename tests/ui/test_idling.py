"""Both measures lean on Gradio's insides, so a new release could leave them doing nothing."""

import inspect
from importlib.resources import files

import gradio as gr

from kevui.ui import idling


def test_the_queue_still_sleeps_by_the_settings_that_are_slowed():
    blocks = gr.Blocks()
    before = dict(vars(blocks._queue))
    idling.slow_the_queue(blocks)
    slowed = {name: value for name, value in vars(blocks._queue).items() if value is not before.get(name)}
    source = inspect.getsource(type(blocks._queue))
    assert len(slowed) == 2
    assert all(value > before[name] and f"sleep(self.{name})" in source for name, value in slowed.items())


def test_the_status_tracker_is_served_without_its_stopwatch():
    frontend = files("gradio") / "templates" / "frontend"
    served = {route.path: route.endpoint(None).body for route in idling.routes()}
    assert any(b"requestAnimationFrame" in (frontend / path[1:]).read_bytes() for path in served)
    assert not any(b"requestAnimationFrame" in script for script in served.values())
