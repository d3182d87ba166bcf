"""The cohort table: one row a case."""

from collections.abc import Sequence
from typing import Any

from tsshapeseg.files.tables import csv_bytes, csv_text
from tsshapeseg.measure.table import STATED
from tsshapeseg.study.case import Findings

MOST_SEGMENTS = 20  # a mask with more has a label for each lesion
_FIRST = ("case", "status", "count", "load_ml")
_LAST = ("preset", *STATED, "change_percent", "tsshapeseg_version", "warnings", "error")


def cohort_row(findings: Findings) -> dict[str, Any]:
    table = findings.table
    row: dict[str, Any] = {"case": findings.case.name, "status": "ok", "count": table.count, "load_ml": table.load_ml}
    if len(findings.tables) > 1:
        row["frame"] = findings.frame
    if len(table.by_segment) <= MOST_SEGMENTS:
        row |= {f"segment_ml: {name}": total.load_ml for name, total in table.by_segment.items()}
    row |= {f"location_ml: {name}": total.load_ml for name, total in table.by_location.items() if name}
    if findings.agreement:
        row |= findings.agreement.summary()
    if findings.comparison:
        row |= findings.comparison.summary() | {"change_percent": findings.comparison.change_percent}
    return row | table.stated | {"preset": findings.preset.name, "warnings": " ".join(findings.warnings)}


def cohort_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    middle = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _FIRST + _LAST]
    if len(by_segment := [name for name in middle if name.startswith("segment_ml: ")]) == 1:
        middle.remove(by_segment[0])  # it would repeat the load
    return csv_bytes(csv_text([*_FIRST, *middle, *_LAST], rows))
