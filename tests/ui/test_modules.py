"""The browser's modules import one another in one direction only, as Python's do under import-linter."""

import re
from graphlib import TopologicalSorter

from tests.support.rows import ROOT

LAYERS = ["base", "server", "work", "widgets"]
"""The folders of `core`. Each may import those before it, and the tabs may import them all."""

IMPORTS = {
    module: [(module.parent / path).resolve() for path in re.findall(r'^(?:import|\}).* "(.+)";$', text, re.MULTILINE)]
    for module in (ROOT / "assets" / "js").resolve().rglob("*.js")
    if (text := module.read_text(encoding="utf-8"))
}


def layer(module):
    return LAYERS.index(module.parent.name) if "core" in module.parts[-3:] else len(LAYERS)


def test_no_module_imports_itself_by_way_of_others():
    assert any(IMPORTS.values()) and set(TopologicalSorter(IMPORTS).static_order()) == set(IMPORTS)


def test_imports_point_down_the_layers():
    assert not [(module, other) for module in IMPORTS for other in IMPORTS[module] if layer(other) > layer(module)]
