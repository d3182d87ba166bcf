"""Named segments on a grid, whatever file or image they came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid, Region
from tsshapeseg.geometry.volume import SAME_GRID_VOXELS

MAX_SEGMENTS = 5000
FEW_LABELS = 16
WHOLE_NUMBER_TOLERANCE = 0.01  # labels stored with a scale factor come back as 0.99999
COLOURS = ((0.95, 0.35, 0.25), (0.2, 0.75, 0.95), (0.98, 0.8, 0.2), (0.3, 0.8, 0.45), (0.8, 0.5, 0.95))


@dataclass(frozen=True, eq=False)
class Segment:
    """`colour` is red, green and blue from 0 to 1. `tags` and `id` are Slicer's; a label image's ids are its values."""

    name: str
    region: Region
    colour: tuple[float, ...] | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    id: str = ""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segments may overlap. `cropped` says that the grid may be any part of its scan's, as Slicer saves it."""

    grid: Grid
    segments: tuple[Segment, ...]
    cropped: bool = False

    @classmethod
    def of_labels(cls, labels: np.ndarray, grid: Grid) -> "Segmentation":
        """One segment for each value of a (k, j, i) array. Zero and NaN are background."""
        regions = label_regions(labels)
        names = {value: "Lesions" if len(regions) == 1 else f"Label {value}" for value in regions}
        return cls(grid, tuple(Segment(names[value], region, id=str(value)) for value, region in regions.items()))

    @property
    def union(self) -> Region:
        regions = [segment.region for segment in self.segments]
        return regions[0] if len(regions) == 1 else Region.union(regions, 3)

    @property
    def is_void(self) -> bool:
        """Cropped to nothing, so that its grid says nothing."""
        return self.cropped and not any(segment.region for segment in self.segments)

    def colour(self, at: int) -> tuple[float, ...]:
        return self.segments[at].colour or COLOURS[at % len(COLOURS)]

    def labels(self) -> np.ndarray:
        """A (k, j, i) array of each segment's place, from 1. Where segments overlap, the smaller one shows."""
        labels = np.zeros(self.grid.shape, np.min_scalar_type(len(self.segments)))
        for at, segment in sorted(enumerate(self.segments), key=lambda pair: -pair[1].region.count):
            labels[segment.region.box][segment.region.mask] = at + 1
        return labels

    def only(self, names: Sequence[str]) -> "Segmentation":
        """The segments with these names or label values; all, if none is given. A label value may be absent."""
        known, by_value = [each.name for each in self.segments], all(each.id.isdigit() for each in self.segments)
        if missing := [name for name in names if name not in known and not (by_value and name.isdigit())]:
            raise InputError(f"There is no segment {missing[0]!r}. The segments are: {', '.join(known) or 'none'}.")
        kept = (each for each in self.segments if not names or each.name in names or each.id in names)
        return replace(self, segments=tuple(kept))

    def on(self, grid: Grid, what: str = "The mask") -> "Segmentation":
        """The same voxels on a grid that differs only in the order and direction of its axes, or by cropping."""
        if self.is_void:
            return Segmentation(grid, self.segments)
        turn, shift, exact = lattice_map(self.grid, grid)
        corners = np.sort([shift, turn @ np.subtract(self.grid.shape, 1) + shift], axis=0)
        same_extent = (corners[0] == 0).all() and (corners[1] + 1 == grid.shape).all()
        if not (exact and (same_extent or self.cropped)):
            grid.require_match(self.grid, what)
        segments = tuple(replace(each, region=_turned(each.region, turn, shift)) for each in self.segments)
        for each in segments:
            if each.region.mask.size and (min(each.region.origin) < 0 or (each.region.end > grid.shape).any()):
                raise InputError(f"{what} reaches outside the image, in segment {each.name!r}. Is it another scan's?")
        return Segmentation(grid, segments)


def lattice_map(source: Grid, target: Grid) -> tuple[np.ndarray, np.ndarray, bool]:
    """The whole-number map `turn @ (k, j, i) + shift` between two grids, and whether their voxels do coincide."""
    matrix = np.linalg.inv(target.ijk_to_lps) @ source.ijk_to_lps
    turn, shift = np.rint(matrix[2::-1, 2::-1]).astype(int), np.rint(matrix[2::-1, 3]).astype(int)
    drift = np.abs(matrix[2::-1, 2::-1] - turn) @ source.shape + np.abs(matrix[2::-1, 3] - shift)
    return turn, shift, bool(drift.max() < SAME_GRID_VOXELS and (turn @ turn.T == np.eye(3)).all())


def _turned(region: Region, turn: np.ndarray, shift: np.ndarray) -> Region:
    mask = np.flip(region.mask.transpose(np.abs(turn).argmax(axis=1)), tuple(np.flatnonzero(turn.sum(axis=1) < 0)))
    return Region(mask, tuple((np.minimum(turn @ region.origin, turn @ (region.end - 1)) + shift).tolist()))


def label_regions(labels: np.ndarray) -> dict[int, Region]:
    """Each label value's voxels. Refuses what is plainly a scan or a probability map."""
    if labels.dtype.kind == "f" and np.isnan(labels.min()):
        labels = np.where(np.isnan(labels), 0, labels)
    drawn = Region.of(labels)
    if not drawn.mask.size:
        return {}
    labels = labels[drawn.box]
    values = np.unique(labels[drawn.mask]).astype(float)
    whole = np.rint(values)
    if len(values) == 1 and 0 < values[0] < np.inf:
        return {max(int(whole[0]), 1): drawn}
    if values[0] < -WHOLE_NUMBER_TOLERANCE or values[-1] >= 2**31:
        raise InputError(f"Its values run from {values[0]:g} to {values[-1]:g}, so it is not a mask. Is it the scan?")
    if (fractions := values[np.abs(values - whole) > WHOLE_NUMBER_TOLERANCE]).size:
        raise InputError(
            f"It holds fractions such as {fractions[len(fractions) // 2]:.3g}, so it is a probability map or a scan, "
            "not a mask. Threshold it first."
        )
    whole = np.unique(whole[whole > 0]).astype(int)
    ranks = np.zeros(labels.shape, np.min_scalar_type(len(whole)))
    ranks[drawn.mask] = np.searchsorted(whole, np.rint(labels[drawn.mask].astype(float)), "right")
    if len(whole) > MAX_SEGMENTS or (len(whole) > FEW_LABELS and _is_shaded(ranks, drawn.mask)):
        raise InputError(
            f"It holds {len(whole):,} different values that change from voxel to voxel, so it is a probability map or "
            f"a scan, not a mask of at most {MAX_SEGMENTS:,} labels. Threshold it first."
        )
    from scipy.ndimage import find_objects

    return {
        int(whole[at]): Region.of(ranks[box] == at + 1, np.add(drawn.origin, [side.start for side in box]).tolist())
        for at, box in enumerate(find_objects(ranks))
    }


def _is_shaded(ranks: np.ndarray, drawn: np.ndarray) -> bool:
    """Whether most values lie mostly beside other values, as shades do and labels do not."""
    flat, at = ranks.ravel(), np.flatnonzero(drawn)
    own, sides = flat[at], [flat.take(at + step, mode="wrap") for step in (-1, 1)]
    at_edge = np.any([(side != own) & (side > 0) for side in sides], axis=0)
    return bool(np.median(np.bincount(own, at_edge)[1:] / np.bincount(own)[1:]) > 0.8)
