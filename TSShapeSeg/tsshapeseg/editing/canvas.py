"""The segment that is being edited, and changes to it that are not written yet. Regions are 3D."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from tsshapeseg.geometry import Plane, Region, Volume
from tsshapeseg.geometry.region import Box, corner_of
from tsshapeseg.measure.components import AXES_CROSSED

NOTHING = Region.empty(3)


@dataclass(frozen=True, eq=False)
class Limits:
    """Where nothing may be changed: what `blocked` gives for a box, and voxels outside the `intensity` range.

    Limits with equal keys are the same.
    """

    key: Hashable = None
    blocked: Callable[[Box], np.ndarray] | None = None
    intensity: tuple[float, ...] | None = None


class Canvas(Protocol):
    """One segment on the scan's grid, with its click log."""

    log: str

    def read(self, box: Box) -> np.ndarray:
        """A new bool array."""

    def whole(self) -> Region: ...

    def limits(self, start: Region | None) -> Limits:
        """For work that spreads from the voxels `start`, or that follows the reader's hand if there are none."""

    def write(self, added: Region, removed: Region, log: str) -> None:
        """One undo step."""


class MemoryCanvas:
    """A canvas that is only an array. `written` is what the last step added and removed."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.voxels, self.log, self.masking = np.zeros(shape, bool), "", Limits()
        self.written = NOTHING, NOTHING

    def read(self, box: Box) -> np.ndarray:
        return self.voxels[box].copy()

    def whole(self) -> Region:
        return Region.of(self.voxels)

    def limits(self, start: Region | None) -> Limits:
        return self.masking

    def write(self, added: Region, removed: Region, log: str) -> None:
        self.voxels[added.box] |= added.mask
        self.voxels[removed.box] &= ~removed.mask
        self.log, self.written = log, (added, removed)


class Allowed:
    """Slices like the array that a `Segmenter` takes, but computes only what is asked for, and notes what that was."""

    def __init__(self, volume: Volume, limits: Limits) -> None:
        self.voxels, self.shape, self.limits = volume.voxels, volume.grid.shape, limits
        self.seen: list[Box] = []

    def __getitem__(self, key: tuple[int | slice, ...]) -> np.ndarray:
        key = (*key, *[slice(None)] * (3 - len(key)))
        sides = (side if isinstance(side, slice) else slice(side, side + 1) for side in key)
        box = tuple(slice(*side.indices(size)[:2]) for side, size in zip(sides, self.shape, strict=True))
        voxels = self.voxels[box]
        allowed = np.ones(voxels.shape, bool)
        if self.limits.intensity:
            allowed &= (voxels >= self.limits.intensity[0]) & (voxels <= self.limits.intensity[1])
        if self.limits.blocked and allowed.size:
            allowed &= ~self.limits.blocked(box)
            self.seen.append(box)
        return allowed[tuple(slice(None) if isinstance(side, slice) else 0 for side in key)]

    def blocked_where_seen(self) -> Region:
        boxes = {str(box): box for box in self.seen}.values()
        blocked = self.limits.blocked
        return Region.union((Region.of(blocked(box), corner_of(box)) for box in boxes if blocked), 3)


class Draft:
    """A canvas with changes laid over it, so that an action is written whole or not at all."""

    def __init__(self, canvas: Canvas, shape: tuple[int, ...], allowed: Allowed | None = None) -> None:
        self.canvas, self.shape, self.allowed = canvas, shape, allowed
        self._strokes: list[tuple[Region, bool]] = []

    def read(self, box: Box) -> np.ndarray:
        voxels = self.canvas.read(box)
        for region, value in self._strokes:
            voxels[region.within(box)] = value
        return voxels

    def paint(self, region: Region, value: bool) -> Region:
        """Sets or clears the voxels that may be changed, and returns those that were."""
        if not region:
            return NOTHING
        changed = region.mask & (self.read(region.box) != value)
        stroke = Region.of(changed & self.allowed[region.box] if self.allowed else changed, region.origin)
        self._strokes.append((stroke, value))
        return stroke

    def changes(self) -> tuple[Region, Region]:
        """What is added, and what is removed."""
        touched = Region.union((region for region, _ in self._strokes), 3)
        if not touched:
            return NOTHING, NOTHING
        was = self.canvas.read(touched.box)
        now = was.copy()
        for region, value in self._strokes:
            if region:
                low = np.subtract(region.origin, touched.origin)
                now[tuple(map(slice, low, low + region.mask.shape))][region.mask] = value
        return Region.of(now & ~was, touched.origin), Region.of(was & ~now, touched.origin)

    def sections(self, probe: Region, axis: int) -> Region:
        """The sections, in slices along `axis`, that share a voxel with `probe`."""
        neighbours = np.zeros((3, 3, 3), bool)
        neighbours[Plane(axis, 1).key] = True
        return self._connected(probe, neighbours, across(axis))

    def lesions(self, probe: Region, connectivity: int = 26) -> Region:
        """The 3D lesions that share a voxel with `probe`."""
        return self._connected(probe, ndimage.generate_binary_structure(3, AXES_CROSSED[connectivity]), np.ones(3, int))

    def _connected(self, probe: Region, neighbours: np.ndarray, growth: np.ndarray) -> Region:
        """Reads a box that grows until it holds all that is found, so the cost follows the lesion's size."""
        found, margin = probe, 12
        while found:
            box = found.padded_box(margin * growth, self.shape)
            labels, count = ndimage.label(self.read(box), neighbours)
            wanted = np.zeros(count + 1, bool)
            wanted[labels[probe.within(box)]], wanted[0] = True, False
            found, margin = Region.of(wanted[labels], corner_of(box)), 2 * margin
            needed = found.padded_box(growth, self.shape)
            if all(side.start <= need.start and need.stop <= side.stop for side, need in zip(box, needed, strict=True)):
                break
        return found


def across(axis: int) -> np.ndarray:
    """In (k, j, i) order: 1 along the two axes of a slice, and 0 along its normal."""
    return (np.arange(3) != 2 - axis).astype(int)


def dot(point: tuple[float, ...], shape: tuple[int, ...]) -> Region:
    """The voxel nearest to a point (i, j, k)."""
    voxel = np.clip(np.floor(np.add(point[::-1], 0.5)).astype(int), 0, np.subtract(shape, 1))
    return Region(np.ones((1, 1, 1), bool), tuple(voxel.tolist()))


def grown(region: Region, axis: int, shape: tuple[int, ...]) -> Region:
    """With the pixels beside it in each slice along `axis`."""
    box = region.padded_box(across(axis), shape)
    return Region.of(ndimage.maximum_filter(region.within(box), 1 + 2 * across(axis)), corner_of(box))


def slices_of(region: Region, axis: int) -> np.ndarray:
    """The indices of the slices along `axis` in which a region has something."""
    return np.flatnonzero(region.mask.any(axis=_in_plane(axis))) + region.origin[2 - axis]


def on_slices(region: Region, axis: int, slices: ArrayLike) -> Region:
    wanted = np.isin(np.arange(region.origin[2 - axis], region.end[2 - axis]), slices)
    return Region.of(region.mask & np.expand_dims(wanted, _in_plane(axis)), region.origin)


def _in_plane(axis: int) -> tuple[int, ...]:
    return tuple(np.flatnonzero(across(axis)).tolist())
