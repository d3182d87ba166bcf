"""A field made ready for an engine: square pixels, the editable area and generosity applied, edges for either kind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.field import Field
from tsshapeseg.geometry import Region, Slice, Window
from tsshapeseg.geometry.region import corner_of

SURE = 8.0  # log odds past which evidence says no more


def aspect(view: Slice) -> np.ndarray:
    """Multiplies xy into *square* coordinates: millimetres, in units of the pixel's shorter side."""
    return view.spacing / view.spacing.min()


def cell_size(window: Window, view: Slice) -> np.ndarray:
    """A cell's width and height in square coordinates."""
    return np.array([window.xs[1] - window.xs[0], window.ys[1] - window.ys[0]]) * aspect(view)


def slopes(values: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Derivatives along x and y."""
    down, across = np.gradient(values, float(cell[1]), float(cell[0]))
    return across, down


@dataclass(frozen=True, eq=False)
class Terrain:
    """Points are in square coordinates, and arrays are at the cells of `field.window`."""

    field: Field
    view: Slice
    generosity: float = 0.0

    @cached_property
    def aspect(self) -> np.ndarray:
        return aspect(self.view)

    @cached_property
    def cell(self) -> np.ndarray:
        return cell_size(self.field.window, self.view)

    @cached_property
    def corner(self) -> np.ndarray:
        """The centre of the first cell."""
        return np.array([self.field.window.xs[0], self.field.window.ys[0]]) * self.aspect

    @cached_property
    def size(self) -> np.ndarray:
        """From the first cell to the last."""
        return (np.array(self.field.window.shape[::-1]) - 1) * self.cell

    @cached_property
    def allowed(self) -> np.ndarray:
        """The share of each cell that is within the slice and may be drawn on."""
        window, margin = self.field.window, 2 * self.cell / self.aspect + 1
        wider = Window(
            window.xs[[0, -1]] + margin[0] * np.array([-1, 1]), window.ys[[0, -1]] + margin[1] * np.array([-1, 1])
        )
        box = wider.box(self.view.shape)
        return window.cover(Region(self.view.allowed_in(box), corner_of(box)))

    @cached_property
    def inside(self) -> np.ndarray | None:
        """Log odds of lesion, or None for boundary evidence."""
        if self.field.inside is None:
            return None
        inside = np.nan_to_num(self.field.inside, nan=-SURE) + self.generosity
        return np.where(self.allowed < 0.99, np.minimum(inside, 2 * SURE * (self.allowed - 0.5)), inside)

    @cached_property
    def slope(self) -> tuple[np.ndarray, np.ndarray]:
        """Of `inside`, so it points into the lesion."""
        assert self.inside is not None
        return slopes(self.inside, self.cell)

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """`edge` and `normal`, as a `Field` has them. For region evidence the edge is a ridge on the zero level."""
        if self.inside is None:
            assert self.field.edge is not None and self.field.normal is not None
            return self.field.edge * (self.allowed > 0.01), self.field.normal
        width = max(1.0, 0.7 * self.cell.max())
        rise = np.hypot(*self.slope) * width + 1e-6
        edge = np.exp(-0.5 * np.minimum((self.inside / rise) ** 2, 50)) * np.tanh(rise)
        return edge, np.arctan2(self.slope[1], self.slope[0])

    @cached_property
    def orientation(self) -> tuple[np.ndarray, np.ndarray]:
        """The edge times the cosine and sine of twice the normal. Unlike the angle, these can be interpolated."""
        edge, normal = self.edges
        return edge * np.cos(2 * normal), edge * np.sin(2 * normal)

    def at(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Values interpolated at (..., 2) points; past the rim, the rim's."""
        cells = (points - self.corner) / self.cell
        return ndimage.map_coordinates(values, [cells[..., 1], cells[..., 0]], order=1, mode="nearest")

    def to_rim(self, point: np.ndarray) -> float:
        """How far a point is inside the window."""
        return float(np.minimum(point - self.corner, self.corner + self.size - point).min())
