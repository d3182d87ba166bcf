"""Sections as signed distances, in which shapes can be averaged."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import corner_of


def signed_depth(mask: np.ndarray, spacing: Sequence[float] | np.ndarray = (1, 1)) -> np.ndarray:
    """Positive inside, and zero half a pixel outside the mask's pixels. `spacing` is along rows and columns."""
    half = min(spacing) / 2
    if mask.all() or not mask.any():
        return np.full(mask.shape, (1 if mask.any() else -1) * float(np.dot(mask.shape, spacing)))
    inward, outward = (ndimage.distance_transform_edt(side, spacing) for side in (mask, ~mask))
    return np.where(mask, inward - half, half - outward)


def centroid(section: Region) -> np.ndarray:
    """(row, column)."""
    return np.argwhere(section.mask).mean(axis=0) + section.origin


def between(view: Slice, first: Region, second: Region, share: float) -> Region:
    """The shape a `share` of the way from one section to another. Sections that lie apart slide together."""
    if first.dice(second) < 0.3:
        apart = centroid(second) - centroid(first)
        first, second = (
            Region(section.mask, tuple(np.rint(section.origin + way * apart).astype(int).tolist()))
            for section, way in ((first, share), (second, share - 1))
        )
    box = (first | second).padded_box(2, view.shape)
    near, far = (signed_depth(section.within(box), view.spacing[::-1]) for section in (first, second))
    depth = (1 - share) * near + share * far
    return Region.of(depth >= min(0, depth.max()), corner_of(box))


def radius_mm(view: Slice, section: Region) -> float:
    """Of a disc of the same area."""
    return float(np.sqrt(section.count * view.spacing.prod() / np.pi))
