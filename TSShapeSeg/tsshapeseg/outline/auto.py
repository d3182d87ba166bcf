"""The default engine: the level line of the evidence itself, so an outline may have any shape, and holes."""

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.prompts import EIGHT_NEIGHBOURS
from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.geometry import Contour, Region, Slice
from tsshapeseg.geometry.polygon import level_loops, nearest_edge, signed_area
from tsshapeseg.geometry.region import corner_of, pieces
from tsshapeseg.outline.doubt import confirmed, region_doubt
from tsshapeseg.outline.pins import pulled

SMALLEST_HOLE_PIXELS = 6
CLICK_PIXELS = 1.5  # how far round it a click vouches for
NEAR_PIXELS = 2


def outline(view: Slice, field: Field, centre: np.ndarray, through: np.ndarray, generosity: float) -> Contour:
    """The piece of the evidence at `centre`, made to pass through each correction."""
    assert field.inside is not None
    box = field.window.box(view.shape)
    allowed = view.allowed_in(box) & np.isfinite(view.pixels()[box])
    if not allowed.any():
        raise InputError("There is nothing that may be drawn on here. Check the masking settings.")
    inside = np.where(allowed, field.window.to_pixels(field.inside, box) + generosity, -np.inf)
    rows, columns = np.ogrid[box]
    squared = (columns - centre[0]) ** 2 + (rows - centre[1]) ** 2
    squared = np.where(allowed, squared, np.inf)
    # A click says that there is a lesion: where the evidence doubts it, it is raised until the click is inside.
    shortfall = max(0.5 - inside.flat[squared.argmin()], 0)
    reach = max(0.15 * np.ptp(field.window.xs), CLICK_PIXELS)
    inside = np.maximum(inside + shortfall * np.exp((squared.min() - squared) / (2 * reach**2)), -20)
    labels, _ = ndimage.label(inside > 0, EIGHT_NEIGHBOURS)
    chosen = labels == labels.flat[squared.argmin()]
    loops = level_loops(np.where(chosen, inside, -np.abs(inside)), corner_of(box))
    outer, holes = _through(loops, through, view.spacing)
    terrain = Terrain(field, view, generosity)
    square = outer * terrain.aspect
    doubt = confirmed(region_doubt(terrain, square), square, through * terrain.aspect)
    return Contour.of_loop(view, outer, holes, doubt)


def corrected(view: Slice, drawn: Region, proposed: Region, through: np.ndarray) -> Contour:
    """A section changed only where a proposed one differs from it beside a correction."""
    changed = drawn
    for change in pieces(proposed - drawn) + pieces(drawn - proposed):
        pixels = (np.argwhere(change.mask) + change.origin)[:, ::-1]
        if (np.abs(pixels[:, None] - through).max(axis=2) <= NEAR_PIXELS).any():
            changed = changed - change if change & drawn else changed | change
    contour = Contour.of_section(view, max(pieces(changed), key=lambda piece: piece.count, default=drawn))
    return Contour.of_loop(view, *_through([contour.loop, *contour.hole_loops], through, view.spacing, 0))


def _through(
    loops: list[np.ndarray], points: np.ndarray, spacing: np.ndarray, smallest_hole: float = SMALLEST_HOLE_PIXELS
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The outer loop and its holes. A point goes to the outer loop, unless it is plainly on the rim of a hole."""
    loops = [loops[0], *(loop for loop in loops[1:] if signed_area(loop) < -smallest_hole)]
    gaps = np.array([[nearest_edge(loop, point)[1] for loop in loops] for point in points]).reshape(-1, len(loops))
    gaps[:, 1:] = 2 * gaps[:, 1:] + NEAR_PIXELS
    owners = gaps.argmin(axis=1)
    outer, *holes = (pulled(loop, points[owners == at], spacing) for at, loop in enumerate(loops))
    return outer, tuple(holes)
