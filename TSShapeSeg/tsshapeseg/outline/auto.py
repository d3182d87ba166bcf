"""The default engine: the level line of the evidence itself, so an outline may have any shape, and holes."""

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.prompts import EIGHT_NEIGHBOURS
from tsshapeseg.geometry import Contour, Region, Slice
from tsshapeseg.geometry.polygon import arc_lengths, level_loops, nearest_edge, signed_area
from tsshapeseg.geometry.region import corner_of, pieces

SMALLEST_HOLE_PIXELS = 6
DOUBTFUL_SLOPE = 1.0  # log odds a pixel, across a boundary whose doubt is a half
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
    # A click says that there is a lesion, so where the evidence doubts it, its likeliest part is drawn.
    near = squared <= np.where(allowed, squared, np.inf).min() + (0.3 * np.ptp(field.window.xs)) ** 2
    inside = np.maximum(inside - min(inside[near].max() - 1, 0), -20)
    labels, _ = ndimage.label(inside > 0, EIGHT_NEIGHBOURS)
    chosen = labels == labels.flat[np.where(labels > 0, squared, np.inf).argmin()]
    loops = level_loops(np.where(chosen, inside, -np.abs(inside)), corner_of(box))
    outer, holes = _through(loops, through, view.spacing)
    cells = np.array([np.diff(field.window.ys).mean(), np.diff(field.window.xs).mean()])
    slope = field.window.lookup(np.hypot(*np.gradient(field.inside, *cells)), outer)
    return Contour.of_loop(view, outer, holes, DOUBTFUL_SLOPE / (DOUBTFUL_SLOPE + slope))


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
    outer, *holes = (_pulled(loop, points[owners == at], spacing) for at, loop in enumerate(loops))
    return outer, tuple(holes)


def _pulled(loop: np.ndarray, points: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Bends a loop to pass exactly through points. Each pull fades along the loop, and stops at the others."""
    pinned = np.zeros(len(loop), bool)
    for point in points:
        edge, gap = nearest_edge(loop * spacing, point * spacing)
        ends = [edge, (edge + 1) % len(loop)]
        at = ends[np.linalg.norm((loop[ends] - point) * spacing, axis=1).argmin()]
        if pinned[at]:
            at = edge + 1
            loop, pinned = np.insert(loop, at, loop[ends].mean(axis=0), axis=0), np.insert(pinned, at, False)
        loop, pinned = np.roll(loop, -at, axis=0), np.roll(pinned, -at)
        *along, length = arc_lengths(np.vstack([loop, loop[:1]]) * spacing)
        ahead, pull = np.array(along), np.zeros(len(loop))
        for distance in (ahead, length - ahead):
            reach = distance[pinned].min(initial=min(2.5 * gap + 1.5 * spacing.min(), length / 2))
            pull = np.maximum(pull, np.cos(np.pi / 2 * np.minimum(distance / max(reach, 1e-9), 1)) ** 2)
        loop = loop + np.where(pinned, 0, pull)[:, None] * (point - loop[0])
        loop[0], pinned[0] = point, True
    return loop
