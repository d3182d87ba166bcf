"""A simulated reader who knows the true outline. Training learns from its clicks, and benchmarks count them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.spatial.distance import cdist

from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.polygon import region_loops
from tsshapeseg.geometry.region import depth_in
from tsshapeseg.segmenter import Segmenter


def click_inside(section: Region, rng: np.random.Generator, least_depth: float = 0.75) -> np.ndarray:
    """A random pixel, as xy, of those at least a share of the greatest depth inside."""
    depth = depth_in(section.mask)
    deep = np.argwhere(depth >= max(least_depth * depth.max(), 0.5))
    return (deep[rng.integers(len(deep))] + section.origin)[::-1].astype(float)


def true_boundary(section: Region, shape: tuple[int, ...]) -> np.ndarray:
    """The outer loop of a section, kept to where a click can land."""
    return np.clip(region_loops(section)[0], 0, np.subtract(shape[::-1], 1))


def boundary_errors(drawn: np.ndarray, true: np.ndarray) -> np.ndarray:
    """How wrong a drawn loop is at each point of the true one: how far it falls short or, beside it, runs over."""
    gaps = cdist(drawn, true)
    errors = gaps.min(axis=0)
    np.maximum.at(errors, gaps.argmin(axis=1), gaps.min(axis=1))
    return errors


def worst_point(drawn: np.ndarray, true: np.ndarray) -> np.ndarray:
    return true[boundary_errors(drawn, true).argmax()]


def outlines(
    segmenter: Segmenter, view: Slice, truth: Region, click: np.ndarray, engine: str | None = None
) -> Iterator[Region]:
    """The section after a click at an xy, and after each correction where the outline is furthest off."""
    plane, true = view.plane, true_boundary(truth, view.shape)
    through: list[np.ndarray] = []
    while True:
        contour = segmenter.outline(plane.to_points(click), through, engine, plane.axis)
        yield contour.section
        if contour.section.dice(truth) < 1:
            through.append(plane.to_points(worst_point(contour.loop, true)))


def outline_dice(
    segmenter: Segmenter, view: Slice, truth: Region, rng: np.random.Generator, clicks: int, engine: str | None = None
) -> list[float]:
    """The Dice after each click."""
    drawn = outlines(segmenter, view, truth, click_inside(truth, rng), engine)
    return [truth.dice(section) for section in islice(drawn, clicks)]
