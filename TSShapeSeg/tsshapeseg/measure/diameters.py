"""The longest diameter in a plane and its longest perpendicular (RECIST 1.1: Eisenhauer et al., 2009).

Both are measured on the outline, half a pixel outside the pixels' centres, and within one connected section: a
diameter never spans the gap between two islands that only join on another slice.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tsshapeseg.geometry import Grid, Plane, Region
from tsshapeseg.geometry.polygon import region_loops

Point = tuple[float, ...]

_ANGLES = np.radians(np.arange(0, 180, 2))  # the widest of these is within 0.02% of the longest diameter
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])
_IN_SLICE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))
_SIDES = np.array([(-0.5, 0), (0.5, 0), (0, -0.5), (0, 0.5)])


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


def pixel_steps(grid: Grid, axis: int) -> np.ndarray:
    """2 x 2: `xy @ steps` is in millimetres within the slice, even if the grid is sheared."""
    steps = grid.ijk_to_lps[:3, Plane(axis, 0).in_plane]
    return np.linalg.cholesky(steps.T @ steps)


def widest_section(region: Region, grid: Grid, axis: int) -> WidestSection:
    steps = pixel_steps(grid, axis)
    index, section = _find_widest(region, axis, steps)
    plane, loop = Plane(axis, index), region_loops(section)[0] @ steps
    projected = loop @ _DIRECTIONS
    extremes = np.unique(np.sort([projected.argmin(axis=0), projected.argmax(axis=0)], axis=0), axis=1)
    spans = loop[extremes.T]
    lengths = np.linalg.norm(spans[:, 1] - spans[:, 0], axis=1)
    # Ties are common on a lattice; settling them by size keeps the result the same however the scan is stored.
    pairs = [(span, _longest_chord_across(loop, span)) for span in spans[lengths > lengths.max() - 1e-6]]
    longest, across = max(pairs, key=lambda pair: float(np.linalg.norm(pair[1][1] - pair[1][0])))

    def diameter(ends_mm: np.ndarray) -> Diameter:
        start, end = grid.to_lps(plane.to_points(ends_mm @ np.linalg.inv(steps)))
        return Diameter(
            float(np.linalg.norm(end - start)), (tuple(start.round(6).tolist()), tuple(end.round(6).tolist()))
        )

    return WidestSection(plane, diameter(longest), diameter(across), loop)


def _find_widest(region: Region, axis: int, steps: np.ndarray) -> tuple[int, Region]:
    labels, _ = ndimage.label(np.moveaxis(region.mask, 2 - axis, 0), _IN_SLICE)
    boxes = ndimage.find_objects(labels)
    sizes = np.array([(box[2].stop - box[2].start, box[1].stop - box[1].start) for box in boxes])
    bounds = np.linalg.norm(sizes @ np.abs(steps), axis=1)
    reach = steps @ _DIRECTIONS
    rim = np.ptp(_SIDES @ reach, axis=0)
    best, chosen = (0.0, 0), 0
    for at in np.argsort(-bounds, kind="stable").tolist():
        if bounds[at] < best[0]:
            break
        mask = labels[boxes[at]][0] == at + 1
        columns = np.concatenate([mask.argmax(axis=1), mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1)])
        row_ends = np.column_stack([columns, np.arange(len(columns)) % len(mask)])
        size = round(float((np.ptp(row_ends @ reach, axis=0) + rim).max()), 6), int(np.count_nonzero(mask))
        if size > best:
            best, chosen = size, at
    depth, rows, columns = boxes[chosen]
    top, left = np.delete(region.origin, 2 - axis).tolist()
    section = Region(labels[boxes[chosen]][0] == chosen + 1, (top + rows.start, left + columns.start))
    return region.origin[2 - axis] + depth.start, section


def _longest_chord_across(loop: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The ends of the longest chord that is perpendicular to `span` and stays inside the loop."""
    along = (span[1] - span[0]) / np.linalg.norm(span[1] - span[0])
    frame = np.array([along, (-along[1], along[0])])
    u, v = frame @ np.vstack([loop, loop[:1]]).T
    # A chord's length is linear between vertices, so the longest lies just beside one.
    levels = np.concatenate([u - 1e-7, u + 1e-7])
    level, edge = np.nonzero(np.diff(u > levels[:, None], axis=1))
    crossing = v[edge] + (levels[level] - u[edge]) * np.diff(v)[edge] / np.diff(u)[edge]
    chords = np.column_stack([levels[level], crossing])[np.lexsort((crossing, level))].reshape(-1, 2, 2)
    return chords[np.argmax(chords[:, 1, 1] - chords[:, 0, 1])] @ frame
