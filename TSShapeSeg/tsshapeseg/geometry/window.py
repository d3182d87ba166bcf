"""A small grid of cells laid over part of a slice, at whatever scale suits the lesion."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.geometry.region import Box, Region


@dataclass(frozen=True, eq=False)
class Window:
    """Cell centres `xs` and `ys`, in pixels, each increasing. They may be uneven, and may lie outside the slice."""

    xs: np.ndarray
    ys: np.ndarray

    @classmethod
    def around(cls, centre: ArrayLike, offsets_mm: np.ndarray, spacing: np.ndarray) -> "Window":
        x, y = np.asarray(centre, float)
        return cls(x + offsets_mm / spacing[0], y + offsets_mm / spacing[1])

    @classmethod
    def square(cls, centre: ArrayLike, half_mm: float, cells: int, spacing: np.ndarray) -> "Window":
        """Cells that are square in millimetres."""
        return cls.around(centre, np.linspace(-half_mm, half_mm, cells), spacing)

    @classmethod
    def of_box(cls, box: Box) -> "Window":
        """One cell a pixel."""
        rows, columns = box
        return cls(np.arange(columns.start, columns.stop, dtype=float), np.arange(rows.start, rows.stop, dtype=float))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)

    def box(self, shape: tuple[int, ...]) -> Box:
        """The pixels of a slice that the window covers; never empty."""
        sides = []
        for cells, size in zip((self.ys, self.xs), shape, strict=True):
            start = min(max(int(np.ceil(cells[0])), 0), size - 1)
            sides.append(slice(start, max(min(int(cells[-1]) + 1, size), start + 1)))
        return tuple(sides)

    @cached_property
    def _kernels(self) -> tuple[tuple[int, np.ndarray], ...]:
        return _tents(self.ys), _tents(self.xs)

    def sample(self, pixels: np.ndarray) -> np.ndarray:
        """A slice at the cells, in float32: interpolated where cells are small, averaged where they are large.

        Past its edge the slice continues as its last pixel. Cells with no finite pixel are NaN.
        """
        return self.sample_each([pixels])[0]

    def sample_each(self, slices: Sequence[np.ndarray]) -> np.ndarray:
        """`sample` of several slices of one scan."""
        (top, down), (left, across) = (
            _folded(*kernel, size) for kernel, size in zip(self._kernels, slices[0].shape, strict=True)
        )
        crop = np.array([each[top : top + down.shape[1], left : left + across.shape[1]] for each in slices], np.float32)
        if slices[0].dtype.kind != "f" or (finite := np.isfinite(crop)).all():
            return down @ crop @ across.T
        with np.errstate(invalid="ignore"):
            return (down @ np.where(finite, crop, 0) @ across.T) / (down @ finite.astype(np.float32) @ across.T)

    def cover(self, section: Region) -> np.ndarray:
        """The share of each cell that a 2D region covers."""
        (top, down), (left, across) = self._kernels
        mask = section.within((slice(top, top + down.shape[1]), slice(left, left + across.shape[1])))
        return down @ mask.astype(np.float32) @ across.T

    def to_cells(self, xy: ArrayLike) -> np.ndarray:
        """Continuous (column, row) cell indices of points; those outside go to the nearest rim."""
        xy = np.asarray(xy, float)
        cells = np.empty(xy.shape)
        for axis, centres in enumerate((self.xs, self.ys)):
            cells[..., axis] = np.interp(xy[..., axis], centres, np.arange(len(centres)))
        return cells

    def to_xy(self, cells: ArrayLike) -> np.ndarray:
        cells = np.asarray(cells, float)
        xy = np.empty(cells.shape)
        for axis, centres in enumerate((self.xs, self.ys)):
            xy[..., axis] = np.interp(cells[..., axis], np.arange(len(centres)), centres)
        return xy

    def lookup(self, values: np.ndarray, xy: ArrayLike) -> np.ndarray:
        """Values given at the cells, interpolated at any points."""
        cells = self.to_cells(xy)
        low = np.maximum(np.minimum(cells.astype(int), np.array(self.shape[::-1]) - 2), 0)
        high = np.minimum(low + 1, np.array(self.shape[::-1]) - 1)
        across, down = cells[..., 0] - low[..., 0], cells[..., 1] - low[..., 1]
        upper, lower = (
            values[row, low[..., 0]] * (1 - across) + values[row, high[..., 0]] * across
            for row in (low[..., 1], high[..., 1])
        )
        return upper * (1 - down) + lower * down

    def holds(self, xy: np.ndarray) -> np.ndarray:
        return np.asarray(((xy >= (self.xs[0], self.ys[0])) & (xy <= (self.xs[-1], self.ys[-1]))).all(axis=-1))

    def resample(self, values: np.ndarray, other: "Window") -> np.ndarray:
        """Values given at the cells, interpolated at another window's; zero beyond this one."""
        down, across = _linear(self.ys, other.ys, beyond=-9), _linear(self.xs, other.xs, beyond=-9)
        return down @ values @ across.T

    def to_pixels(self, values: np.ndarray, box: Box) -> np.ndarray:
        """Values given at the cells, interpolated at the pixels of a box."""
        pixels = Window.of_box(box)
        return _linear(self.ys, pixels.ys) @ values @ _linear(self.xs, pixels.xs).T


def _linear(cells: np.ndarray, at: np.ndarray, beyond: float | None = None) -> np.ndarray:
    """Interpolation weights (at, cells). Positions outside the cells count as cell index `beyond`, or as the rim."""
    order = np.arange(len(cells), dtype=np.float32)
    return np.maximum(1 - np.abs(np.interp(at, cells, order, beyond, beyond).astype(np.float32)[:, None] - order), 0)


def _tents(cells: np.ndarray) -> tuple[int, np.ndarray]:
    """The first pixel used, and each cell's weights on the pixels from there on."""
    gaps = np.diff(cells) if len(cells) > 1 else np.ones(1)
    padded = np.concatenate([gaps[:1], gaps, gaps[-1:]])
    reach = np.maximum(0.4 * (padded[:-1] + padded[1:]), 1)[: len(cells)]
    first = int(np.floor(cells[0] - reach[0])) + 1
    pixels = np.arange(first, np.ceil(cells[-1] + reach[-1]))
    weights = np.maximum(1 - np.abs(pixels - cells[:, None]) / reach[:, None], 0).astype(np.float32)
    return first, weights / weights.sum(axis=1, keepdims=True)


def _folded(first: int, weights: np.ndarray, size: int) -> tuple[int, np.ndarray]:
    """Moves the weight of pixels outside 0..size-1 onto the nearest one inside."""
    count = weights.shape[1]
    if first >= 0 and first + count <= size:
        return first, weights
    low, high = min(max(first, 0), size - 1), min(max(first + count - 1, 0), size - 1)
    starts = np.concatenate([[0], np.arange(low + 1, high + 1) - first])
    return low, np.add.reduceat(weights, starts, axis=1)
