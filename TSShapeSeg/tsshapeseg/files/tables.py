"""Writing CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tsshapeseg.files.atomic import PathName, write_bytes

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return stream.getvalue()


def write_csv(path: PathName, text: str, *, overwrite: bool = True) -> None:
    """Excel needs a byte-order mark to read non-Latin names; plain ASCII goes without."""
    write_bytes(path, text.encode("ascii" if text.isascii() else "utf-8-sig"), overwrite=overwrite)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{round(value, 9) + 0.0:.9g}"
    if isinstance(value, str):
        return "'" * value.lstrip(" ").startswith(FORMULA_STARTS) + value.replace("\r", " ")
    return value
