"""A simulated reader who knows the true outline. Training learns from its clicks, and benchmarks count them."""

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


def outline_dice(
    segmenter: Segmenter, view: Slice, truth: Region, rng: np.random.Generator, clicks: int, engine: str | None = None
) -> list[float]:
    """The Dice after a click inside, and after each correction where the outline is furthest off."""
    plane, true, scores = view.plane, true_boundary(truth, view.shape), []
    centre, through = plane.to_points(click_inside(truth, rng)), []
    for _ in range(clicks):
        contour = segmenter.outline(centre, through, engine, plane.axis)
        scores.append(contour.section.dice(truth))
        if scores[-1] < 1:
            through.append(plane.to_points(worst_point(contour.loop, true)))
    return scores
