"""A scan's lesions, with their count and load."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tsshapeseg import __version__
from tsshapeseg.files.sources import as_segmentation, as_volume
from tsshapeseg.files.tables import csv_text
from tsshapeseg.geometry import Grid, Region, Volume
from tsshapeseg.measure.components import overlaps
from tsshapeseg.measure.index import LesionIndex
from tsshapeseg.measure.lesion import COLUMNS, Lesion, ShapePrior
from tsshapeseg.measure.marks import STATE_TAG
from tsshapeseg.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    from tsshapeseg.files.sources import Labels, Scan

STATED = ("connectivity", "min_volume_mm3", "diameter_plane")
SHEETS = {
    "lesions": COLUMNS,
    "totals": ("by", "name", "count", "load_ml", "volume_mm3"),
    "areas": ("segment", "id", "slice", "area_mm2"),
}


class Total(NamedTuple):
    lesions: int
    load_ml: float


@dataclass(frozen=True, eq=False)
class LesionTable:
    """`segments` names every segment, so that an empty one has a total too. `cropped` is as a `Segmentation`'s."""

    lesions: tuple[Lesion, ...]
    grid: Grid
    settings: Settings = DEFAULTS
    segments: tuple[str, ...] = ()
    cropped: bool = False

    @property
    def count(self) -> int:
        return len(self.lesions)

    @cached_property
    def load_ml(self) -> float:
        """A voxel that lies in several segments counts once."""
        return self._load(list(self.lesions))

    @property
    def by_segment(self) -> dict[str, Total]:
        return dict.fromkeys(self.segments, Total(0, 0.0)) | self._totals(lambda lesion: lesion.segment)

    @property
    def by_location(self) -> dict[str, Total]:
        """Lesions with no location are under the empty name."""
        return self._totals(lambda lesion: lesion.location)

    @property
    def stated(self) -> dict[str, Any]:
        """What every output says about how it was measured."""
        return {name: getattr(self.settings, name) for name in STATED} | {"tsshapeseg_version": __version__}

    def sheet(self, name: str) -> tuple[list[str], list[dict[str, Any]]]:
        """The columns and rows of one of `SHEETS`."""
        rows: list[dict[str, Any]]
        if name == "lesions":
            rows = [lesion.row() for lesion in self.lesions]
        elif name == "totals":
            groups = {"all": {"": Total(self.count, self.load_ml)}, "segment": self.by_segment}
            groups["location"] = self.by_location if any(lesion.location for lesion in self.lesions) else {}
            rows = [
                {"by": by, "name": label, "count": count, "load_ml": load, "volume_mm3": load * 1000}
                for by, totals in groups.items()
                for label, (count, load) in totals.items()
            ]
        else:
            rows = [
                {"segment": lesion.segment, "id": lesion.id, "slice": index, "area_mm2": area}
                for lesion in self.lesions
                for index, area in lesion.areas_mm2.items()
            ]
        stated = self.stated
        return [*SHEETS[name], *stated], [row | stated for row in rows]

    def to_csv(self) -> str:
        """One row a lesion."""
        return csv_text(*self.sheet("lesions"))

    def totals_csv(self) -> str:
        """Count and load of the whole scan, of each segment and of each location."""
        return csv_text(*self.sheet("totals"))

    def areas_csv(self) -> str:
        """One row for each slice of each lesion."""
        return csv_text(*self.sheet("areas"))

    def _totals(self, key: Callable[[Lesion], str]) -> dict[str, Total]:
        groups: dict[str, list[Lesion]] = {}
        for lesion in self.lesions:
            groups.setdefault(key(lesion), []).append(lesion)
        return {name: Total(len(group), self._load(group)) for name, group in groups.items()}

    def _load(self, lesions: list[Lesion]) -> float:
        voxels = sum(lesion.voxels for lesion in lesions)
        if len({lesion.segment for lesion in lesions}) > 1:
            regions = [lesion.region for lesion in lesions]
            covered: dict[int, Region] = {}
            for a, b in overlaps(regions, regions, distinct=True):
                covered[b] = covered.get(b, Region.empty(3)) | (regions[b] & regions[a])
            voxels -= sum(region.count for region in covered.values())
        return voxels * self.grid.voxel_mm3 / 1000


def measure_lesions(
    labels: "Labels",
    image: "Scan | None" = None,
    *,
    settings: Settings = DEFAULTS,
    priors: ShapePrior | None = None,
    grid: Grid | None = None,
    frame: int | None = None,
) -> LesionTable:
    """Each connected part of each segment (or label value) is a lesion, unless a reader has split it.

    `image` adds intensities, and `priors` (a preset's) adds typicality. A `Region` needs `grid` or `image`, and
    labels with several time frames need `frame`.

    >>> import numpy as np
    >>> table = measure_lesions(Region(np.ones((2, 5, 5), bool), (3, 3, 3)), grid=Grid.of_spacing((9, 9, 9), (1, 1, 2)))
    >>> table.count, table.load_ml
    (1, 0.1)
    """
    volume = None if image is None else as_volume(image)
    segmentation = as_segmentation(labels, grid=grid, image=volume, frame=frame)
    voxels = None if volume is None else volume.frame(frame or 0)
    lesions: list[Lesion] = []
    for segment in segmentation.segments:
        index = LesionIndex(segmentation.grid, voxels, settings=settings, priors=priors)
        index.reset(segment.region, segment.tags.get(STATE_TAG, ""))
        lesions += index.lesions(segment.name)
    names = tuple(each.name for each in segmentation.segments)
    return LesionTable(tuple(lesions), segmentation.grid, settings, names, segmentation.cropped)


def as_table(
    labels: "Labels | LesionTable",
    image: Volume | None,
    settings: Settings,
    grid: Grid | None,
    frame: int | None = None,
) -> LesionTable:
    if isinstance(labels, LesionTable):
        return labels
    return measure_lesions(labels, image, settings=settings, grid=grid, frame=frame)
