"""One slice of a scan: which it is, and its pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError
from tsshapeseg.geometry.region import Region
from tsshapeseg.geometry.volume import Volume


def _as_point(point: ArrayLike, volume: Volume) -> np.ndarray:
    """On a scan of one slice, (i, j) will do."""
    try:
        array = np.asarray(point, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"A point must be numbers (i, j, k), not {point!r}.") from error
    return np.append(array, 0) if array.shape == (2,) and volume.grid.shape[0] == 1 else array


@dataclass(frozen=True)
class Plane:
    """Slice `index` along the index axis `axis` (0 is i), in time frame `frame`."""

    axis: int
    index: int
    frame: int = 0

    @classmethod
    def through(cls, point: ArrayLike, axis: int, volume: Volume) -> "Plane":
        """The slice that holds a point. Refuses a point outside the scan."""
        if axis not in (0, 1, 2):
            raise InputError(f"axis must be 0, 1 or 2, not {axis!r}.")
        point, size = _as_point(point, volume), (*volume.grid.shape[::-1], volume.frames)
        if point.shape not in ((3,), (4,)):
            raise InputError(f"A point must be (i, j, k) or (i, j, k, t), not {point.tolist()}.")
        if len(point) == 3 and volume.frames > 1:
            raise InputError(f"This scan has {volume.frames} frames, so a point must be (i, j, k, t).")
        size = size[: len(point)]
        if not np.all((point >= -0.5) & (point <= np.array(size) - 0.5)):
            where = ", ".join(f"{x:g}" for x in point)
            raise InputError(f"The point ({where}) is outside the scan of {' x '.join(map(str, size))} voxels.")
        voxel = np.minimum(np.floor(point + 0.5).astype(int), np.array(size) - 1)
        return cls(int(axis), int(voxel[axis]), int(voxel[3]) if len(point) == 4 else 0)

    @property
    def in_plane(self) -> list[int]:
        """The index axes along x and y."""
        return [axis for axis in range(3) if axis != self.axis]

    @property
    def key(self) -> tuple[int | slice, ...]:
        """Indexes this slice in a (k, j, i) array."""
        return (*[slice(None)] * (2 - self.axis), self.index)

    def to_xy(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, float)[..., self.in_plane]

    def to_points(self, xy: ArrayLike) -> np.ndarray:
        return np.insert(np.asarray(xy, float), self.axis, self.index, axis=-1)

    def lift(self, section: Region) -> Region:
        """A 2D region of this slice as a 3D region."""
        at = 2 - self.axis
        return Region(np.expand_dims(section.mask, at), (*section.origin[:at], self.index, *section.origin[at:]))

    def cut(self, region: Region) -> Region:
        """The 2D section of a 3D region in this slice; it may be empty."""
        at = 2 - self.axis
        index = self.index - region.origin[at]
        if not 0 <= index < region.mask.shape[at]:
            return Region.empty(2)
        return Region.of(region.mask.take(index, at), region.origin[:at] + region.origin[at + 1 :])


@dataclass(frozen=True, eq=False)
class Slice:
    """What an engine sees. `volumes` are the scan and then its further contrasts, on one grid.

    `allowed` is a (k, j, i) array that is zero where nothing may be drawn; any object that slices like one will do.
    """

    volumes: tuple[Volume, ...]
    plane: Plane
    allowed: np.ndarray | None = None

    def pixels(self, contrast: int = 0) -> np.ndarray:
        """A view, in the scan's own type. It may hold NaN."""
        return self.volumes[contrast].frame(self.plane.frame)[self.plane.key]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels().shape

    @property
    def spacing(self) -> np.ndarray:
        """Millimetres along x and y."""
        return self.volumes[0].grid.spacing[self.plane.in_plane]

    @property
    def thickness(self) -> float:
        return float(self.volumes[0].grid.spacing[self.plane.axis])

    @property
    def count(self) -> int:
        """Slices in the stack that this one belongs to."""
        return self.volumes[0].grid.shape[2 - self.plane.axis]

    def at(self, index: int) -> "Slice":
        """Another slice of the stack; past an end, the last one."""
        plane = Plane(self.plane.axis, min(max(index, 0), self.count - 1), self.plane.frame)
        return Slice(self.volumes, plane, self.allowed)

    def sections_of(self, region: Region) -> Iterator[tuple["Slice", Region]]:
        """Each slice of the stack in which a 3D region has something, with all that it has there."""
        across = 2 - self.plane.axis
        for view in map(self.at, range(region.origin[across], region.end[across])):
            if section := view.plane.cut(region):
                yield view, section

    def allowed_in(self, box: tuple[slice, ...]) -> np.ndarray:
        """Where drawing is allowed in a (rows, columns) box that lies within the slice."""
        if self.allowed is None:
            return np.ones(self.pixels()[box].shape, bool)
        at = 2 - self.plane.axis
        key: tuple[int | slice, ...] = (*box[:at], self.plane.index, *box[at:])
        return self.allowed[key] != 0

    def xy_of(self, point: ArrayLike) -> np.ndarray:
        """A point of this slice as xy. Refuses one outside the scan or on another slice."""
        point = _as_point(point, self.volumes[0])
        if point.shape == (3,) and self.volumes[0].frames > 1:
            point = np.append(point, self.plane.frame)
        plane = Plane.through(point, self.plane.axis, self.volumes[0])
        if plane.frame != self.plane.frame:
            raise InputError(f"The point is in frame {plane.frame}, but the contour is in frame {self.plane.frame}.")
        if plane != self.plane:
            raise InputError(f"The point is on slice {plane.index}, but the contour is on slice {self.plane.index}.")
        return self.plane.to_xy(point)
