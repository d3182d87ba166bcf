"""A mask cropped to what it holds, so that work follows a lesion's size and not the scan's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Region:
    """A bool `mask` of any dimension, whose first element lies at `origin`. Both are in NumPy order."""

    mask: np.ndarray
    origin: tuple[int, ...]

    def __post_init__(self) -> None:
        view = self.mask.view()
        view.flags.writeable = False
        object.__setattr__(self, "mask", view)

    @classmethod
    def empty(cls, ndim: int) -> "Region":
        return cls(np.zeros((0,) * ndim, bool), (0,) * ndim)

    @classmethod
    def of(cls, array: np.ndarray, origin: Sequence[int] | None = None) -> "Region":
        """The non-zero elements of an array that starts at `origin`, cropped."""
        corner = []
        for axis in range(array.ndim):
            used = np.flatnonzero(array.any(axis=tuple(other for other in range(array.ndim) if other != axis)))
            if not used.size:
                return cls.empty(array.ndim)
            array = array[(*[slice(None)] * axis, slice(used[0], used[-1] + 1))]
            corner.append(int(used[0]) + (0 if origin is None else int(origin[axis])))
        return cls(array != 0, tuple(corner))

    @classmethod
    def union(cls, regions: Iterable["Region"], ndim: int) -> "Region":
        parts = [region for region in regions if region.mask.size]
        if not parts:
            return cls.empty(ndim)
        low = np.min([part.origin for part in parts], axis=0)
        mask = np.zeros(np.max([part.end for part in parts], axis=0) - low, bool)
        for part in parts:
            mask[tuple(map(slice, part.origin - low, part.end - low))] |= part.mask
        return cls(mask, tuple(low.tolist()))

    @property
    def end(self) -> np.ndarray:
        return np.add(self.origin, self.mask.shape)

    @property
    def box(self) -> Box:
        return tuple(map(slice, self.origin, self.end.tolist()))

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.mask))

    def __bool__(self) -> bool:
        return bool(self.mask.any())

    def padded_box(self, margin: int | Sequence[int] | np.ndarray, shape: Sequence[int]) -> Box:
        """The box grown by a margin, and kept within an array of `shape`."""
        low, high = np.maximum(np.subtract(self.origin, margin), 0), np.minimum(self.end + margin, shape)
        return tuple(map(slice, low.tolist(), high.tolist()))

    def within(self, box: Box) -> np.ndarray:
        """A new bool array of what this region holds in any box."""
        start, stop = np.array([(side.start, side.stop) for side in box]).T
        result = np.zeros(tuple(stop - start), bool)
        low, high = np.maximum(start, self.origin), np.minimum(stop, self.end)
        if (low < high).all():
            source = tuple(map(slice, low - self.origin, high - self.origin))
            result[tuple(map(slice, low - start, high - start))] = self.mask[source]
        return result

    def full(self, shape: Sequence[int]) -> np.ndarray:
        return self.within(tuple(slice(0, size) for size in shape))

    def holds(self, index: Sequence[int]) -> bool:
        return bool(self.within(tuple(slice(at, at + 1) for at in index)).any())

    def __or__(self, other: "Region") -> "Region":
        return Region.union((self, other), self.mask.ndim)

    def __and__(self, other: "Region") -> "Region":
        return Region.of(self.mask & other.within(self.box), self.origin)

    def __sub__(self, other: "Region") -> "Region":
        return Region.of(self.mask & ~other.within(self.box), self.origin)

    def dice(self, other: "Region") -> float:
        total = self.count + other.count
        return 2 * (self & other).count / total if total else 1.0


def corner_of(box: Box) -> tuple[int, ...]:
    return tuple(side.start for side in box)


def pieces(region: Region) -> list[Region]:
    """The connected parts of a region; elements that share a corner are joined."""
    from scipy import ndimage  # a third of a second that reading a file should not pay

    if not region.mask.size:
        return []
    labels, _ = ndimage.label(region.mask, np.ones((3,) * region.mask.ndim, bool))
    return [
        Region(labels[box] == label, tuple(np.add(region.origin, corner_of(box)).tolist()))
        for label, box in enumerate(ndimage.find_objects(labels), 1)
    ]


def depth_in(mask: np.ndarray, spacing: Sequence[float] | np.ndarray | None = None) -> np.ndarray:
    """Each element's distance to the nearest one outside the mask; beyond the array is outside."""
    from scipy import ndimage

    return ndimage.distance_transform_edt(np.pad(mask, 1), spacing)[(slice(1, -1),) * mask.ndim]


def deepest(region: Region) -> np.ndarray:
    """The element furthest inside a region, as xy or (i, j, k)."""
    return np.add(np.unravel_index(depth_in(region.mask).argmax(), region.mask.shape), region.origin)[::-1] * 1.0
