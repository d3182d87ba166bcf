"""Everything that is measured on one lesion."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid, Region
from tsshapeseg.measure.components import voxels_of
from tsshapeseg.measure.diameters import Diameter, Point, slicing, widest_section
from tsshapeseg.settings import DEFAULTS, Settings

SMALLEST_SHAPE_POINTS = 12  # a shorter outline has the pixels' shape, not the lesion's


class ShapePrior(Protocol):
    def typicality(self, loop_mm: np.ndarray) -> float: ...


@dataclass(frozen=True)
class Intensity:
    """Of the finite voxels."""

    mean: float
    sd: float
    minimum: float
    median: float
    maximum: float


@dataclass(frozen=True, eq=False)
class Lesion:
    """`id` is unique within its segment. `inside` is the lesion's voxel (i, j, k) nearest to its centre.

    The diameters and `typicality` (0 to 1) are of the section on slice `diameter_slice` along index axis `axis`;
    `areas_mm2` is by slice along that axis.
    """

    id: int
    segment: str
    location: str
    voxels: int
    volume_mm3: float
    centre_lps: Point
    inside: tuple[int, ...]
    axis: int
    diameter_slice: int
    longest: Diameter
    perpendicular: Diameter
    areas_mm2: Mapping[int, float] = field(repr=False)
    intensity: Intensity | None
    typicality: float | None
    region: Region = field(repr=False)

    def row(self) -> dict[str, Any]:
        """The values of `COLUMNS`; None where one was not measured."""
        shades = vars(self.intensity).values() if self.intensity else [None] * 5
        values = [
            *(self.segment, self.id, self.location, self.volume_mm3, self.voxels, *self.centre_lps),
            *(self.longest.length_mm, self.perpendicular.length_mm, self.diameter_slice),
            *(len(self.areas_mm2), max(self.areas_mm2.values()), *shades, self.typicality),
            *(x for end in (*self.longest.ends, *self.perpendicular.ends) for x in end),
        ]
        return dict(zip(COLUMNS, values, strict=True))


COLUMNS = (
    *("segment", "id", "location", "volume_mm3", "voxels", "centre_l", "centre_p", "centre_s"),
    *("longest_mm", "perpendicular_mm", "diameter_slice", "slices", "largest_area_mm2"),
    *("intensity_mean", "intensity_sd", "intensity_min", "intensity_median", "intensity_max", "typicality"),
    *(f"{line}_{end}_{x}" for line in ("longest", "perpendicular") for end in ("start", "end") for x in "lps"),
)


def measure_lesion(
    region: Region,
    grid: Grid,
    voxels: np.ndarray | None = None,
    *,
    settings: Settings = DEFAULTS,
    priors: ShapePrior | None = None,
    id: int = 1,
    segment: str = "",
    location: str = "",
) -> Lesion:
    """Measures a 3D region as one lesion. `voxels` is the scan's (k, j, i) array on `grid`."""
    indices = voxels_of(region)
    if not len(indices):
        raise InputError("There is nothing drawn here to measure.")
    slices = slicing(grid, settings.diameter_plane)
    widest, axis, pixel_mm2 = widest_section(region, slices), slices.axis, slices.pixel_mm2
    first = region.origin[2 - axis]
    counts = np.bincount(indices[:, 2 - axis] - first).tolist()
    has_shape = len(widest.loop_mm) >= SMALLEST_SHAPE_POINTS
    centre = indices.mean(axis=0)
    return Lesion(
        id=id,
        segment=segment,
        location=location,
        voxels=len(indices),
        volume_mm3=len(indices) * grid.voxel_mm3,
        centre_lps=tuple(grid.to_lps(centre[::-1]).tolist()),
        inside=nearest_voxel(indices, centre, grid)[::-1],
        axis=axis,
        diameter_slice=widest.plane.index,
        longest=widest.longest,
        perpendicular=widest.perpendicular,
        areas_mm2=MappingProxyType({first + at: count * pixel_mm2 for at, count in enumerate(counts) if count}),
        intensity=None if voxels is None else _intensity(voxels, indices),
        typicality=float(priors.typicality(widest.loop_mm)) if priors is not None and has_shape else None,
        region=region,
    )


def nearest_voxel(indices: np.ndarray, target: np.ndarray | tuple[int, ...], grid: Grid) -> tuple[int, ...]:
    """Everything is in (k, j, i) order."""
    return tuple(indices[np.argmin((indices - target) ** 2 @ grid.spacing[::-1] ** 2)].tolist())


def _intensity(voxels: np.ndarray, indices: np.ndarray) -> Intensity | None:
    in_scan = ((indices >= 0) & (indices < voxels.shape)).all(axis=1)  # Slicer's segments can reach past the scan
    values = voxels[tuple(indices[in_scan].T)].astype(float)
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    deviation = values.std(ddof=1) if values.size > 1 else 0.0
    return Intensity(*map(float, (values.mean(), deviation, values.min(), np.median(values), values.max())))
