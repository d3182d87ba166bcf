"""What became of each lesion between two visits."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.files.segmentation import lattice_map
from tsshapeseg.files.sources import as_volume
from tsshapeseg.files.tables import csv_text
from tsshapeseg.geometry import Grid, Region, Volume
from tsshapeseg.measure.components import boxes, overlaps, voxels_of
from tsshapeseg.measure.lesion import Lesion
from tsshapeseg.measure.registration import register
from tsshapeseg.measure.table import LesionTable, as_table
from tsshapeseg.settings import DEFAULTS, Settings

if TYPE_CHECKING:
    from tsshapeseg.files.sources import Labels, Scan

STATUSES = ("new", "grown", "merged", "split", "stable", "shrunk", "resolved", "unscanned")
LEAST_OVERLAP = 0.1  # of the smaller lesion; less is neighbours grazing
NEAR_MM = 2.0  # lesions that overlap nothing are still the same one if they come this close


@dataclass(frozen=True)
class Change:
    """One lesion, or those that merged or split. An unscanned lesion lies outside the other visit's scan."""

    status: str
    earlier: tuple[Lesion, ...]
    later: tuple[Lesion, ...]

    @property
    def earlier_mm3(self) -> float:
        return sum((lesion.volume_mm3 for lesion in self.earlier), 0.0)

    @property
    def later_mm3(self) -> float:
        return sum((lesion.volume_mm3 for lesion in self.later), 0.0)

    @property
    def percent(self) -> float | None:
        return 100 * (self.later_mm3 / self.earlier_mm3 - 1) if self.earlier and self.later else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """`transform` takes the earlier visit's LPS millimetres to the later one's."""

    earlier: LesionTable
    later: LesionTable
    changes: tuple[Change, ...]
    transform: np.ndarray
    registered: bool
    change_percent: float
    warnings: tuple[str, ...] = ()

    @property
    def load_change_ml(self) -> float:
        return self.later.load_ml - self.earlier.load_ml

    @property
    def counts(self) -> dict[str, int]:
        return dict.fromkeys(STATUSES, 0) | Counter(change.status for change in self.changes)

    def summary(self) -> dict[str, Any]:
        return {"earlier_load_ml": self.earlier.load_ml, "load_change_ml": self.load_change_ml, **self.counts}

    def to_csv(self, **stated: Any) -> str:
        stated = {"registered": self.registered, "change_percent": self.change_percent} | self.later.stated | stated
        columns = ["status", "earlier_lesions", "later_lesions", "earlier_mm3", "later_mm3", "percent", *stated]
        rows = (
            (each.status, names(each.earlier), names(each.later), each.earlier_mm3, each.later_mm3, each.percent)
            for each in self.changes
        )
        return csv_text(columns, (dict(zip(columns, row, strict=False)) | stated for row in rows))


def names(lesions: tuple[Lesion, ...]) -> str:
    return "; ".join(f"{lesion.segment} {lesion.id}" for lesion in lesions)


def compare(
    earlier: "Labels | LesionTable",
    later: "Labels | LesionTable",
    earlier_image: "Scan | None" = None,
    later_image: "Scan | None" = None,
    *,
    settings: Settings = DEFAULTS,
    transform: np.ndarray | None = None,
    grid: Grid | None = None,
    progress: Progress = no_progress,
) -> Comparison:
    """Registers the scans, if given, and classes each lesion. Volumes are measured on each visit's own grid.

    A `transform` (as `Comparison.transform`; the identity for aligned visits) replaces registration. With neither
    scans nor transform, the two masks must share their voxels' positions.
    """
    first, second = (None if scan is None else as_volume(scan) for scan in (earlier_image, later_image))
    before, after = as_table(earlier, first, settings, grid), as_table(later, second, settings, grid)
    registered = transform is None and first is not None and second is not None
    warnings: tuple[str, ...] = ()
    if transform is None:
        if first is not None and second is not None:
            transform, warnings = register(first, second, progress)
        elif lattice_map(before.grid, after.grid)[2] or not (before.lesions and after.lesions):
            transform = np.eye(4)
        else:
            raise InputError(
                f"The visits are on different grids: {before.grid}, and {after.grid}. Give both scans so that they can "
                "be registered or, if they are aligned already, say so."
            )
    moved = Grid(before.grid.shape, transform @ before.grid.ijk_to_lps)
    carried = [_carry(lesion.region, moved, after.grid) for lesion in before.lesions]
    changes = []
    for was, now in _groups(carried, [lesion.region for lesion in after.lesions], after.grid):
        change = Change("", tuple(before.lesions[at] for at in was), tuple(after.lesions[at] for at in now))
        if not now:
            status = "resolved" if _covers(second, transform, change.earlier[0]) else "unscanned"
        elif not was:
            status = "new" if _covers(first, np.linalg.inv(transform), change.later[0]) else "unscanned"
        elif len(was) + len(now) > 2:
            status = "merged" if len(was) >= len(now) else "split"
        elif abs(percent := change.percent or 0) > settings.change_percent + 1e-6:
            status = "grown" if percent > 0 else "shrunk"
        else:
            status = "stable"
        changes.append(Change(status, change.earlier, change.later))
    changes.sort(key=lambda change: (STATUSES.index(change.status), -max(change.earlier_mm3, change.later_mm3)))
    return Comparison(before, after, tuple(changes), transform, registered, settings.change_percent, warnings)


