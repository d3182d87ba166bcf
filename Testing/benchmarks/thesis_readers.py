"""Simulated readers who trace a known boundary, the peers of tracing, and distances between loops."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from tsshapeseg.errors import InputError
from tsshapeseg.geometry.region import corner_of
from tsshapeseg.trace.obstacles import densely
from tsshapeseg.training.reader import true_boundary

TOLERANCE_PIXELS = 1.5
LEAST_TRIED = 64  # points ahead; or three times the last stretch, if that is more
SHORTER = 0.85  # the next place that a reader tries, as a share of the way to the last
STRAY_PIXELS = 3.0
STROKE = 4  # pixels


def mean_and_worst_distance(first, second):
    """The mean minimum distance and the Hausdorff distance of two loops, each taken both ways."""
    gaps = cdist(*(densely(np.vstack([loop, loop[:1]]), 0.5) for loop in (first, second)))
    both = gaps.min(axis=0), gaps.min(axis=1)
    return float(np.mean([each.mean() for each in both])), float(max(each.max() for each in both))


def way_round(view, truth, rng):
    """The true boundary as (i, j, k) points, from a random start back to it."""
    true = true_boundary(truth, view.shape)
    true = np.roll(true, rng.integers(len(true)), axis=0)[:: rng.choice([-1, 1])]
    return view.plane.to_points(np.vstack([true, true[:1]]))


def anchored(trace, true):
    """Places each anchor as far on as the preview keeps to the boundary. Returns the clicks, and the last trace."""
    at, clicks, lap, ahead = 0, 1, len(true) - 1, LEAST_TRIED
    while at < lap:
        ahead = min(lap // 2, lap - at, max(3 * ahead, LEAST_TRIED))
        while ahead > 1:
            gaps = cdist(densely(trace.preview(true[at + ahead])[:, :2], 0.3), true[at : at + ahead + 1, :2])
            if max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) <= TOLERANCE_PIXELS:
                break
            ahead = int(SHORTER * ahead)
        at, clicks = at + ahead, clicks + 1
        trace = trace.anchor(true[at])
    return clicks, trace


def evenly(true):
    """A way round with a point every pixel."""
    return np.insert(densely(true[:, :2], 1), 2, true[0, 2], axis=1)


def followed(run, true, at):
    """The place on an even way round that a run from place `at` gets to before it strays, and whether it never does."""
    for point in run:
        gaps = np.linalg.norm(true[at : at + 8] - point, axis=1)
        if gaps.min() > STRAY_PIXELS:
            return at, False
        at += int(gaps.argmin())
    return at, True


def steered(segmenter, true):
    """The thesis's way: a stroke, an anchor where each run ends or strays, and a closing. Returns as `anchored`."""
    true, at, clicks = evenly(true), STROKE, 1
    trace = segmenter.trace(true[0], towards=true[at]).run()
    while at < len(true) - 20:
        run = trace.points[trace.anchor_indices[-1] + 1 :]
        reached, good = followed(run, true, at)
        if trace.complete and reached >= len(true) - 20:
            break
        good &= reached > at and not trace.complete
        at, clicks = min(reached if good else reached + STROKE, len(true) - 1), clicks + 1
        with suppress(InputError):  # the tip has run into the kept path, so the reader clicks further on
            trace = trace.steer(run[-1] if good else true[at])
    return clicks, trace.closed()


@dataclass(frozen=True)
class Polygon:
    """Straight lines between clicks, as Slicer's Draw effect makes."""

    tip: np.ndarray

    def preview(self, cursor):
        return np.array([self.tip, cursor])

    def anchor(self, point):
        return Polygon(point)


class LiveWire:
    """OpenCV's intelligent scissors on a box of a slice, with its grey levels stretched. Needs opencv-python."""

    def __init__(self, view, box, start):
        from cv2.segmentation import IntelligentScissorsMB

        pixels = ndimage.gaussian_filter(view.pixels()[box].astype(float), 0.7)
        self.corner, self.last = np.array(corner_of(box)[::-1]), np.array(pixels.shape[::-1]) - 1
        self.scissors = IntelligentScissorsMB()
        self.scissors.setEdgeFeatureCannyParameters(32, 100)
        self.scissors.setGradientMagnitudeMaxLimit(200)
        self.scissors.applyImage(np.interp(pixels, np.quantile(pixels, [0.01, 0.99]), [0, 255]).astype(np.uint8))
        self.anchor(start)

    def _pixel(self, point):
        return np.clip(np.rint(point[:2] - self.corner), 0, self.last).astype(int).tolist()

    def preview(self, cursor):
        return self.scissors.getContour(self._pixel(cursor)).reshape(-1, 2) + self.corner

    def anchor(self, point):
        self.scissors.buildMap(self._pixel(point))
        return self
