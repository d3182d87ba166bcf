"""Parting lesions that touch."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from tsshapeseg.geometry import Grid, Region
from tsshapeseg.measure.components import AXES_CROSSED, voxels_of


def divide(region: Region, seeds: Sequence[tuple[int, ...]], grid: Grid, connectivity: int) -> list[Region]:
    """One part of a connected region for each of its voxels `seeds` (k, j, i).

    A voxel goes to the seed that is nearest within the region. Narrow places count as long, so cuts fall at necks.
    """
    spacing = grid.spacing[::-1]
    mask = np.pad(region.mask, 1)
    corner = np.subtract(region.origin, 1)
    voxels, flat = voxels_of(region) - corner, np.flatnonzero(mask)
    strides = np.array(mask.strides)
    steps = np.array([s for s in product((-1, 0, 1), repeat=3) if s > (0, 0, 0)])
    steps = steps[np.abs(steps).sum(axis=1) <= AXES_CROSSED[connectivity]]
    rim = Region(ndimage.binary_dilation(mask) & ~mask, (0, 0, 0))
    slowness = KDTree(voxels_of(rim) * spacing).query(voxels * spacing)[0] ** -2
    here, step = np.nonzero(mask.ravel()[flat[:, None] + steps @ strides])
    there = np.searchsorted(flat, flat[here] + (steps @ strides)[step])
    cost = np.linalg.norm(steps * spacing, axis=1)[step] * (slowness[here] + slowness[there])
    graph = coo_array((cost, (here.astype(np.int32), there.astype(np.int32))), (len(flat), len(flat))).tocsr()
    sources = np.searchsorted(flat, (np.array(seeds) - corner) @ strides)
    owner = dijkstra(graph, directed=False, indices=sources, min_only=True, return_predecessors=True)[2]
    parts = []
    for source in sources:
        part = np.zeros(mask.shape, bool)
        part.ravel()[flat[owner == source]] = True
        parts.append(Region.of(part, corner.tolist()))
    return parts
