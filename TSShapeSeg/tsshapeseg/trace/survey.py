"""The evidence that a stretch of trace needs. Points are in square coordinates."""

from dataclasses import replace

import numpy as np

from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.terrain import Terrain, aspect
from tsshapeseg.geometry import Slice, Window
from tsshapeseg.geometry.polygon import arc_lengths, resample
from tsshapeseg.priors.series import DIRECTIONS

INSIDE_PIXELS = 3  # from the tip to the point that stands for a click
HINT_GAP_PIXELS = 8
MOST_HINTS = 3
NEAR = 0.18  # of the window's width: the reach of the tissue that stands for either side of a stretch
LEVELS = (0.2, 0.8)  # of the way from background to lesion; an end outside these is a slip of the hand
MOST_LEAN = 4.0  # log odds
FULL_SEPARATION = 2.0  # deviations between the sides; a steeper lean would draw the staircase of a sharp edge


def between(view: Slice, evidence: Evidence, generosity: float, kept: np.ndarray, target: np.ndarray) -> Terrain:
    """From the end of the kept path to a target."""
    field = evidence.along(view, kept / aspect(view), target / aspect(view))
    if field.inside is not None:
        ends = np.array([kept[-1], target]) / aspect(view)
        field = replace(field, inside=_levelled(field.inside, field.window, view, ends))
    return Terrain(field, view, generosity)


def _levelled(inside: np.ndarray, window: Window, view: Slice, ends: np.ndarray) -> np.ndarray:
    """Log odds that lean towards the reader's own threshold: the grey level at the two ends of a stretch.

    They lean as far as the grey level tells the sides of this stretch apart, so noise and pure texture are left alone.
    """
    grey = window.sample(view.pixels()).astype(float)
    offsets, known = np.indices(inside.shape) / (len(inside) - 1) - 0.5, np.isfinite(grey)
    near = np.exp(-(offsets**2).sum(axis=0) / (2 * NEAR**2) - (inside / 5) ** 2) * known
    grey, sides = np.where(known, grey, 0), (near * (inside > 0), near * (inside < 0))
    if min(side.sum() for side in sides) < 1:
        return inside
    lesion, other = means = [np.average(grey, weights=side) for side in sides]
    variance = np.mean([np.average((grey - mean) ** 2, weights=side) for mean, side in zip(means, sides, strict=True)])
    if abs(contrast := lesion - other) <= 1e-5 * abs(other):  # flat, but for rounding
        return inside
    share = (grey - other) / contrast
    level = np.clip(window.lookup(share, ends), *LEVELS).mean()
    separation = max(variance / contrast**2, FULL_SEPARATION**-2) ** -0.5
    return inside + known * np.clip((share - level) * separation**3, -MOST_LEAN, MOST_LEAN)


def ahead(view: Slice, evidence: Evidence, generosity: float, kept: np.ndarray) -> Terrain:
    """For a free run, which has no target to tell how large the lesion is.

    Region evidence is asked for the whole lesion, as if it were clicked just inside the tip and corrected at the path.
    """
    near = between(view, evidence, generosity, kept, kept[-1])
    if near.inside is None:
        return near
    clicks = kept[-1] + INSIDE_PIXELS * DIRECTIONS
    click = clicks[near.at(near.inside, clicks).argmax()]
    hints = resample(kept[::-1], min(int(arc_lengths(kept)[-1] / HINT_GAP_PIXELS), MOST_HINTS), closed=False)[::-1]
    whole = Terrain(evidence.around(view, click / near.aspect, hints / near.aspect), view, generosity)
    return whole if whole.to_rim(kept[-1]) > 0 else near
