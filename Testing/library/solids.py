"""Scans with an analytic 3D shape in them."""

import numpy as np

from tsshapeseg.geometry import Grid, Plane, Region, Volume

SHAPE = (40, 72, 80)
MIDDLE = (40, 36, 20)


def ball(centre=MIDDLE, radius=10.0, shape=SHAPE, spacing=(1, 1, 1)):
    """The depth, in mm, inside a ball round an (i, j, k)."""
    axes = zip(np.ogrid[tuple(map(slice, shape))], centre[::-1], spacing[::-1], strict=True)
    return radius - np.sqrt(sum(((at - middle) * step) ** 2 for at, middle, step in axes))


def scan_of(depth, spacing=(1, 1, 1), contrast=60.0, noise=6.0, seed=0):
    voxels = 100 + contrast * np.clip(depth + 0.5, 0, 1) + np.random.default_rng(seed).normal(0, noise, depth.shape)
    return Volume(voxels.astype(np.float32), Grid.of_spacing(depth.shape[-3:], spacing))


def slices_of(depth, *indices, axis=2):
    """The true sections on some slices, as a 3D region."""
    planes = [Plane(axis, index) for index in indices]
    return Region.union([plane.lift(plane.cut(Region.of(depth > 0))) for plane in planes], 3)


def dice(region, depth):
    return region.dice(Region.of(depth > 0))
