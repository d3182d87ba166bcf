"""An outline that can still be changed, and how it is laid onto the segment."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from tsshapeseg.editing.canvas import NOTHING, Draft, across, grown
from tsshapeseg.editing.tracing import Point, Tracing, rounded
from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Contour, Region, Volume
from tsshapeseg.geometry.polygon import nearest_edge
from tsshapeseg.geometry.region import corner_of, deepest
from tsshapeseg.segmenter import Segmenter


@dataclass(frozen=True, eq=False)
class Outline:
    """Made from a click at `centre`, or by correcting `base`: a section, a trace or a chosen alternative.

    `own` is what it changed in the segment, and so what a revision takes back. `surroundings` is the segment round it
    just after it was written, uncropped: while that still holds, nothing else has touched it.
    """

    contour: Contour
    centre: Point | None = None
    base: Contour | None = None
    through: tuple[Point, ...] = ()
    choice: int = 0
    tracing: Tracing | None = None
    subtract: bool = False
    own: Region = NOTHING
    surroundings: Region = NOTHING

    @classmethod
    def of_contour(cls, contour: Contour, **details: object) -> "Outline":
        return cls(contour, base=contour, **details)  # type: ignore[arg-type]

    @property
    def middle(self) -> Point:
        return rounded(self.contour.plane.to_points(deepest(self.contour.section)))

    def distance(self, point: Point) -> float:
        """From a point of its slice to the boundary, in pixels."""
        xy = self.contour.plane.to_xy(point)
        return min(nearest_edge(loop, xy)[1] for loop in (self.contour.loop, *self.contour.hole_loops))

    def with_points(self, segmenter: Segmenter, through: tuple[Point, ...]) -> "Outline":
        """A chosen alternative is corrected as it stands, and not outlined afresh."""
        outline = replace(self, base=self.contour, choice=0) if self.choice else self
        outline = replace(outline, through=through, tracing=None)
        return replace(outline, contour=outline._first(segmenter))

    def next_alternative(self, segmenter: Segmenter) -> "Outline":
        if self.tracing:
            if self.tracing.trace.complete:
                raise InputError("This trace was anchored all the way round, so it has no closing to try again.")
            return replace(self, contour=self.tracing.trace.close(self.choice + 1), choice=self.choice + 1)
        first, plane = self._first(segmenter), self.contour.plane
        centre = self.centre or tuple(plane.to_points(deepest(first.section)))
        others = segmenter.alternatives(centre, self.through, axis=plane.axis)
        options = [first, *(other for other in others if other.section.dice(first.section) < 1)]
        if len(options) < 2:
            raise InputError("There is no other plausible outline here. Shift-click where the boundary should be.")
        choice = (self.choice + 1) % len(options)
        return replace(self, contour=options[choice], choice=choice)

    def laid_on(self, draft: Draft, volume: Volume) -> "Outline":
        """Takes back what an earlier version drew and this one does not, and draws the rest."""
        region, axis = self.contour.region, self.contour.plane.axis
        if not region:
            raise InputError("Nothing may be drawn here. Check the masking settings.")
        draft.paint(self.own - region, self.subtract)
        own = (self.own & region) | draft.paint(region, not self.subtract)
        if not self.subtract:
            own |= draft.paint(_seam(draft, region, axis, volume), True)
        return replace(self, own=own)

    def settled(self, draft: Draft) -> "Outline":
        box = self.contour.region.padded_box(across(self.contour.plane.axis), draft.shape)
        return replace(self, surroundings=Region(draft.read(box), corner_of(box)))

    def _first(self, segmenter: Segmenter) -> Contour:
        if self.base:
            return segmenter.correct(self.base, self.through) if self.through else self.base
        assert self.centre is not None
        return segmenter.outline(self.centre, self.through, axis=self.contour.plane.axis)


def _seam(draft: Draft, section: Region, axis: int, volume: Volume) -> Region:
    """The hairline between a section and others beside it, where it looks more like lesion than like its surround."""
    box = section.padded_box(3 * across(axis), draft.shape)
    new, drawn = section.within(box), draft.read(box)
    if not (old := drawn & ~new).any():
        return NOTHING
    size = 1 + 2 * across(axis)
    rim = grown(section, axis, draft.shape).within(box) & ~drawn
    gap = rim & ndimage.maximum_filter(old, size) & ndimage.grey_closing(drawn, size)
    surround = ndimage.maximum_filter(new, 1 + 6 * across(axis)) & ~drawn & ~gap
    if not (gap.any() and surround.any()):
        return NOTHING
    shades = volume.voxels[box].astype(float)
    inside, outside = (np.median(np.nan_to_num(shades[where])) for where in (new, surround))
    return Region.of(gap & (np.abs(shades - inside) < np.abs(shades - outside)), corner_of(box))
