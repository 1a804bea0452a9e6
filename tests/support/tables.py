"""Tables for tests."""

import io
import json
import shutil

import kevui
from tests.support.rows import ROOT

PLAIN = [["text", "label"], ["The kettle leaks", "fault"], ["Where is my parcel", "delivery"]]
LATE = {"late": {"type": "noul", "instructions": "Is it late?"}}


def content(path, **table):
    return [(case.id, case.state, case.questions, case.gold) for case in kevui.open(path, **table).cases()]


def saved(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


def brought(name, folder):
    """A copy of one of the made-up files in `fixtures/tables`."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "tables", folder / "brought", dirs_exist_ok=True)
    return folder / "brought" / name


def labels(data, question="label"):
    return [case.gold[question].top if question in case.gold else None for case in data.cases()]


def options(data, question="label"):
    (keys,) = {case.questions[question].keys for case in data.cases()}
    return list(keys)


def codes(data):
    return [(finding.code, finding.line) for finding in data.check()]


def with_classes(columns, **classes):
    """Parquet as `datasets` writes it, with the names of its `ClassLabel` columns in the schema's metadata."""
    import pyarrow.parquet

    features = {name: {"names": names, "_type": "ClassLabel"} for name, names in classes.items()}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if classes else None
    pyarrow.parquet.write_table(pyarrow.table(columns).replace_schema_metadata(metadata), file := io.BytesIO())
    return file.getvalue()


def book(path, style=lambda workbook: None, **sheets):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    style(workbook)
    path.parent.mkdir(exist_ok=True)
    workbook.save(path)
    return path
