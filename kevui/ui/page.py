"""The page. Each part is a static template from `assets/html/`, brought to life by a module in `assets/js/`."""

import json
from collections.abc import Callable

import gradio as gr
from gradio.events import api

from kevui.storage.folders import assets_folder
from kevui.ui.endpoints import ENDPOINTS

TABS = {"review": "Review", "tokens": "Tokens", "audit": "Audit", "playground": "Playground"}


def build(answer: Callable[[str, str], str], title: str) -> gr.Blocks:
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as page:
        _part("frame", title)
        with gr.Tabs(elem_id="tabs"):
            for name, label in TABS.items():
                with gr.Tab(label, id=name):
                    _part(name)
        for name in ENDPOINTS:
            api(_handler(answer, name), api_name=name, queue=False, api_visibility="undocumented")
    return page  # type: ignore[no-any-return]


def head() -> str:
    """Naming every module here spares the browser finding them one import at a time."""
    assets = assets_folder()
    styles = (f'<link rel="stylesheet" href="kevui/css/{file.name}">' for file in sorted(assets.glob("css/*.css")))
    scripts = (file.relative_to(assets).as_posix() for file in sorted(assets.glob("js/**/*.js")))
    return "".join([*styles, *(f'<link rel="modulepreload" href="kevui/{script}">' for script in scripts)])


def _handler(answer: Callable[[str, str], str], name: str) -> Callable[[str], str]:
    def handle(request: str) -> str:
        return answer(name, request)

    return handle


def _part(name: str, *arguments: str) -> gr.HTML:
    """No user text may enter the template: both of Gradio's template syntaxes would run it."""
    module = f"new URL('kevui/js/{name}/index.js', location.href).href"
    return gr.HTML(
        html_template=(assets_folder() / "html" / f"{name}.html").read_text(encoding="utf-8"),
        js_on_load=f"import({module}).then((part) => part.mount(element, ...{json.dumps(arguments)}));",
        apply_default_css=False,
        elem_id=f"kevui-{name}",
    )
