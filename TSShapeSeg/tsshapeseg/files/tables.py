"""CSV, as spreadsheets and people save it and as spreadsheets read it."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import PathName, write_bytes

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_TITLE_LINES = 100


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return stream.getvalue()


def csv_bytes(text: str) -> bytes:
    """Excel needs a byte-order mark to read non-Latin names; plain ASCII goes without."""
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def write_csv(path: PathName, text: str, *, overwrite: bool = True) -> None:
    write_bytes(path, csv_bytes(text), overwrite=overwrite)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{round(value, 12) + 0.0:.7g}" if abs(value) < 1e6 else f"{value:.0f}"
    if isinstance(value, str):
        return "'" * value.lstrip(" ").startswith(FORMULA_STARTS) + value.replace("\r", " ")
    return value


@dataclass(frozen=True)
class Row:
    """Cells by column name, without surrounding spaces. `line` counts from 1."""

    line: int
    cells: dict[str, str]
    delimiter: str = ","

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        text = self[column].replace("\N{MINUS SIGN}", "-")
        if self.delimiter == "," and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
            raise InputError(f"Line {self.line}: is the comma in {text} a decimal point? Write the number without it.")
        if not re.fullmatch(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
            raise InputError(f"Line {self.line}: {column} must be a number, not {self[column][:40]!r}.")
        return float(text.replace(",", "."))


def read_rows(text: str, required: Sequence[Sequence[str]], optional: Sequence[str], limit: int) -> list[Row]:
    """The rows below the first line that names all the columns of one of the `required` sets.

    Titles above that line, empty rows, comments, and other columns are passed over.
    """
    lines = text.split("\n")
    for at, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in ",;\t":
            header = [_column_name(cell) for cell in line.split(delimiter)]
            if any(set(names) <= set(header) for names in required):
                known = [*(name for names in required for name in names), *optional]
                return _rows(lines, at, delimiter, known, limit)
    expected = " or ".join(",".join(names) for names in required)
    raise InputError(f"No header line names the columns {expected}.")


def _column_name(cell: str) -> str:
    words = re.sub(r"[\s_-]+", "_", cell.strip().strip('"').strip().lstrip("#").strip().lower())
    return re.sub(r"_?[(\[](mm|voxels?)[)\]]$|_(mm|path|file)$", "", words)


def _rows(lines: list[str], header_at: int, delimiter: str, known: list[str], limit: int) -> list[Row]:
    body = (line + "\n" for line in lines[header_at:])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    try:
        header = [_column_name(cell) for cell in next(reader)]
        for name in header:
            if name in known and header.count(name) > 1:
                raise InputError(f"The column {name} appears twice.")
            if name not in known and (meant := get_close_matches(name, set(known) - set(header), 1, 0.8)):
                raise InputError(f"There is no column {name}. Is it {meant[0]}? Rename it.")
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], header_at + reader.line_num
            comment = any(cells) and cells[0].startswith("#") and (cells[0].startswith("# ") or not any(cells[1:]))
            if not any(cells) or comment or [_column_name(cell) for cell in cells] == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(f"Line {line} has more cells than the header. Put quotes round text with commas.")
            if any("\n" in cell for name, cell in zip(header, cells, strict=False) if name in known):
                raise InputError(f"Line {line}: a cell runs over several lines. Is a quote left open?")
            if len(rows) == limit:
                raise InputError(f"It has more than {limit:,} rows, which is the limit.")
            rows.append(Row(line, dict(zip(header, cells, strict=False)), delimiter))
    except csv.Error as error:
        raise InputError(f"Line {header_at + reader.line_num} is not CSV: {error}.") from error
    return rows
