"""Connected components and overlaps, at a cost that follows the lesions and not the scan."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Region

MAX_LESIONS = 50_000
AXES_CROSSED = {6: 1, 18: 2, 26: 3}  # along how many axes two neighbours may differ


def components(region: Region, connectivity: int) -> list[Region]:
    """The connected parts of a 3D region, in the order of their first voxels. Joins runs of voxels, not voxels."""
    k, j, start, stop = _runs(region.mask)
    if not len(k):
        return []
    height, width = np.add(region.mask.shape[1:], 2)
    line = (k * height + j) * width
    links = []
    for dk, dj in ((0, 1), (1, -1), (1, 0), (1, 1)):
        if (spare := AXES_CROSSED[connectivity] - dk - abs(dj)) >= 0:
            beside, reach = line + (dk * height + dj) * width, min(spare, 1)
            first = np.searchsorted(line + stop, beside + start - reach, "right")
            touched = np.maximum(np.searchsorted(line + start, beside + stop + reach) - first, 0)
            run = np.repeat(np.arange(len(k)), touched)
            links.append([run, first[run] + np.arange(len(run)) - (np.cumsum(touched) - touched)[run]])
    pairs = np.hstack(links)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(k), len(k)))
    count, labels = connected_components(graph, directed=False)
    if count > MAX_LESIONS:
        raise InputError(f"The mask has {count:,} separate parts; the limit is {MAX_LESIONS:,}. Is it noise?")
    return _filled(
        np.array([k, j, start, stop])[:, np.argsort(labels, kind="stable")], np.bincount(labels), region.origin
    )


def _runs(mask: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each stretch of true voxels along i, as k, j, its first i and the i past its end."""
    k, j = np.nonzero(mask.any(axis=2))
    edges = np.flatnonzero(np.diff(mask[k, j], prepend=False, append=False))
    row, i = np.divmod(edges, mask.shape[2] + 1)
    return k[row[::2]], j[row[::2]], i[::2], i[1::2]


def _filled(runs: np.ndarray, counts: np.ndarray, origin: Sequence[int]) -> list[Region]:
    """A region for each of `counts` consecutive runs. All are drawn at once, end to end in one array."""
    firsts, part = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)
    low = np.minimum.reduceat(runs[:3], firsts, axis=1)
    shapes = np.maximum.reduceat(runs[[0, 1, 3]], firsts, axis=1) - low + [[1], [1], [0]]
    k, j, start, stop = runs - low[[0, 1, 2, 2]][:, part]
    bounds = np.append(0, np.cumsum(shapes.prod(axis=0)))
    row = bounds[part] + (k * shapes[1, part] + j) * shapes[2, part]
    lengths = np.diff(np.column_stack([row + start, row + stop]).ravel(), prepend=0, append=bounds[-1])
    voxels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    places = zip(bounds[:-1], bounds[1:], shapes.T.tolist(), (low.T + origin).tolist(), strict=True)
    return [Region(voxels[begin:end].reshape(shape).copy(), tuple(corner)) for begin, end, shape, corner in places]


def boxes(regions: Sequence[Region]) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) first corners of 3D regions, and those past their ends."""
    low = np.array([region.origin for region in regions], int).reshape(-1, 3)
    return low, low + np.array([region.mask.shape for region in regions], int).reshape(-1, 3)


def overlaps(
    first: Sequence[Region], second: Sequence[Region], *, distinct: bool = False
) -> dict[tuple[int, int], int]:
    """The voxels shared by each pair that shares any, by their places in the lists; if `distinct`, only a < b."""
    low, high = boxes(second)
    shared = {}
    for a, one in enumerate(first):
        starts, stops = np.maximum(low, one.origin), np.minimum(high, one.end)
        near = np.flatnonzero((starts < stops).all(axis=1))
        for b in (near[near > a] if distinct else near).tolist():
            box = tuple(map(slice, starts[b], stops[b]))
            if count := int(np.count_nonzero(one.within(box) & second[b].within(box))):
                shared[a, b] = count
    return shared


def voxels_of(region: Region) -> np.ndarray:
    """(n, 3) indices (k, j, i). Each column is contiguous, which makes sums over the voxels several times quicker."""
    indices = np.array(np.unravel_index(np.flatnonzero(region.mask), region.mask.shape))
    indices += np.array(region.origin)[:, None]
    return indices.T
