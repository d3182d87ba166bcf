"""A propagated lesion, remembered so that it can be repaired."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tsshapeseg.editing.canvas import NOTHING, Draft, across, on_slices, slices_of
from tsshapeseg.errors import InputError, Progress
from tsshapeseg.geometry import Grid, Plane, Region
from tsshapeseg.geometry.region import corner_of, deepest
from tsshapeseg.measure.components import components, overlaps
from tsshapeseg.segmenter import Segmenter

FLAT_SLICES = 2  # a lesion this thin may be a drawn slice of a larger one
KIN_RADII = 2.0


@dataclass(frozen=True, eq=False)
class Spread:
    """`drawn` is the reader's and `own` is the propagation's. Nothing is added to the `corrected` slices.

    `snapshot` is the lesion's sections as last left: any slice that differs from it has since been corrected, with
    whichever tool, and counts as drawn from then on.
    """

    axis: int
    drawn: Region
    snapshot: Region
    own: Region = NOTHING
    corrected: tuple[int, ...] = ()
    limits: tuple[int, int] | None = None
    doubt: Mapping[int, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, drawn: Region, draft: Draft, axis: int) -> "Spread":
        return cls(axis, drawn, draft.sections(drawn, axis))

    def propagated(self, draft: Draft, segmenter: Segmenter, progress: Progress, edited: Region = NOTHING) -> "Spread":
        spread = self._noting_corrections(draft, edited)
        if not spread.drawn:
            return spread
        result = segmenter.propagate_region(spread.drawn, self.axis, limits=spread.limits, progress=progress)
        region = result.region - on_slices(result.region, self.axis, spread.corrected) - spread.drawn
        draft.paint(spread.own - region - spread.drawn, False)
        own = (spread.own & region) | draft.paint(region, True)
        snapshot = draft.sections(own | spread.drawn, self.axis)
        return replace(spread, own=own, snapshot=snapshot, doubt=result.doubt, warnings=result.warnings)

    def cut_off(self, draft: Draft, index: int) -> "Spread":
        """Ends the lesion at a slice: on the side away from the drawn slices, or else on the shorter side."""
        spread, at = self._noting_corrections(draft, NOTHING), 2 - self.axis
        own, drawn = (slices_of(region, self.axis) for region in (spread.own, spread.drawn))
        sides = [own[beyond(own, index)] for beyond in (np.less, np.greater) if not beyond(drawn, index).any()]
        if not (sides := [side for side in sides if side.size]):
            raise InputError("Nothing was propagated beyond this slice. Drawn slices are never cut off.")
        gone = min(sides, key=len)
        first, last = spread.limits or (0, draft.shape[at] - 1)
        removed = draft.paint(on_slices(spread.own, self.axis, gone), False)
        return replace(
            spread,
            own=spread.own - removed,
            snapshot=spread.snapshot - removed,
            limits=(first, index) if gone[0] > index else (index, last),
            doubt={each: doubt for each, doubt in spread.doubt.items() if each not in gone},
            warnings=(),
        )

    def doubtful_points(self) -> list[tuple[float, ...]]:
        """A point (i, j, k) in each propagated slice, the least sure first."""
        planes = (Plane(self.axis, index) for index in sorted(self.doubt, key=lambda index: -self.doubt[index]))
        return [tuple(plane.to_points(deepest(section))) for plane in planes if (section := plane.cut(self.own))]

    def _noting_corrections(self, draft: Draft, edited: Region) -> "Spread":
        now = draft.sections(self.snapshot | edited, self.axis)
        changed = slices_of((now - self.snapshot) | (self.snapshot - now), self.axis)
        return replace(
            self,
            drawn=(self.drawn - on_slices(self.drawn, self.axis, changed)) | on_slices(now, self.axis, changed),
            own=self.own - on_slices(self.own, self.axis, changed),
            corrected=tuple(sorted({*self.corrected, *changed.tolist()})),
            snapshot=now,
        )


def start_at(section: Region, axis: int, view: Draft, spreads: Sequence[Spread], grid: Grid) -> Region:
    """What to propagate from, for one section. Only the column above and below it is read."""
    start = view.lesions(section)
    start = start if _is_new(start, spreads) else section
    box = start.padded_box(view.shape * (1 - across(axis)), view.shape)
    parts = components(Region(view.read(box), corner_of(box)), 26)
    thin = (view.lesions(part) for part in parts if part.mask.shape[2 - axis] <= FLAT_SLICES)
    return Region.union(_with_kin(start, [each for each in thin if _is_new(each, spreads)], axis, grid), 3)


def all_starts(drawn: Region, axis: int, spreads: Sequence[Spread], grid: Grid) -> list[tuple[Region, int]]:
    """What to propagate from, and along which axis, for each lesion that waits."""
    free = [each for each in components(drawn, 26) if _is_new(each, spreads)]
    flat = [(each, along) for each in free if (along := _flat_axis(each, axis)) is not None]
    if not free:
        raise InputError("There is nothing new to propagate. Outline the lesion on one slice first.")
    families, taken = [], set()
    for start, along in flat or [(each, axis) for each in free]:
        if start not in taken:
            family = _with_kin(start, [each for each in free if each not in taken], along, grid)
            families.append((Region.union(family, 3), along))
            taken |= set(family)
    return families


def _is_new(lesion: Region, spreads: Sequence[Spread]) -> bool:
    return not overlaps([lesion], [each.own for each in spreads])


def _flat_axis(lesion: Region, preferred: int) -> int | None:
    """The axis along which a lesion is one slice thick, if there is one."""
    return next((axis for axis in (preferred, 2, 1, 0) if lesion.mask.shape[2 - axis] == 1), None)


def _with_kin(start: Region, others: Sequence[Region], axis: int, grid: Grid) -> list[Region]:
    """`start`, and the thin lesions stacked close above and below it, which are slices drawn of the same one."""
    at = 2 - axis

    def shadow(region: Region) -> Region:
        return Region(region.mask.max(axis=at), region.origin[:at] + region.origin[at + 1 :])

    def radius(region: Region) -> float:
        return float(np.sqrt(shadow(region).count * grid.voxel_mm3 / grid.spacing[axis] / np.pi))

    def stacked(a: Region, b: Region) -> bool:
        gap = max(a.origin[at] - b.end[at], b.origin[at] - a.end[at]) + 1
        return bool(shadow(a) & shadow(b)) and gap * grid.spacing[axis] <= KIN_RADII * (radius(a) + radius(b))

    family, left = [start], [other for other in others if other.mask.shape[at] <= FLAT_SLICES and not other & start]
    for member in family:
        kin = [other for other in left if stacked(member, other)]
        family += kin
        left = [other for other in left if other not in kin]
    return family
