"""The page. Each part is a static template from `assets/html/`, brought to life by a module in `assets/js/`."""

import json

import gradio as gr
from gradio.events import api

from kevui.storage.folders import assets_folder
from kevui.ui.endpoints import NAMES, Endpoints

TABS = {"review": "Review", "tokens": "Tokens"}


def build(endpoints: Endpoints, title: str) -> gr.Blocks:
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as page:
        _part("frame", title)
        with gr.Tabs(elem_id="tabs"):
            for name, label in TABS.items():
                with gr.Tab(label, id=name):
                    _part(name)
        for name in NAMES:
            api(endpoints.handler(name), api_name=name, queue=False, api_visibility="undocumented")
    return page  # type: ignore[no-any-return]


def head() -> str:
    """Naming every module here spares the browser finding them one import at a time."""
    assets = assets_folder()
    styles = (f'<link rel="stylesheet" href="kevui/css/{file.name}">' for file in sorted(assets.glob("css/*.css")))
    scripts = (file.relative_to(assets).as_posix() for file in sorted(assets.glob("js/**/*.js")))
    return "".join([*styles, *(f'<link rel="modulepreload" href="kevui/{script}">' for script in scripts)])


def _part(name: str, *arguments: str) -> gr.HTML:
    """No user text may enter the template: both of Gradio's template syntaxes would run it."""
    module = f"new URL('kevui/js/{name}/index.js', location.href).href"
    return gr.HTML(
        html_template=(assets_folder() / "html" / f"{name}.html").read_text(encoding="utf-8"),
        js_on_load=f"import({module}).then((part) => part.mount(element, ...{json.dumps(arguments)}));",
        apply_default_css=False,
        elem_id=f"kevui-{name}",
    )
