"""Closed polygons of (x, y) points, and their conversion to and from pixels."""

from collections.abc import Sequence

import numpy as np

from tsshapeseg.geometry.region import Region


def signed_area(loop: np.ndarray) -> float:
    """Positive when the loop runs from +x towards +y."""
    x, y = loop.T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def rasterise(loops: Sequence[np.ndarray], shape: Sequence[int]) -> Region:
    """The pixels of a slice whose centres lie inside an odd number of the loops."""
    start = np.concatenate(loops)
    end = np.concatenate([np.roll(loop, -1, axis=0) for loop in loops])
    low = np.clip(np.ceil(start.min(axis=0)), 0, shape[::-1]).astype(int)
    high = np.clip(np.ceil(start.max(axis=0)), 0, shape[::-1]).astype(int)
    first, last = np.clip(np.ceil(np.sort([start[:, 1], end[:, 1]], axis=0)), low[1], high[1]).astype(int)
    crossed = last - first
    edge = np.repeat(np.arange(len(start)), crossed)
    row = np.arange(len(edge)) - np.repeat(np.cumsum(crossed) - crossed, crossed) + first[edge]
    (x0, y0), (x1, y1) = start[edge].T, end[edge].T
    column = np.clip(np.ceil(x0 + (row - y0) * (x1 - x0) / (y1 - y0)), low[0], high[0]).astype(int)
    crossings = np.zeros((high[1] - low[1], high[0] - low[0] + 1), np.uint8)
    np.add.at(crossings, (row - low[1], column - low[0]), 1)
    return Region.of(np.cumsum(crossings, axis=1)[:, :-1] & 1, low[::-1].tolist())


def level_loops(values: np.ndarray, origin: Sequence[int] = (0, 0)) -> list[np.ndarray]:
    """Marching squares round the positive values of an array whose first pixel is at (row, column) `origin`.

    Pixels that share a corner are joined. Outer loops have a positive area and holes a negative one; the largest
    comes first. Loops close half a pixel outside the array, and rasterise to exactly `values > 0`.
    """
    values = np.pad(np.asarray(values, float), 1, mode="edge")
    for rim in (values[0], values[-1], values[:, 0], values[:, -1]):
        rim[:] = -np.abs(rim)
    width, flat = values.shape[1], values.ravel()
    inside = flat > 0
    # A crossing is an inside pixel and the direction of an outside neighbour; directions turn from +x to +y.
    offsets = np.array([1, width, -1, -width])
    pixels = np.flatnonzero(inside)
    which, side = np.nonzero(~inside[pixels[:, None] + offsets])
    pixel = pixels[which]
    outside, along = pixel + offsets[side], offsets[(side + 1) % 4]
    following = np.where(
        inside[outside + along],
        4 * (outside + along) + (side - 1) % 4,
        np.where(inside[pixel + along], 4 * (pixel + along) + side, 4 * pixel + (side + 1) % 4),
    )
    successors = np.searchsorted(4 * pixel + side, following).tolist()
    share = np.clip(flat[pixel] / (flat[pixel] - flat[outside]), 0.01, 0.99)
    steps = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])[side] * share[:, None]
    points = np.column_stack([pixel % width + origin[1] - 1, pixel // width + origin[0] - 1]) + steps
    loops, seen = [], bytearray(len(points))
    for at in range(len(points)):
        order = []
        while not seen[at]:
            seen[at] = True
            order.append(at)
            at = successors[at]
        if order:
            loops.append(points[order])
    return sorted(loops, key=signed_area, reverse=True)


def region_loops(section: Region) -> list[np.ndarray]:
    """A 2D region's boundaries, half a pixel outside its pixels."""
    return level_loops(section.mask - 0.5, section.origin) if section else []


def arc_lengths(path: np.ndarray) -> np.ndarray:
    """Distance along an open path at each of its points."""
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])


def resample(path: np.ndarray, count: int, *, closed: bool) -> np.ndarray:
    """`count` points, evenly spaced along a path or round a loop."""
    path = np.vstack([path, path[:1]]) if closed else path
    along = arc_lengths(path)
    at = np.linspace(0, along[-1], count, endpoint=not closed)
    return np.column_stack([np.interp(at, along, coordinate) for coordinate in path.T])


def nearest_edge(loop: np.ndarray, point: np.ndarray) -> tuple[int, float]:
    """The edge of a closed loop that is nearest to a point, as the index of its first vertex, and the distance."""
    edges, offsets = np.roll(loop, -1, axis=0) - loop, point - loop
    along = np.clip((offsets * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-12), 0, 1)
    gaps = np.linalg.norm(offsets - along[:, None] * edges, axis=1)
    return int(gaps.argmin()), float(gaps.min())
