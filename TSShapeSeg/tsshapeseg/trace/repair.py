"""Replaces a stretch of an existing boundary with a traced one (Shepherd 2009, 9.2)."""

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.terrain import aspect
from tsshapeseg.geometry import Contour, Region, Slice
from tsshapeseg.geometry.polygon import arc_lengths, nearest_edge
from tsshapeseg.settings import Settings
from tsshapeseg.trace import survey
from tsshapeseg.trace.obstacles import Obstacles
from tsshapeseg.trace.path import best_path

NEAR_PIXELS = 6.0


def repair(
    view: Slice, evidence: Evidence, settings: Settings, contour: Contour, first_xy: ArrayLike, second_xy: ArrayLike
) -> Contour:
    """Retraces the shorter way between two points at the boundary, or at one of the holes. The rest is untouched."""
    scale = aspect(view)
    loops = [contour.loop, *contour.hole_loops]
    ends = np.array([first_xy, second_xy], float) * scale
    gaps = [max(nearest_edge(loop * scale, end)[1] for end in ends) for loop in loops]
    chosen = int(np.argmin(gaps))
    if gaps[chosen] > NEAR_PIXELS:
        raise InputError(f"A repair needs two points within {NEAR_PIXELS:g} pixels of the same boundary.")
    if np.linalg.norm(ends[0] - ends[1]) < 1:
        raise InputError("The two points of a repair are the same. Click either side of the faulty stretch.")
    loop = loops[chosen] * scale
    kept = max(_arc(loop, *ends), _arc(loop, *ends[::-1]), key=lambda arc: arc_lengths(arc)[-1])
    terrain = survey.between(view, evidence, settings.generosity, kept, kept[0])
    stretch = best_path(terrain, Obstacles(view, kept, Region.empty(2)), kept[0])
    loops[chosen] = np.vstack([kept, stretch[1:-1]]) / scale
    repaired = Contour.of_loop(view, loops[0], tuple(loops[1:]))
    if not repaired.section:
        raise InputError("That repair would leave nothing of the section. Choose two points closer together.")
    return repaired


def _arc(loop: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From one point to another, forwards round a loop."""
    first, last = (nearest_edge(loop, point)[0] for point in (start, end))
    loop = np.roll(loop, -first - 1, axis=0)
    backwards = first == last and (end - start) @ (loop[0] - loop[-1]) < 0
    return np.vstack([start, loop[: len(loop) if backwards else (last - first) % len(loop)], end])
