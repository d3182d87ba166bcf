"""How well two segmentations of one scan agree (thesis 2.4 and 6.3.1)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tsshapeseg.files.segmentation import Segment, Segmentation, lattice_map
from tsshapeseg.files.sources import as_volume, name_of
from tsshapeseg.files.tables import csv_text
from tsshapeseg.geometry import Grid, Region
from tsshapeseg.measure.components import overlaps, voxels_of
from tsshapeseg.measure.lesion import Lesion
from tsshapeseg.measure.table import LesionTable, as_table
from tsshapeseg.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    from tsshapeseg.files.sources import Labels, Scan


@dataclass(frozen=True, eq=False)
class Agreement:
    """Distances are between the centres of surface voxels, and None if either side is empty.

    `found` and `missed` are the reference's lesions that do and do not overlap one; `extra` overlap none of those.
    """

    table: LesionTable
    reference: LesionTable
    dice: float
    mean_distance_mm: float | None
    hausdorff_mm: float | None
    hausdorff95_mm: float | None
    found: tuple[Lesion, ...]
    missed: tuple[Lesion, ...]
    extra: tuple[Lesion, ...]

    @property
    def load_difference_ml(self) -> float:
        return self.table.load_ml - self.reference.load_ml

    def summary(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("dice", "mean_distance_mm", "hausdorff_mm", "hausdorff95_mm")},
            **{name: len(getattr(self, name)) for name in ("found", "missed", "extra")},
            "reference_load_ml": self.reference.load_ml,
            "load_difference_ml": self.load_difference_ml,
        }

    def to_csv(self, **stated: Any) -> str:
        row = {"load_ml": self.table.load_ml} | self.summary() | self.table.stated | stated
        return csv_text(list(row), [row])

    def lesions_csv(self, **stated: Any) -> str:
        """One row for each lesion found, missed or extra."""
        stated = self.table.stated | stated
        columns = ["status", "segment", "id", "volume_mm3", "centre_l", "centre_p", "centre_s", *stated]
        rows = (
            lesion.row() | {"status": status} | stated
            for status in ("missed", "extra", "found")
            for lesion in getattr(self, status)
        )
        return csv_text(columns, rows)


def evaluate(
    labels: "Labels | LesionTable",
    reference: "Labels | LesionTable",
    image: "Scan | None" = None,
    *,
    settings: Settings = DEFAULTS,
    grid: Grid | None = None,
    frame: int | None = None,
) -> Agreement:
    """All segments together, against all of the reference's. Lesions under the smallest size count on neither side."""
    volume = None if image is None else as_volume(image)
    table, truth = (as_table(each, volume, settings, grid, frame) for each in (labels, reference))
    ours, theirs = _movable(table), _movable(truth)
    common = _common_grid(ours, theirs)
    placed = ours.on(common, name_of(labels)), theirs.on(common, name_of(reference, "The reference"))
    regions = [[lesion.region for lesion in each.segments] for each in placed]
    shared = overlaps(*regions)
    hits, found = {a for a, _ in shared}, {b for _, b in shared}
    wholes = [Region.union(each, 3) for each in regions]
    mean, worst, nearly_worst = _distances(wholes, common) if all(regions) else (None, None, None)
    return Agreement(
        table,
        truth,
        wholes[0].dice(wholes[1]),
        mean,
        worst,
        nearly_worst,
        found=tuple(lesion for at, lesion in enumerate(truth.lesions) if at in found),
        missed=tuple(lesion for at, lesion in enumerate(truth.lesions) if at not in found),
        extra=tuple(lesion for at, lesion in enumerate(table.lesions) if at not in hits),
    )


def _movable(table: LesionTable) -> Segmentation:
    """Each lesion as a segment, ready to move to another grid."""
    return Segmentation(table.grid, tuple(Segment(each.segment, each.region) for each in table.lesions), table.cropped)


def _distances(wholes: list[Region], grid: Grid) -> tuple[float, float, float]:
    from scipy.spatial import KDTree

    first, second = (grid.to_lps(_surface(whole, grid)[:, ::-1]) for whole in wholes)
    there, back = KDTree(second).query(first)[0], KDTree(first).query(second)[0]
    nearly_worst = max(np.percentile(there, 95), np.percentile(back, 95))
    return float(there.mean() + back.mean()) / 2, float(max(there.max(), back.max())), float(nearly_worst)


def _surface(region: Region, grid: Grid) -> np.ndarray:
    """Voxels with a face outside. The two sides of a one-slice image do not count."""
    voxels, mask = voxels_of(region), np.pad(region.mask, 1)
    flat = np.flatnonzero(mask)
    steps = np.array(mask.strides)[np.array(grid.shape) > 1]
    return voxels[~mask.ravel()[flat[:, None] + np.concatenate([steps, -steps])].all(axis=1) | (not steps.size)]


def _common_grid(first: Segmentation, second: Segmentation) -> Grid:
    """The whole scan's grid if either has it; for two cropped files, one that holds both."""
    if first.is_void or not (first.cropped and second.cropped):
        return second.grid if first.cropped else first.grid
    turn, shift, exact = lattice_map(second.grid, first.grid)
    if not exact:
        return first.grid
    last = turn @ np.subtract(second.grid.shape, 1) + shift
    corners = np.array([(0, 0, 0), np.subtract(first.grid.shape, 1), shift, last])
    matrix = first.grid.ijk_to_lps.copy()
    matrix[:3, 3] = first.grid.to_lps(np.min(corners, axis=0)[::-1])
    return Grid(tuple((np.ptp(corners, axis=0) + 1).tolist()), matrix)
