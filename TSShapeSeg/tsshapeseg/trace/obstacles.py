"""What a trace may not cross: no-go areas, the slice's edge, and itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from tsshapeseg.evidence.terrain import aspect
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.polygon import arc_lengths, resample

CLEARANCE = 0.4  # pixels; with a probe every half pixel, no crossing is missed
FREE_END = 1.5  # pixels at either end of the kept path, where a new stretch has to touch it


def densely(path: np.ndarray, gap: float) -> np.ndarray:
    """A path with its points evenly spaced, at most `gap` apart."""
    return resample(path, int(np.ceil(arc_lengths(path)[-1] / gap)) + 1, closed=False)


@dataclass(frozen=True, eq=False)
class Obstacles:
    """`kept` and all other points are in square coordinates."""

    view: Slice
    kept: np.ndarray
    no_go: Region

    @cached_property
    def _aspect(self) -> np.ndarray:
        return aspect(self.view)

    @cached_property
    def _body(self) -> cKDTree:
        spare = int(FREE_END / 0.25)
        return cKDTree(densely(self.kept, 0.25)[spare:-spare])

    def in_no_go(self, points: np.ndarray) -> np.ndarray:
        if not self.no_go.mask.size:
            return np.zeros(points.shape[:-1], bool)
        pixels = np.floor(points / self._aspect + 0.5).astype(int)[..., ::-1] - self.no_go.origin
        nearest = np.clip(pixels, 0, np.array(self.no_go.mask.shape) - 1)
        return (pixels == nearest).all(axis=-1) & self.no_go.mask[nearest[..., 0], nearest[..., 1]]

    def enters_no_go(self, path: np.ndarray) -> bool:
        return bool(self.no_go.mask.size and self.in_no_go(densely(path, 0.25)).any())

    def within_slice(self, points: np.ndarray) -> np.ndarray:
        """The nearest points that are not outside the slice."""
        return np.clip(points, -0.5 * self._aspect, (np.array(self.view.shape[::-1]) - 0.5) * self._aspect)

    def block(self, starts: np.ndarray, ends: np.ndarray, length: float) -> np.ndarray:
        """Which of (m, 2) straight steps of one length meet an obstacle."""
        count = int(np.ceil(2 * length))
        probes = starts + np.arange(1, count + 1)[:, None, None] / count * (ends - starts)
        touches = np.isfinite(self._body.query(probes, distance_upper_bound=CLEARANCE)[0])
        return (touches | self.in_no_go(probes)).any(axis=0) | (self.within_slice(ends) != ends).any(axis=1)
