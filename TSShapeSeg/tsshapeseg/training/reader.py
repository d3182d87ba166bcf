"""A simulated reader who knows the true outline. Training learns from its clicks, and benchmarks count them."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from tsshapeseg.geometry import Region
from tsshapeseg.geometry.polygon import region_loops


def click_inside(section: Region, rng: np.random.Generator, least_depth: float = 0.75) -> np.ndarray:
    """A random pixel, as xy, of those at least a share of the greatest depth inside."""
    depth = ndimage.distance_transform_edt(np.pad(section.mask, 1))
    deep = np.argwhere(depth >= max(least_depth * depth.max(), 0.5))
    return (deep[rng.integers(len(deep))] - 1.0 + section.origin)[::-1]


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
