"""Windows for evidence that works at the scale of pixels, and cannot tell how large the lesion is."""

import numpy as np

from tsshapeseg.evidence.terrain import aspect
from tsshapeseg.geometry import Slice, Window

AROUND_PIXELS = 64
ALONG_MARGIN_PIXELS = 16
MOST_CELLS_ALONG = 73  # the best path through more would not keep up with the mouse


def window_around(view: Slice, centre: np.ndarray, through: np.ndarray) -> Window:
    reach = np.linalg.norm((np.reshape(through, (-1, 2)) - centre) * aspect(view), axis=1).max(initial=0)
    half = max(AROUND_PIXELS, 1.5 * reach)
    return Window.square(centre, half * view.spacing.min(), 2 * AROUND_PIXELS + 1, view.spacing)


def window_along(view: Slice, kept: np.ndarray, target: np.ndarray) -> Window:
    half = int(0.75 * np.linalg.norm((target - kept[-1]) * aspect(view))) + ALONG_MARGIN_PIXELS
    cells = min(2 * half + 1, MOST_CELLS_ALONG)
    return Window.square((kept[-1] + target) / 2, half * view.spacing.min(), cells, view.spacing)
