"""A closed outline in one slice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.geometry.plane import Plane, Slice
from tsshapeseg.geometry.polygon import rasterise, region_loops, signed_area
from tsshapeseg.geometry.region import Region


@dataclass(frozen=True, eq=False)
class Contour:
    """`loop` and each of `hole_loops` is (n, 2) in the slice's xy; the last point joins the first.

    `section` is the 2D region drawn. `doubt` has a value from 0 to 1 for each point of `loop`.
    """

    plane: Plane
    slice_shape: tuple[int, ...]
    loop: np.ndarray
    hole_loops: tuple[np.ndarray, ...]
    section: Region
    doubt: np.ndarray

    def __post_init__(self) -> None:
        for array in (self.loop, self.doubt, *self.hole_loops):
            array.flags.writeable = False

    @classmethod
    def of_loop(
        cls, view: Slice, loop: np.ndarray, holes: tuple[np.ndarray, ...] = (), doubt: np.ndarray | None = None
    ) -> "Contour":
        """Fills a loop, but for its holes and any pixels that the slice does not allow."""
        section = rasterise([loop, *holes], view.shape)
        if view.allowed is not None and section:
            section = Region.of(section.mask & view.allowed_in(section.box), section.origin)
        doubt = np.zeros(len(loop)) if doubt is None else np.array(doubt, float)
        return cls(view.plane, view.shape, np.array(loop, float), holes, section, doubt)

    @classmethod
    def of_section(cls, view: Slice, section: Region) -> "Contour":
        """The outline of one connected 2D region, whichever tool drew it."""
        if not section:
            raise InputError("There is nothing drawn here to make a contour of.")
        outer, *others = region_loops(section)
        holes = tuple(loop for loop in others if signed_area(loop) < 0)
        return cls(view.plane, view.shape, outer, holes, section, np.zeros(len(outer)))

    @property
    def points(self) -> np.ndarray:
        """(n, 3) voxel indices (i, j, k)."""
        return self.plane.to_points(self.loop)

    @property
    def holes(self) -> tuple[np.ndarray, ...]:
        """Like `points`, for each enclosed area that is not lesion."""
        return tuple(self.plane.to_points(loop) for loop in self.hole_loops)

    @cached_property
    def region(self) -> Region:
        """The voxels drawn, cropped, in (k, j, i) order."""
        return self.plane.lift(self.section)

    def mask(self) -> np.ndarray:
        """A bool array of the whole slice, in NumPy order."""
        return self.section.full(self.slice_shape)
