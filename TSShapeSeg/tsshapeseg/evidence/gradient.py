"""The intensity gradient: the thesis's baseline evidence (Shepherd 2009, 2.2.1 and 8.1.1)."""

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.cover import window_along, window_around
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.terrain import cell_size, slopes
from tsshapeseg.geometry import Slice, Window

BLUR_PIXELS = 0.8
STRONG_EDGE = 3.0  # times the window's mean gradient


class GradientEvidence:
    """Boundary evidence that needs no training. Its edge is nearly linear in the gradient, and levels off at 1."""

    def around(self, view: Slice, centre: np.ndarray, through: np.ndarray) -> Field:
        return _gradient(view, window_around(view, centre, through))

    def along(self, view: Slice, kept: np.ndarray, target: np.ndarray) -> Field:
        return _gradient(view, window_along(view, kept, target))


def _gradient(view: Slice, window: Window) -> Field:
    cell = cell_size(window, view)
    values = ndimage.gaussian_filter(window.sample(view.pixels()), BLUR_PIXELS / cell[::-1], mode="nearest", truncate=3)
    across, down = np.nan_to_num(slopes(values, cell))
    strength = np.hypot(across, down)
    strength[strength <= 1e-6 * np.abs(np.nan_to_num(values))] = 0  # rounding, on a flat image
    edge = strength / np.hypot(strength, STRONG_EDGE * strength.mean() or 1.0)
    return Field(window, edge=edge, normal=np.arctan2(down, across))
