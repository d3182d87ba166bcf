"""Slices with a known shape in them, and evidence that knows the answer."""

from functools import cache

import numpy as np

from tsshapeseg.evidence.cover import window_along, window_around
from tsshapeseg.evidence.field import Field
from tsshapeseg.geometry import Grid, Plane, Region, Slice, Volume
from tsshapeseg.geometry.polygon import rasterise
from tsshapeseg.priors import fit_priors
from tsshapeseg.priors.gaussian_process import GaussianProcess
from tsshapeseg.priors.model import shapes_of

KNOWN_GP = GaussianProcess(0.15, 10.0, 0.01)
SIZE = 96
CENTRE = np.array([47.3, 48.6])


def slice_of(*images, spacing=(1, 1, 1), allowed=None):
    grid = Grid.of_spacing((1, *images[0].shape), spacing)
    volumes = tuple(Volume(image[None], grid) for image in images)
    return Slice(volumes, Plane(2, 0), None if allowed is None else allowed[None])


def radius(angle):
    return 20 + 3 * np.cos(3 * angle + 0.4)


def depth(xy):
    """Positive inside a three-lobed shape, and close to the distance from its boundary."""
    x, y = np.moveaxis(np.asarray(xy)[..., :2] - CENTRE, -1, 0)
    return radius(np.arctan2(y, x)) - np.hypot(x, y)


def on_boundary(degrees, out=0.0):
    """An (i, j, k) point."""
    angle = np.radians(degrees)
    return np.append(CENTRE + (radius(angle) + out) * np.array([np.cos(angle), np.sin(angle)]), 0)


DEPTHS = depth(np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), axis=-1))
TRUTH = Region.of(DEPTHS > 0)


def lobes(noise=0.05, seed=0):
    return np.clip(DEPTHS + 0.5, 0, 1) + np.random.default_rng(seed).normal(0, noise, DEPTHS.shape)


class KnownEvidence:
    """Region evidence from a function of xy."""

    def __init__(self, log_odds=lambda xy: 2 * depth(xy)):
        self.log_odds = log_odds

    def _field(self, window):
        return Field(window, inside=self.log_odds(np.stack(np.meshgrid(window.xs, window.ys), axis=-1)))

    def around(self, view, centre, through):
        return self._field(window_around(view, centre, through))

    def along(self, view, kept, target):
        return self._field(window_along(view, kept, target))


def drawn_sections(model, count, radius_pixels, seed=0):
    """Shapes from a series model, drawn on pixels of 0.5 mm."""
    loops = shapes_of(model.sample(count, np.random.default_rng(seed)), np.full(count, radius_pixels))
    return [(rasterise([loop + 3 * radius_pixels], (999, 999)), (0.5, 0.5)) for loop in loops]


@cache
def known_priors():
    return fit_priors(drawn_sections(KNOWN_GP, 100, 15), np.random.default_rng(0))
