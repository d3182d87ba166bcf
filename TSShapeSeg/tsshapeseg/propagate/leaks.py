"""Telling when a run has left the lesion for a ventricle, a vessel or a neighbouring organ."""

from collections.abc import Sequence

import numpy as np

from tsshapeseg.evidence.prompts import pixel_mm
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.propagate.distance import radius_mm

NECK_SHARE = 0.75  # of the widest radius so far
SWELLING = 2.0
MOST_GROWTH = 4.0
MOST_DIAMETERS = 5.0
SLACK_PIXELS = 6


def leak(view: Slice, run: Sequence[Region]) -> tuple[int, str] | None:
    """If the last section of a run shows a leak: how many sections to keep, the drawn one included, and the sign."""
    radii = np.array([radius_mm(view, section) for section in run])
    widest, slack = np.maximum.accumulate(radii), SLACK_PIXELS * pixel_mm(view)
    necks = np.flatnonzero((radii < NECK_SHARE * widest) & (radii[-1] > SWELLING * widest + slack / 2))
    if len(necks):
        return int(necks[radii[necks].argmin()]) + 1, "it narrowed, and then swelled into something much larger"
    if radii[-1] > MOST_GROWTH * radii[0] + 2 * slack:
        return int((radii <= SWELLING * radii[0] + slack).argmin()), "it grew far beyond the size that was drawn"
    longest = max(max(section.mask.shape * view.spacing[::-1]) for section in run)
    if (len(run) - 2) * view.thickness > MOST_DIAMETERS * longest + slack:
        return len(run) - 1, "it runs on like a vessel"
    return None


def is_blank(view: Slice, near: Region) -> bool:
    """Whether a slice is missing data: NaN round a section, or of one value between two slices that are not."""
    if not np.isfinite(view.pixels()[near.box]).any():
        return True

    def flat(index: int) -> bool:
        pixels = view.at(index).pixels()
        return bool(np.ptp(pixels[near.padded_box(2, view.shape)] * 1.0) == 0 and pixels.min() == pixels.max())

    index = view.plane.index
    return flat(index) and not flat(index - 1) and not flat(index + 1)
