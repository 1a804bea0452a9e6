"""The page. Each part is a static template from `assets/html/`, brought to life by a module in `assets/js/`."""

import json

import gradio as gr

from kevui.storage.folders import assets_folder
from kevui.ui import endpoints
from kevui.ui.auth.guard import VIEWER

TABS = ("review", "tokens", "train", "audit", "playground", "team")
"""The user's way in order, and then the side tools."""


def build(site: endpoints.Site, title: str, *, has_hub_sign_in: bool = False) -> gr.Blocks:
    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as page:
        _part("frame", title)
        _part("setup")
        with gr.Tabs(elem_id="tabs"):
            for name in TABS:
                with gr.Tab(name.title(), id=name):
                    _part(name)
        if not site.app.models[0].works_unasked:
            _gpu_button(site)
        if has_hub_sign_in:  # Gradio adds its OAuth routes only to a page that has this button.
            gr.LoginButton(visible=False)
    return page  # type: ignore[no-any-return]


def head() -> str:
    """Naming the modules here spares the browser finding them one import at a time. Most people never open Train."""
    assets = assets_folder()
    styles = (f'<link rel="stylesheet" href="kevui/css/{file.name}">' for file in sorted(assets.glob("css/*.css")))
    modules = (file for file in sorted(assets.glob("js/**/*.js")) if file.parent.name != "train")
    scripts = (file.relative_to(assets).as_posix() for file in modules)
    return "".join([*styles, *(f'<link rel="modulepreload" href="kevui/{script}">' for script in scripts)])


def _gpu_button(site: endpoints.Site) -> None:
    """`gpu.js` presses it. The event only does work that the same viewer's polls have asked for."""

    def work(page: str, http: gr.Request) -> None:
        assert http.request is not None
        site.app.models[0].work_for(http.request.scope[VIEWER].page(page))

    gr.Button(elem_id="kevui-gpu").click(
        work,
        gr.Textbox(visible=False),
        js="() => kevuiPage",
        trigger_mode="always_last",
        api_name="gpu",
        concurrency_limit=8,
        show_progress="hidden",
    )


def _part(name: str, *arguments: str) -> gr.HTML:
    """No user text may enter the template: both of Gradio's template syntaxes would run it."""
    module = f"new URL('kevui/js/{name}/index.js', location.href).href"
    return gr.HTML(
        html_template=(assets_folder() / "html" / f"{name}.html").read_text(encoding="utf-8"),
        js_on_load=f"import({module}).then((part) => part.mount(element, ...{json.dumps(arguments)}));",
        apply_default_css=False,
        elem_id=f"kevui-{name}",
    )
