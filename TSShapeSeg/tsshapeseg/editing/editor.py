"""The verbs that change a segment. Each is one undo step and one entry of the click log, or changes nothing."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsshapeseg.editing import log
from tsshapeseg.editing.canvas import NOTHING, Allowed, Canvas, Draft, across, dot, grown, on_slices, slices_of
from tsshapeseg.editing.log import Setup
from tsshapeseg.editing.memory import Memories, Memory
from tsshapeseg.editing.outline import Outline
from tsshapeseg.editing.spread import Spread, all_starts, start_at
from tsshapeseg.editing.tracing import Point, Tracing, rounded, segmenter_for
from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.geometry import Contour, Plane, Region, Slice
from tsshapeseg.geometry.region import corner_of
from tsshapeseg.measure.components import voxels_of
from tsshapeseg.segmenter import Segmenter

REACH_PIXELS = 25  # how far from a section a correction may be
MOST_SLICES_LEARNED = 24
MOST_MEMORIES = 30  # more than the Segment Editor's undo states


@dataclass(eq=False)
class _Step:
    segmenter: Segmenter
    draft: Draft
    memory: Memory


class Editor:
    """Points are (i, j, k) on a 3D scan, and `axis` is the index axis normal to the slice.

    >>> from tsshapeseg.editing import MemoryCanvas
    >>> from tsshapeseg.presets import load_preset
    >>> from tsshapeseg.training.phantom import phantom
    >>> scan = phantom()
    >>> canvas = MemoryCanvas(scan.truth.shape)
    >>> contour = Editor(canvas, Setup(scan.volume, load_preset("ms-lesion"))).outline(scan.clicks[0], 2)
    >>> canvas.whole().count == contour.section.count
    True
    """

    VERBS = (
        *("outline", "correct", "take_back", "alternative", "redraw", "repair", "erase", "delete"),
        *("propagate", "cut_off", "learn"),
    )

    def __init__(self, canvas: Canvas, setup: Setup, memories: Memories | None = None) -> None:
        self.canvas, self.setup, self.shape = canvas, setup, setup.volume.grid.shape
        self.memories: Memories = {} if memories is None else memories
        self.progress: Progress = no_progress
        self._view = Draft(canvas, self.shape)
        self._cached: tuple[Hashable, Segmenter, Allowed | None] | None = None

    # What is there

    @property
    def memory(self) -> Memory:
        return self.memories.get(self._key(self.canvas.log), Memory())

    @property
    def last(self) -> Outline | None:
        """The last outline, unless something else has changed the segment round it."""
        last = self.memory.last
        return (
            last if last and np.array_equal(self.canvas.read(last.surroundings.box), last.surroundings.mask) else None
        )

    def plane(self, point: Point, axis: int) -> Plane:
        return Plane.through(point, axis, self.setup.volume)

    def holds(self, point: Point) -> bool:
        return bool(self.canvas.read(dot(point, self.shape).box).any())

    def reopened(self, point: Point, axis: int) -> Outline:
        """The section at a point, whichever tool drew it."""
        plane, section = self.plane(point, axis), self._section(point, axis)
        return Outline.of_contour(
            Contour.of_section(Slice((self.setup.volume,), plane), plane.cut(section)), own=section
        )

    def nearest_drawn(self, point: Point, axis: int, reach: float = REACH_PIXELS) -> Point | None:
        """The segment's nearest pixel in the point's slice."""
        box = dot(point, self.shape).padded_box(int(np.ceil(reach)) * across(axis), self.shape)
        pixels = voxels_of(Region(self.canvas.read(box), corner_of(box)))[:, ::-1]
        return rounded(pixels[np.linalg.norm(pixels - point, axis=1).argmin()]) if len(pixels) else None

    def section_to_correct(self, point: Point, axis: int, favourite: Outline | None) -> Point | None:
        """A pixel of the section that a correction at a point is meant for, or None if that is the favourite."""
        plane, nearest = self.plane(point, axis), self.nearest_drawn(point, axis)
        if favourite and favourite.contour.plane == plane:
            rival = 3 * self.reopened(nearest, axis).distance(point) + 4 if nearest else np.inf
            if favourite.distance(point) <= min(rival, max(REACH_PIXELS, *favourite.contour.section.mask.shape)):
                return None
        if nearest is None:
            raise InputError("There is no outline near this point to correct. Click inside the lesion first.")
        return nearest

    def lesion(self, point: Point) -> Region:
        self.plane(point, 2)
        if not (lesion := self._view.lesions(dot(point, self.shape), self.setup.settings.connectivity)):
            raise InputError("There is no lesion of this segment here.")
        return lesion

    def spread(self, point: Point | None, axis: int) -> Spread:
        """The propagated lesion at a point, or else the latest."""
        memory = self.memory
        found = memory.spread_at(dot(point, self.shape), axis) if point else None
        if not (found or memory.spreads):
            raise InputError("No lesion has been propagated yet.")
        return found or memory.spreads[-1]

    # What a verb would draw

    def preview(self, point: Point, axis: int) -> Contour:
        point = rounded(point)
        return self._begin(self._start(point, axis), self.plane(point, axis)).segmenter.outline(point, axis=axis)

    def preview_correction(self, point: Point, axis: int, section: Point | None, moved: int | None = None) -> Contour:
        return self._corrected(rounded(point), axis, section, moved)[1].contour

    def proposal(self, point: Point, axis: int, whole: bool) -> Region:
        """All that `outline` would add."""
        return self._outlined(rounded(point), axis, False, whole, False, ()).draft.changes()[0]

    def evidence(self, point: Point, axis: int) -> Field:
        return self._begin(self._start(point, axis)).segmenter.evidence_near(rounded(point), axis)

    def suggestions(self, axis: int) -> list[Point]:
        if not (drawn := self._within_scan()):
            raise InputError("Outline a few lesions first, so that others like them can be suggested.")
        found = self._begin(None).segmenter.suggest(drawn, axis, progress=self.progress)
        return [rounded(each.point) for each in found]

    def begin_trace(self, start: Point, axis: int) -> Tracing:
        start = rounded(start)
        return Tracing(self.setup, self.canvas.limits(None).key, self._begin(None).segmenter.trace(start, axis))

    # Verbs

    def outline(
        self,
        point: Point,
        axis: int,
        subtract: bool = False,
        whole: bool = False,
        again: bool = False,
        through: Sequence[Point] = (),
    ) -> Contour:
        """With `whole` it is propagated too. With `again` it replaces the last outline or the section at the point."""
        point, through = rounded(point), tuple(map(rounded, through))
        step = self._outlined(point, axis, subtract, whole, again, through)
        given = {"subtract": subtract, "whole": whole, "again": again, "through": through}
        return self._finish(step, "outline", point=point, axis=axis, **{name: on for name, on in given.items() if on})

    def correct(self, point: Point, axis: int, section: Point | None = None, moved: int | None = None) -> Contour:
        """Makes the last outline, or the section at a pixel, pass through a point, in place of correction `moved`."""
        point, section = rounded(point), section and rounded(section)
        step = self._lay(*self._corrected(point, axis, section, moved))
        return self._finish(step, "correct", point=point, axis=axis, section=section, moved=moved)

    def take_back(self) -> Contour:
        """Drops the last outline's latest correction."""
        step, last = self._open(None, 2)
        if not last.through:
            raise InputError("The last outline has no correction to take back.")
        return self._finish(self._lay(step, last.with_points(step.segmenter, last.through[:-1])), "take_back")

    def alternative(self, section: Point | None = None, axis: int = 2) -> Contour:
        """The next plausible outline or, for a trace, another closing."""
        step, outline = self._open(section, axis)
        step = self._lay(step, outline.next_alternative(step.segmenter))
        return self._finish(step, "alternative", section=section, axis=axis)

    def redraw(self) -> None:
        """The last clicked outline again, under the present settings, if that changes it."""
        step, last = self._open(None, 2)
        if not (last.base or last.choice):
            outline = last.with_points(step.segmenter, last.through)
            if not np.array_equal(outline.contour.loop, last.contour.loop):
                self._finish(self._lay(step, outline), "redraw")

    def fill(self, tracing: Tracing, subtract: bool = False, whole: bool = False) -> Contour:
        """Closes a trace and draws it."""
        editor = self if tracing.setup is self.setup else Editor(self.canvas, tracing.setup, self.memories)
        editor.progress, plane = self.progress, tracing.trace.plane
        start = rounded(tracing.trace.points[0])
        if tracing.limits != self.canvas.limits(None).key:  # the masking was changed while the trace was open
            tracing = editor.begin_trace(start, plane.axis).after(tracing.actions)
        outline = Outline.of_contour(tracing.trace.close(), tracing=tracing, subtract=subtract)
        step = editor._lay(editor._begin(None, plane), outline, whole)
        arguments = {"start": start, "axis": plane.axis, "actions": tracing.actions, "subtract": subtract}
        return editor._finish(step, "trace", **arguments, whole=whole)

    def repair(self, first: Point, second: Point, axis: int) -> Contour:
        """Traces anew the boundary between two points at a section."""
        first, second = rounded(first), rounded(second)
        if (section := self.nearest_drawn(first, axis)) is None:
            raise InputError("There is no section near this point to repair.")
        step, outline = self._open(section, axis)
        repaired = Outline.of_contour(step.segmenter.repair(outline.contour, first, second), own=outline.own)
        return self._finish(self._lay(step, repaired), "repair", first=first, second=second, axis=axis)

    def erase(self, point: Point, axis: int) -> None:
        """One section of one slice."""
        self._remove(self._section(rounded(point), axis), "erase", point=rounded(point), axis=axis)

    def delete(self, point: Point) -> None:
        """A whole 3D lesion."""
        self._remove(self.lesion(rounded(point)), "delete", point=rounded(point))

    def propagate(self, point: Point | None, axis: int) -> tuple[Spread, ...]:
        """The lesion at a point or, with none, each that is one slice thick; if none is, each not yet propagated."""
        point, memory = point and rounded(point), self.memory
        section, grid = self._section(point, axis) if point else NOTHING, self.setup.volume.grid
        if old := memory.spread_at(section, axis):
            starts = [(section, axis)]
        elif section:
            starts = [(start_at(section, axis, self._view, memory.spreads, grid), axis)]
        else:
            starts = all_starts(self._within_scan(), axis, memory.spreads, grid)
        step = self._begin(self._ring(*max(starts, key=lambda start: start[0].count)))
        spreads = [old] if old else [Spread.of(drawn, step.draft, along) for drawn, along in starts]
        for at, spread in enumerate(spreads):
            progress = part_of(self.progress, at, len(spreads))
            step.memory = step.memory.with_spread(spread.propagated(step.draft, step.segmenter, progress), old)
        self._commit(step, "propagate", point=point, axis=axis)
        return step.memory.spreads[-len(spreads) :]

    def cut_off(self, point: Point, axis: int) -> None:
        """Makes the point's slice the last of the propagated lesion there, or else of the latest."""
        point, step = rounded(point), self._begin(None)
        plane, spread = self.plane(point, axis), self.spread(point, axis)
        if spread.axis != axis or not plane.cut(spread.snapshot):
            raise InputError("Point at a propagated lesion, in the kind of view that it was drawn in.")
        step.memory = step.memory.with_spread(spread.cut_off(step.draft, plane.index), spread)
        self._commit(step, "cut_off", point=point, axis=axis)

    def learn(self, axis: int) -> TextureSvm:
        """The texture of all that is drawn. It is logged, but is no undo step."""
        step, drawn = self._begin(None), self._within_scan()
        slices = slices_of(drawn, axis)
        drawn = on_slices(drawn, axis, slices[:: len(slices) // MOST_SLICES_LEARNED + 1])
        texture = segmenter_for(self.setup, None).learn_texture(drawn, axis)
        self.canvas.log = self._logged(step, {"do": "learn", "with": {"axis": axis}, "gave": log.texture_hash(texture)})
        return texture

    # Steps

    def _key(self, text: str) -> Hashable:
        return len(text), hash(text), str(self.setup.scan)

    def _within_scan(self) -> Region:
        whole = self.canvas.whole()
        box = whole.padded_box(0, self.shape)
        if box == whole.box:
            return whole
        inside = all(side.start < side.stop for side in box)
        return Region.of(whole.within(box), corner_of(box)) if inside else NOTHING

    def _section(self, point: Point, axis: int) -> Region:
        self.plane(point, axis)
        if not (section := self._view.sections(dot(point, self.shape), axis)):
            raise InputError("There is no section of this segment here.")
        return section

    def _ring(self, region: Region, axis: int) -> Region:
        return grown(region, axis, self.shape) - region

    def _start(self, point: Point, axis: int) -> Region:
        """Where work at a point begins: at the point or, if that is drawn already, round its section."""
        self.plane(point, axis)
        return self._ring(self._section(point, axis), axis) if self.holds(point) else dot(point, self.shape)

    def _begin(self, start: Region | None, plane: Plane | None = None) -> _Step:
        limits = self.canvas.limits(start)
        if not self._cached or self._cached[0] != limits.key:
            allowed = Allowed(self.setup.volume, limits) if limits.blocked or limits.intensity else None
            self._cached = limits.key, segmenter_for(self.setup, allowed), allowed
        _, segmenter, allowed = self._cached
        if allowed:
            # Engines remember what they read while hovering, so all of the slice counts as seen.
            sides = [slice(0, size) for size in self.shape]
            if plane:
                sides[2 - plane.axis] = slice(plane.index, plane.index + 1)
            allowed.seen = [tuple(sides)] if plane else []
        return _Step(segmenter, Draft(self.canvas, self.shape, allowed), self.memory)

    def _open(self, section: Point | None, axis: int) -> tuple[_Step, Outline]:
        if (outline := self.reopened(section, axis) if section else self.last) is None:
            raise InputError("There is no outline to change. Click inside a lesion first.")
        plane = outline.contour.plane
        return self._begin(self._ring(outline.contour.region, plane.axis), plane), outline

    def _outlined(
        self, point: Point, axis: int, subtract: bool, whole: bool, again: bool, through: tuple[Point, ...]
    ) -> _Step:
        plane, own = self.plane(point, axis), NOTHING
        if again:
            last = self.last
            is_last = last and last.contour.plane == plane and dot(point, self.shape) & last.contour.region
            own = (last if last and is_last else self.reopened(point, axis)).own
        step = self._begin(self._start(point, axis), plane)
        if step.draft.allowed and not step.draft.allowed[dot(point, self.shape).box].all():
            raise InputError("The masking settings do not allow editing at this point.")
        contour = step.segmenter.outline(point, through, axis=axis)
        outline = Outline(contour, point, through=through, subtract=subtract, own=own)
        return self._lay(step, outline, whole, beside=not again)

    def _corrected(self, point: Point, axis: int, section: Point | None, moved: int | None) -> tuple[_Step, Outline]:
        step, outline = self._open(section, axis)
        kept = (each for at, each in enumerate(outline.through) if at != moved)
        return step, outline.with_points(step.segmenter, (*kept, point))

    def _lay(self, step: _Step, outline: Outline, whole: bool = False, beside: bool = True) -> _Step:
        """Draws an outline. If it corrects a propagated lesion, that is propagated again."""
        axis, earlier = outline.contour.plane.axis, outline.own
        outline = outline.laid_on(step.draft, self.setup.volume)
        edited = earlier | outline.contour.region
        old, whole = step.memory.spread_at(edited, axis), whole and not outline.subtract
        if whole and (beside or not old):
            old, spread = None, Spread.of(outline.contour.region & step.draft.sections(edited, axis), step.draft, axis)
        elif old:
            spread = old
        if whole or old:
            step.memory = step.memory.with_spread(
                spread.propagated(step.draft, step.segmenter, self.progress, edited), old
            )
        step.memory = replace(step.memory, last=outline)
        return step

    def _remove(self, region: Region, verb: str, **arguments: Any) -> None:
        step = self._begin(None)
        if not step.draft.paint(region, False):
            raise InputError("The masking settings do not allow editing here.")
        step.memory = replace(step.memory, last=None)
        self._commit(step, verb, **arguments)

    def _finish(self, step: _Step, verb: str, **arguments: Any) -> Contour:
        assert step.memory.last is not None
        self._commit(step, verb, **arguments)
        return step.memory.last.contour

    def _commit(self, step: _Step, verb: str, **arguments: Any) -> None:
        added, removed = step.draft.changes()
        entry: dict[str, Any] = {"do": verb, "with": arguments}
        entry |= {"added": log.packed(added), "removed": log.packed(removed)}
        if allowed := step.draft.allowed:
            entry |= {"blocked": log.packed(allowed.blocked_where_seen()), "intensity": allowed.limits.intensity}
        if (last := step.memory.last) and (last is not self.memory.last or self.last):
            step.memory = replace(step.memory, last=last.settled(step.draft))
        self.canvas.write(added, removed, self._logged(step, entry))

    def _logged(self, step: _Step, entry: dict[str, Any]) -> str:
        """The log with one more step, under which the step's memory is kept."""
        text, setup, entries = self.canvas.log, self.setup.entry, [entry]
        if step.memory.setup != setup:
            # A fresh entry tells a replay that the memory was lost here, as when a scene is opened again.
            entries.insert(0, setup | {"fresh": step.memory.setup is None})
            if self.setup.texture and setup["texture"] not in text:
                entries[0]["texture_model"] = log.texture_text(self.setup.texture)
        text = log.appended(text, *entries)
        self.memories[self._key(text)] = replace(step.memory, setup=setup)
        while len(self.memories) > MOST_MEMORIES:
            del self.memories[next(iter(self.memories))]
        return text
