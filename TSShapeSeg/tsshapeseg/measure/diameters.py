"""The longest diameter in a plane and its longest perpendicular (RECIST 1.1: Eisenhauer et al., 2009).

Both are measured on the outline, half a pixel outside the pixels' centres, and within one connected section: a
diameter never spans the gap between two islands that only join on another slice.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import dist, hypot

import numpy as np
from scipy import ndimage

from tsshapeseg.geometry import Grid, Plane, Region
from tsshapeseg.geometry.polygon import region_loops

Point = tuple[float, ...]

_ANGLES = np.radians(np.arange(0, 180, 2))  # the widest of these is within 0.02% of the longest diameter
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_IN_SLICE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))


@dataclass(frozen=True)
class Diameter:
    """`ends` are two points in LPS millimetres."""

    length_mm: float
    ends: tuple[Point, Point]


@dataclass(frozen=True, eq=False)
class WidestSection:
    """`loop_mm` is its outline, (n, 2), in the plane."""

    plane: Plane
    longest: Diameter
    perpendicular: Diameter
    loop_mm: np.ndarray


@dataclass(frozen=True, eq=False)
class Slicing:
    """A grid's slices along index axis `axis`. `xy @ steps` is in millimetres within one, even if it is sheared."""

    grid: Grid
    axis: int
    steps: np.ndarray
    pixel_mm2: float
    to_lps: np.ndarray  # 2 x 3, for directions in those millimetres
    reach: np.ndarray  # how far a step in x and in y goes along each of the directions
    rim: np.ndarray  # one pixel's width along each


@lru_cache(maxsize=8)
def slicing(grid: Grid, plane: str) -> Slicing:
    axis = grid.axis_of(plane)
    in_lps = grid.ijk_to_lps[:3, Plane(axis, 0).in_plane].T
    steps = np.linalg.cholesky(in_lps @ in_lps.T)
    reach = steps @ _DIRECTIONS
    area, to_lps = float(np.linalg.det(steps)), np.linalg.solve(steps, in_lps)
    return Slicing(grid, axis, steps, area, to_lps, reach, np.abs(reach).max(axis=0))


def widest_section(region: Region, slices: Slicing) -> WidestSection:
    index, section = _find_widest(region, slices)
    loop = region_loops(section)[0] @ slices.steps
    projected = _DIRECTIONS.T @ loop.T
    extremes = zip(projected.argmin(axis=1).tolist(), projected.argmax(axis=1).tolist(), strict=True)
    spans = loop[sorted({(a, b) if a < b else (b, a) for a, b in extremes}), :]
    lengths = np.hypot(*(spans[:, 1] - spans[:, 0]).T)
    # Ties are common on a lattice; settling them by size keeps the result the same however the scan is stored.
    pairs = [(span, _longest_chord_across(loop, span)) for span in spans[lengths > lengths.max() - 1e-6]]
    lines = np.array(max(pairs, key=lambda pair: dist(*pair[1].tolist())))
    corner = slices.grid.ijk_to_lps[:3, 3] + index * slices.grid.ijk_to_lps[:3, slices.axis]
    longest, across = (
        Diameter(dist(*line), (tuple(start), tuple(end)))
        for line, (start, end) in zip(lines.tolist(), (lines @ slices.to_lps + corner).round(6).tolist(), strict=True)
    )
    return WidestSection(Plane(slices.axis, index), longest, across, loop)


def _find_widest(region: Region, slices: Slicing) -> tuple[int, Region]:
    order = (2 - slices.axis, *(other for other in range(3) if other != 2 - slices.axis))
    labels, count = ndimage.label(region.mask.transpose(order), _IN_SLICE)
    boxes = ndimage.find_objects(labels, count)
    (wide, _), (lean, tall) = np.abs(slices.steps).tolist()
    sizes = ((columns.stop - columns.start, rows.stop - rows.start) for _, rows, columns in boxes)
    bounds = [hypot(x * wide + y * lean, y * tall) for x, y in sizes]
    best, chosen = (0.0, 0), 0
    for at in sorted(range(count), key=lambda at: -bounds[at]):
        if bounds[at] < best[0]:
            break
        mask = labels[boxes[at]][0] == at + 1
        row_ends = np.empty((2, len(mask), 2))
        row_ends[:, :, 0] = mask.argmax(axis=1), mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)
        row_ends[:, :, 1] = np.arange(len(mask))
        along = row_ends.reshape(-1, 2) @ slices.reach
        size = round(float((along.max(axis=0) - along.min(axis=0) + slices.rim).max()), 6), int(np.count_nonzero(mask))
        if size > best:
            best, chosen = size, at
    index, top, left = (region.origin[axis] + side.start for axis, side in zip(order, boxes[chosen], strict=True))
    return index, Region(labels[boxes[chosen]][0] == chosen + 1, (top, left))


def _longest_chord_across(loop: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The ends of the longest chord that is perpendicular to `span` and stays inside the loop."""
    x, y = ((span[1] - span[0]) / dist(*span.tolist())).tolist()
    frame = np.array([(x, y), (-y, x)])
    u, v = frame @ np.concatenate([loop, loop[:1]]).T
    # A chord's length is linear between vertices, so the longest lies just beside one.
    levels = np.concatenate([u - 1e-7, u + 1e-7])
    beyond = u > levels[:, None]
    level, edge = np.divmod(np.flatnonzero(beyond[:, 1:] != beyond[:, :-1]), len(loop))
    at, after = levels[level], edge + 1
    crossing = v[edge] + (at - u[edge]) * (v[after] - v[edge]) / (u[after] - u[edge])
    crossing = crossing[np.lexsort((crossing, level))]
    best = 2 * (crossing[1::2] - crossing[::2]).argmax()
    return np.array([(at[best], crossing[best]), (at[best], crossing[best + 1])]) @ frame
