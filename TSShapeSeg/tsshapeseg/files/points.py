"""Points files: CSV, and Slicer's .mrk.json and .fcsv."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.files.atomic import PathName
from tsshapeseg.files.limits import MAX_POINTS, read_text
from tsshapeseg.files.reading import naming
from tsshapeseg.files.tables import Row, read_rows
from tsshapeseg.geometry import Plane, Volume

SPACES = ("ijk", "ras", "lps")
OPTIONAL = ("t", "frame", "segment", "plane", "label", "id", "corrects", "location", "defined")
DEFAULT_SEGMENT = "Lesions"


@dataclass(frozen=True)
class Click:
    """A point (i, j, k, t) in a lesion, and the boundary points that correct its outline along index axis `axis`.

    `source` says where it stands in its file.
    """

    point: tuple[float, ...]
    axis: int = 2
    segment: str = DEFAULT_SEGMENT
    through: tuple[tuple[float, ...], ...] = ()
    location: str = ""
    source: str = ""


def read_points(path: PathName, volume: Volume, plane: str = "axial") -> list[Click]:
    """`plane` is for points that name none. Refuses a point outside the scan."""
    with naming(path):
        text, suffix = read_text(Path(path)), Path(path).suffix.lower()
        if suffix == ".json":
            rows, unit = _markups_rows(text), "Point"
        else:
            table = _fcsv_as_csv(text) if suffix == ".fcsv" else text
            rows, unit = read_rows(table, [list(space) for space in SPACES], OPTIONAL, MAX_POINTS), "Line"
        rows = [row for row in rows if row["defined"].lower() not in ("0", "false")]
        if not rows:
            raise InputError("It holds no points.")
        return _clicks(rows, unit, volume, plane)


def _clicks(rows: list[Row], unit: str, volume: Volume, plane: str) -> list[Click]:
    clicks: dict[int, Click] = {}
    named: dict[str, list[int]] = {}
    for row in (row for row in rows if not row["corrects"]):
        point = _point(row, volume, None)
        with naming(source := f"{unit} {row.line}"):
            axis = volume.grid.axis_of(row["plane"].lower() or plane)
            Plane.through(point if volume.frames > 1 or point[3] else point[:3], axis, volume)
        clicks[row.line] = Click(point, axis, row["segment"] or DEFAULT_SEGMENT, (), row["location"], source)
        named.setdefault(row["id"] or row["label"], []).append(row.line)
    for row in (row for row in rows if row["corrects"]):
        if len(lines := named.get(row["corrects"], [])) != 1:
            raise InputError(f"{unit} {row.line} corrects {row['corrects']!r}, but {len(lines)} points have that id.")
        click = clicks[lines[0]]
        point = _point(row, volume, click.point[3])
        with naming(f"{unit} {row.line}"):
            if Plane.through(point, click.axis, volume) != Plane.through(click.point, click.axis, volume):
                raise InputError(f"A correction must lie on the slice of the point that it corrects ({click.source}).")
        clicks[lines[0]] = replace(click, through=(*click.through, point))
    return list(clicks.values())


def _point(row: Row, volume: Volume, frame: float | None) -> tuple[float, ...]:
    """In the first space that the row fills in; further ones must agree with it."""
    found = []
    for space in [space for space in SPACES if all(row[axis] for axis in space)] or [_named_space(row)]:
        numbers = np.array([row.number(axis) for axis in space])
        lps = numbers * (-1, -1, 1) if space == "ras" else numbers
        found.append(numbers if space == "ijk" else volume.grid.to_index(lps))
    if np.ptp(found, axis=0).max() > 1:
        raise InputError(f"Line {row.line} gives its point in two spaces, and they disagree on this scan.")
    if column := next((name for name in ("t", "frame") if row[name]), None):
        frame = row.number(column)
    elif frame is None and volume.frames > 1:
        raise InputError(f"The scan has {volume.frames} frames, so each point needs one: use a CSV with a column t.")
    return (*found[0].tolist(), frame or 0.0)


def _named_space(row: Row) -> str:
    return max(SPACES, key=lambda space: sum(axis in row.cells for axis in space))


def _fcsv_as_csv(text: str) -> str:
    """Its header is a comment that calls the coordinates x, y and z, and another comment names their space."""
    system = re.search(r"^#[ \t]*CoordinateSystem[ \t]*=[ \t]*(\w+)", text, re.MULTILINE)
    space = {"0": "ras", "RAS": "ras", "1": "lps", "LPS": "lps"}.get(system[1].upper() if system else "RAS")
    if space is None:
        raise InputError("Its CoordinateSystem must be RAS or LPS.")
    # Slicer 5 writes a point's status and one more number after the columns that it names.
    header = f"node,{','.join(space)},ow,ox,oy,oz,vis,sel,lock,label,desc,parent,defined,auto"
    return re.sub(r"^#[ \t]*columns[ \t]*=[ \t]*id,x,y,z\b.*", header, text, flags=re.MULTILINE)


def _markups_rows(text: str) -> list[Row]:
    rows: list[Row] = []
    try:
        for markup in json.loads(text)["markups"]:
            if markup.get("type", "Fiducial") != "Fiducial":
                raise InputError(f"It holds a {markup['type']}. Use a point list.")
            space, units = markup.get("coordinateSystem", "LPS").lower(), markup.get("coordinateUnits", "mm")
            scale = {"mm": 1, "um": 0.001}[units if isinstance(units, str) else units[0]]
            for point in markup.get("controlPoints", []):
                if point.get("positionStatus", "defined") == "defined":
                    if len(rows) == MAX_POINTS:
                        raise InputError(f"It has more than {MAX_POINTS:,} points, which is the limit.")
                    position = [repr(round(float(x) * scale, 9)) for x in point["position"]]
                    cells = zip({"lps": "lps", "ras": "ras"}[space], position, strict=True)
                    rows.append(Row(len(rows) + 1, dict(cells)))
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"It is not a Slicer point list ({type(error).__name__}: {error}).") from error
    return rows