def seed_points(
    earlier: LesionTable, earlier_image: Volume, later_image: Volume, progress: Progress = no_progress
) -> list[tuple[Lesion, tuple[float, ...]]]:
    """Where to click (i, j, k) on the later scan for each earlier lesion that it covers: the lesion's deepest voxel."""
    to_later = register(earlier_image, later_image, progress).transform @ earlier.grid.ijk_to_lps
    moved, seeds = Grid(earlier.grid.shape, to_later), []
    for lesion in earlier.lesions:
        depth = ndimage.distance_transform_edt(np.pad(lesion.region.mask, 1), earlier.grid.spacing[::-1])
        voxel = np.add(np.unravel_index(depth.argmax(), depth.shape), lesion.region.origin) - 1
        point = later_image.grid.to_index(moved.to_lps(voxel[::-1]))
        if _within(later_image.grid, point):
            seeds.append((lesion, tuple(point.tolist())))
    return seeds


def _within(grid: Grid, point: np.ndarray) -> bool:
    return bool(((point >= -0.5) & (point <= np.array(grid.shape[::-1]) - 0.5)).all())


def _covers(scan: Volume | None, transform: np.ndarray, lesion: Lesion) -> bool:
    return scan is None or _within(scan.grid, scan.grid.to_index((transform @ (*lesion.centre_lps, 1))[:3]))


def _carry(region: Region, source: Grid, target: Grid) -> Region:
    """A region on another grid. One that falls between that grid's voxels becomes the nearest of them."""
    forward = (np.linalg.inv(target.ijk_to_lps) @ source.ijk_to_lps)[np.ix_([2, 1, 0, 3], [2, 1, 0, 3])]
    corners = np.array(list(product(*zip(region.origin, region.end, strict=True)))) - 0.5
    corners = corners @ forward[:3, :3].T + forward[:3, 3]
    low, high = np.floor(corners.min(axis=0)).astype(int), np.ceil(corners.max(axis=0)).astype(int)
    back = np.linalg.inv(forward)
    offset = back[:3, :3] @ low + back[:3, 3] - region.origin
    mask = ndimage.affine_transform(
        region.mask, back[:3, :3], offset, tuple(high - low + 1), order=0, mode="grid-constant"
    )
    mask[tuple(np.rint(corners.mean(axis=0)).astype(int) - low)] |= not mask.any()
    return Region.of(mask, low.tolist())


def _groups(earlier: list[Region], later: list[Region], grid: Grid) -> list[tuple[list[int], list[int]]]:
    """Each lesion is linked to its best match in the other visit; a group is what such links join."""
    sizes = [region.count for region in earlier], [region.count for region in later]
    scores = {
        (a, b): shared / (sizes[0][a] + sizes[1][b])
        for (a, b), shared in overlaps(earlier, later).items()
        if shared >= LEAST_OVERLAP * min(sizes[0][a], sizes[1][b])
    }
    ranked = sorted(scores, key=scores.__getitem__)
    links = {*{a: (a, b) for a, b in ranked}.values(), *{b: (a, b) for a, b in ranked}.values()}
    links |= _near_pairs(earlier, later, links, grid)
    pairs, total = np.array(sorted(links), int).reshape(-1, 2).T, len(earlier) + len(later)
    graph = coo_array((np.ones(len(links), bool), (pairs[0], pairs[1] + len(earlier))), (total + 1, total + 1))
    groups: dict[int, tuple[list[int], list[int]]] = {}
    for at, label in enumerate(connected_components(graph, directed=False)[1][:total].tolist()):
        is_later = at >= len(earlier)
        groups.setdefault(label, ([], []))[is_later].append(at - is_later * len(earlier))
    return list(groups.values())


def _near_pairs(
    earlier: list[Region], later: list[Region], links: set[tuple[int, int]], grid: Grid
) -> set[tuple[int, int]]:
    from scipy.spatial import KDTree

    spacing, (low, high) = grid.spacing[::-1], boxes(later)
    reach = np.maximum(NEAR_MM, spacing) + 1e-6  # never less than a slice
    free_earlier = set(range(len(earlier))) - {a for a, _ in links}
    free_later = set(range(len(later))) - {b for _, b in links}
    gaps = []
    for a in free_earlier:
        between = np.maximum(low - earlier[a].end, earlier[a].origin - high) + 1
        for b in free_later & set(np.flatnonzero((between * spacing <= reach).all(axis=1)).tolist()):
            tree = KDTree(voxels_of(earlier[a]) * spacing / reach)
            gaps.append((tree.query(voxels_of(later[b]) * spacing / reach)[0].min(), a, b))
    pairs = set()
    for gap, a, b in sorted(gaps):
        if gap <= 1 and a in free_earlier and b in free_later:
            pairs.add((a, b))
            free_earlier.remove(a)
            free_later.remove(b)
    return pairs
