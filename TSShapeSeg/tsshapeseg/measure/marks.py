"""What a segment remembers about its lesions, as text that fits in a Slicer segment tag."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid

STATE_TAG = "TSShapeSeg.Lesions"
STATE_VERSION = 1
LOCATIONS = ("periventricular", "juxtacortical", "infratentorial")


@dataclass(frozen=True)
class Mark:
    """`voxel` (k, j, i) lies in the lesion. `apart` keeps it separate from other such lesions that it touches."""

    id: int
    voxel: tuple[int, ...]
    location: str = ""
    apart: bool = False


def encode(marks: Sequence[Mark], next_id: int, grid: Grid) -> str:
    """Positions are in LPS millimetres, so that they outlast cropping and reorienting."""
    points = grid.to_lps(np.reshape([mark.voxel[::-1] for mark in marks], (-1, 3))).round(4).tolist()
    lesions = [[mark.id, *point, mark.location, int(mark.apart)] for mark, point in zip(marks, points, strict=True)]
    text = json.dumps({"version": STATE_VERSION, "next": next_id, "lesions": lesions}, separators=(",", ":"))
    return text.replace("|", "\\u007c")  # Slicer separates tags with this


def decode(text: str, grid: Grid) -> tuple[list[Mark], int]:
    """The marks, and the next free id."""
    if not text:
        return [], 1
    try:
        state = json.loads(text)
        if (version := state["version"]) == STATE_VERSION:
            marks = [
                Mark(int(id), tuple(map(round, grid.to_index(point)[::-1].tolist())), str(location), bool(apart))
                for id, *point, location, apart in state["lesions"]
            ]
            if len({mark.id for mark in marks}) < len(marks) or any(max(map(abs, m.voxel)) > 2**31 for m in marks):
                raise ValueError("an id is repeated or a position is far outside the scan")
            return marks, max([int(state["next"]), *(mark.id + 1 for mark in marks)])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"The segment's tag {STATE_TAG} (lesion ids and locations) is damaged: {error}.") from error
    raise InputError(f"The segment's lesion ids are in format {version}; this version reads {STATE_VERSION}. Update.")
