"""Contours as radial time series, and back (Shepherd 2009, 7.1). Loops are (n, 2), in millimetres."""

import numpy as np
from scipy import ndimage

from tsshapeseg.geometry.polygon import arc_lengths, rasterise, resample, signed_area

POINTS = 64  # a multiple of 8, so that flips and transposes map the angles onto each other
STEP = 2 * np.pi / POINTS
ANGLES = np.arange(POINTS) * STEP
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
LATTICE = 33


def _interior(loop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A lattice of points inside a loop, and their distances from it."""
    low, cell = loop.min(axis=0), np.maximum(np.ptp(loop, axis=0), 1e-9) / (LATTICE + 1)
    filled = rasterise([(loop - low) / cell], (LATTICE + 2, LATTICE + 2)).full((LATTICE + 2, LATTICE + 2))
    if not filled.any():
        return loop.mean(axis=0)[None], np.zeros(1)
    depths = ndimage.distance_transform_edt(filled, cell[::-1])
    return low + np.argwhere(filled)[:, ::-1] * cell, depths[filled]


def deepest_centre(loop: np.ndarray) -> np.ndarray:
    """The interior point furthest from the boundary: the centre of a series by arc length."""
    points, depths = _interior(loop)
    return points[depths.argmax()]


def kernel_centre(loop: np.ndarray, pixel_mm: float) -> np.ndarray | None:
    """The centroid of the points from which the whole boundary is visible, or None if it is not star-shaped.

    The staircase of the pixel grid is smoothed first, as it would hide part of nearly every boundary.
    """
    count = int(np.clip(arc_lengths(loop)[-1] / pixel_mm, 16, 128))
    smooth = ndimage.gaussian_filter1d(resample(_forwards(loop), count, closed=True), 1.0, axis=0, mode="wrap")
    inwards = (np.roll(smooth, -1, axis=0) - smooth) @ [[0, 1], [-1, 0]]
    points, _ = _interior(loop)
    sees_all = (points @ inwards.T >= (smooth * inwards).sum(axis=1)).all(axis=1)
    return points[sees_all].mean(axis=0) if sees_all.any() else None


def _forwards(loop: np.ndarray) -> np.ndarray:
    return loop if signed_area(loop) >= 0 else loop[::-1]


def by_angle(loop: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The radius at each of `ANGLES`: the furthest, where a ray meets the loop more than once."""
    start = loop - centre
    edges = np.roll(start, -1, axis=0) - start
    across = DIRECTIONS @ [[0, 1], [-1, 0]]
    with np.errstate(divide="ignore", invalid="ignore"):
        share = -(across @ start.T) / (across @ edges.T)
        radii = DIRECTIONS @ start.T + share * (DIRECTIONS @ edges.T)
    return np.where(np.abs(share - 0.5) <= 0.5 + 1e-9, radii, 0).max(axis=1)


def by_arc_length(loop: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The radius at even steps along a loop of any shape. It cannot be turned back into the loop."""
    return np.linalg.norm(resample(_forwards(loop), POINTS, closed=True) - centre, axis=1)


def to_loop(radii: np.ndarray) -> np.ndarray:
    """(..., n) radii at even angles as (..., n, 2) points about the origin."""
    angles = np.linspace(0, 2 * np.pi, radii.shape[-1], endpoint=False)
    return radii[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])


def zero_mean_field(radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Splits (..., n) radii into a series about zero, in units of the scale, and the scale: their mid-range."""
    scale = (radii.min(axis=-1) + radii.max(axis=-1)) / 2
    return radii / scale[..., None] - 1, scale


def log_normal(value: np.ndarray | float, mean: np.ndarray | float, deviation: np.ndarray | float) -> np.ndarray:
    """The Gaussian log density."""
    return -0.5 * ((value - mean) / deviation) ** 2 - np.log(np.sqrt(2 * np.pi) * deviation)
