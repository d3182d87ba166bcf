"""The evidence that a stretch of trace needs. Points are in square coordinates."""

import numpy as np

from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.terrain import Terrain, aspect
from tsshapeseg.geometry import Slice
from tsshapeseg.geometry.polygon import arc_lengths, resample
from tsshapeseg.priors.series import DIRECTIONS

INSIDE_PIXELS = 3  # from the tip to the point that stands for a click
HINT_GAP_PIXELS = 8
MOST_HINTS = 3


def between(view: Slice, evidence: Evidence, generosity: float, kept: np.ndarray, target: np.ndarray) -> Terrain:
    """From the end of the kept path to a target."""
    return Terrain(evidence.along(view, kept / aspect(view), target / aspect(view)), view, generosity)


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
