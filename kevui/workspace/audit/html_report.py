"""The audit as one HTML file. It holds its styles, Plotly and its tables as CSV, and may contact nothing."""

import base64
import json
from collections.abc import Iterator
from datetime import date
from html import escape
from importlib.resources import files
from pathlib import Path

from kevui.analysis.figures import audit as figures
from kevui.analysis.figures import keys
from kevui.decision import Json
from kevui.storage import durable
from kevui.storage.folders import assets_folder
from kevui.workspace import sheets
from kevui.workspace.audit import headlines, tables
from kevui.workspace.audit.result import AuditResult

_ROWS, _KEYS = 100, 500
_QUESTIONS = 24
_WIDE = 480
"""A chart that needs more pixels gets a row to itself."""
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
_DRAW = """
for (const element of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = themed(JSON.parse(element.dataset.figure), element);
  Plotly.newPlot(element, data, layout, { displayModeBar: false, responsive: true });
}"""
_TERMS = (
    "Accuracy: the model's top key is one of gold's top keys. Brier: the sum of squared differences. KL: from gold to"
    " prediction, in nats. TV: half the sum of absolute differences. Score error: between a score's two means. ECE:"
    " the gap between confidence and accuracy, in ten bins. Temperature: above 1, the model is too sure. Intervals"
    " resample cases. Precision: of the decisions where a key is predicted, the share that are right. Recall: of those"
    " where it is gold, the share that are right. A suspect's score is the log odds that its gold is wrong."
)


def write(audit: AuditResult, path: Path) -> None:
    with durable.replacing(path.resolve()) as file:
        file.write("\n".join(_page(audit)).encode(errors="backslashreplace"))


def _page(audit: AuditResult) -> Iterator[str]:
    def asset(name: str) -> str:
        return (assets_folder() / name).read_text(encoding="utf-8")

    title = escape(f"Audit of {audit.scope}")
    yield f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield '<meta name="viewport" content="width=device-width">'
    yield f"<style>{asset('css/base.css')}{asset('css/audit.css')}</style>"
    yield f'<body class="report"><main class="kv audit"><header class="wide"><h1>{title}</h1>'
    models = escape(" and ".join(audit.names) or "No model")
    yield f'<p class="quiet">{models} · {date.today()} · made by kevui</p></header>'
    yield from (f'<p class="wide notice bad">{escape(failure)}</p>' for failure in headlines.failures(audit))
    yield '<div class="wide tiles">'
    for name, value, _, source in headlines.of(audit):
        yield f'<div class="panel"><b>{value}</b><span>{escape(name)}</span><small>{escape(source or "")}</small></div>'
    yield "</div>"
    yield from (f'<p class="wide notice">{escape(warning.replace("`", ""))}</p>' for warning in audit.notices)
    yield from _charts(figures.overall(audit.frames, audit.model))
    yield from map(_table, tables.of(audit, None))
    questions = audit.frames["balance"]["question"].unique().tolist()
    for question in questions[:_QUESTIONS]:
        charts = keys.of_question(audit.frames, question, audit.model)
        yield from _charts([(f"{question}: {title}", figure) for title, figure in charts])
    is_cut = len(questions) > _QUESTIONS
    more = f"Charts are drawn for the first {_QUESTIONS} of {len(questions):,} questions. " if is_cut else ""
    yield f'<p class="wide quiet small">{more}{escape(_TERMS)}</p></main>'
    yield f"<script>{(files('plotly') / 'package_data' / 'plotly.min.js').read_text(encoding='utf-8')}</script>"
    yield f'<script type="module">{asset("js/core/widgets/theme.js")}{_DRAW}</script></html>'


def _charts(titled: list[tuple[str, Json]]) -> Iterator[str]:
    for title, figure in titled:
        size = figure["layout"].get("meta")
        style = f"min-width: {size['width']}px; height: {size['height']}px" if size else ""
        kind = "wide panel" if size and size["width"] > _WIDE else "panel"
        yield f'<section class="{kind}"><h3>{escape(title)}</h3><div class="chart-box" tabindex="0">'
        yield f'<div class="chart" style="{style}" data-figure="{escape(json.dumps(figure))}"></div></div></section>'


def _table(sheet: sheets.Sheet) -> str:
    shown = [row.cells for row in sheet.rows[: _KEYS if sheet.name == "keys" else _ROWS]]
    kinds = ["text" if any(isinstance(value, str) for value in column) else "" for column in zip(*shown, strict=True)]

    def cell(value: Json, kind: str) -> str:
        return f'<td dir="auto" class="{kind}">{escape(sheets.shown(value))}</td>'

    head = "".join(f'<th class="{kind}">{escape(name)}</th>' for name, kind in zip(sheet.columns, kinds, strict=True))
    rows = "".join(f"<tr>{''.join(map(cell, cells, kinds))}</tr>" for cells in shown)
    data = base64.b64encode(sheet.csv().encode("utf-8-sig")).decode()
    count = f"the first {len(shown)} of {sheet.total:,} · " if sheet.total > len(shown) else ""
    link = f'<a download="{sheet.name}.csv" href="data:text/csv;base64,{data}">CSV</a>'
    link = f'<span class="quiet small">{count}{link}</span>'
    table = f'<div class="sheet" tabindex="0"><table><tr>{head}</tr>{rows}</table></div>'
    heading = f'<div class="row spread"><h3>{escape(sheet.title)}</h3>{link}</div>'
    return f'<section class="wide panel {sheet.name}-sheet">{heading}{table}</section>'
