"""The whole of the reader's tool: it takes mouse events and commands, and says what to draw and what to tell."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.outline_mode import OutlineMode
from tsshapeseg.editing.picture import Picture
from tsshapeseg.editing.pointer import Options, Pointer
from tsshapeseg.editing.review import Review
from tsshapeseg.editing.trace_mode import TRACING, TraceMode
from tsshapeseg.editing.tracing import Point
from tsshapeseg.errors import Cancelled, InputError
from tsshapeseg.evidence.field import Field
from tsshapeseg.geometry import Plane, Region


@dataclass(frozen=True, eq=False)
class _Doomed:
    point: Point
    lesion: Region


@dataclass(eq=False)
class _Picking:
    count: int
    prompt: str
    then: Callable[[list[Point]], str]
    picked: list[Pointer] = field(default_factory=list)


class Tool:
    """Belongs to one segment on one scan, so nothing pending in it can land on another.

    After each call, `message` is for the reader (`failed` if it is an error), and `look_at` is a point to go to.
    """

    def __init__(self, editor: Editor, target: Hashable = None) -> None:
        self.editor, self.target, self.options = editor, target, Options()
        self.message, self.failed = "", False
        self.look_at: Point | None = None
        self.axis = editor.setup.volume.grid.axis_of("axial")
        self.outlines, self.traces = OutlineMode(), TraceMode()
        self._pointer: Pointer | None = None
        self._evidence: tuple[Plane, Field] | None = None
        self._review: Review | None = None
        self._doomed: _Doomed | None = None
        self._picking: _Picking | None = None
        self._visited: list[Point] = []

    # The mouse

    def hover(self, pointer: Pointer) -> None:
        self.leave()
        self._pointer = pointer
        with suppress(InputError):  # a click there will say why
            if not self._picking and (self.traces.tracing or not pointer.control):
                self._mode.hover(self.editor, pointer, self.options)
            if self.options.show_evidence:
                self._evidence = pointer.plane, self.editor.evidence(pointer.point, pointer.axis)

    def leave(self) -> None:
        self._pointer = self._evidence = self.outlines.preview = self.traces.preview = None

    def press(self, pointer: Pointer) -> None:
        self._pointer, self.axis = pointer, pointer.axis
        with self._reporting():
            if self._picking:
                self.message = self._pick(self._picking, pointer)
            elif pointer.control and not self.traces.tracing:
                near = self.editor.nearest_drawn(pointer.point, pointer.axis, pointer.grasp / 2)
                self.editor.erase(near or pointer.point, pointer.axis)
            else:
                self.message = self._mode.press(self.editor, pointer, self.options)

    def release(self, pointer: Pointer) -> None:
        said, log = (self.message, self.failed), self.editor.canvas.log
        with self._reporting():
            self.message = self._mode.release(self.editor, pointer, self.options)
        if not self.message and log == self.editor.canvas.log:
            self.message, self.failed = said

    def cancel_drag(self) -> None:
        self.outlines.cancel_drag()
        self.traces.cancel_drag()

    # Commands

    def command(self, name: str) -> None:
        """One of the methods below whose name begins with `_do_`."""
        doomed = self._doomed
        action: Callable[[], str | None] = getattr(self, f"_do_{name}")
        with self._reporting():
            self._doomed = doomed if name == "delete" else None
            self.cancel_drag()
            was_picking, self._picking = self._picking, None
            self.message = "" if was_picking and name == "delete" else action() or ""

    def pick(self, count: int, prompt: str, then: Callable[[list[Point]], str]) -> None:
        """The next clicks draw nothing, but are handed to `then`, which answers. Any command ends this."""
        with self._reporting():
            self._picking, self.message = _Picking(count, prompt, then), prompt

    def review(self, points: Iterable[Point]) -> None:
        """Proposes a lesion at each point in turn."""
        with self._reporting():
            self._review = Review(points, self.axis)
            self.message = self._do_skip()

    def settings_changed(self, in_view: Collection[Plane]) -> None:
        """Slidebars act at once on an open trace, or on the last outline if the reader can see it."""
        with self._reporting():
            outline, section = self.outlines.open(self.editor)
            if self.traces.tracing:
                self.traces.tracing, self.message = self.traces.tracing.under(self.editor.setup.settings), TRACING
            elif outline and not section and outline.contour.plane in in_view:
                self.editor.redraw()

    def _do_accept(self) -> str | None:
        if self.traces.tracing:
            self.traces.close(self.editor, self.options)
        elif self._review:
            self._review.accept(self.editor, self.options.whole)
            return self._proposal()
        else:
            self.outlines.let_go(self.editor)
        return None

    def _do_back(self) -> str | None:
        if not (tracing := self.traces.tracing):
            self.editor.take_back()
        elif tracing.trace.previous is None:
            self.traces.discard()
        else:
            self.traces.tracing = tracing.drop()
            return TRACING
        return None

    def _do_delete(self) -> str:
        if self.traces.tracing or self.traces.repair_from:
            self.traces.discard()
            return "Trace discarded."
        if self._review:
            self._review = None
            return "Suggestions put away."
        doomed, self._doomed = self._doomed, None
        aim = self._pointer.point if self._pointer and self.editor.holds(self._pointer.point) else None
        if doomed and self.editor.lesion(aim or doomed.point).dice(doomed.lesion) == 1:
            self.editor.delete(doomed.point)
            return "Lesion deleted."
        if not (found := self._section()):
            raise InputError("Point at the lesion to delete.")
        self._doomed = _Doomed(found[0], self.editor.lesion(found[0]))
        return f"Press Delete again to remove this lesion: {self._size(self._doomed.lesion, found[1])}."

    def _do_alternative(self) -> str | None:
        if self.traces.tracing:
            self.traces.tracing = self.traces.tracing.alternative()
            return TRACING
        outline, section = self.outlines.open(self.editor)
        if not outline:
            raise InputError("There is no outline to change. Click inside a lesion first.")
        self._show(outline.contour.plane, outline.middle)
        self.editor.alternative(section, outline.contour.plane.axis)
        return None

    def _do_run(self) -> str:
        self.traces.tracing = self.traces.require().run()
        return "Shift-click to steer the run, A for another particle, J to run on."

    def _do_propagate(self) -> str:
        if self.traces.tracing:
            self.traces.close(self.editor, self.options)
        return self._propagate(*(self._section() or (None, self.axis)))

    def _do_propagate_all(self) -> str:
        return self._propagate(None, self.axis)

    def _do_least_sure(self) -> str:
        where = (self._pointer.point, self._pointer.axis) if self._pointer else (None, self.axis)
        points = self.editor.spread(*where).doubtful_points()
        if not points:
            raise InputError("This lesion has no propagated slices.")
        self._visited = [point for point in self._visited if point in points] if points != self._visited else []
        self.look_at = next(point for point in points if point not in self._visited)
        self._visited = sorted([*self._visited, self.look_at], key=points.index)
        return f"Least sure slice {len(self._visited)} of {len(points)}. Correct it, or press C to end the lesion here."

    def _do_cut_off(self) -> None:
        if not self._pointer:
            raise InputError("Point at the lesion on the slice that should be its last, and press C.")
        self.editor.cut_off(self._pointer.point, self._pointer.axis)

    def _do_suggest(self) -> str:
        self._review = Review(self.editor.suggestions(self.axis), self.axis)
        return self._do_skip()

    def _do_skip(self) -> str:
        if not self._review:
            raise InputError("There are no suggestions to skip. Press S for some.")
        self._review.advance(self.editor, self.options.whole)
        return self._proposal()

    # What is shown

    @property
    def is_reviewing(self) -> bool:
        return self._review is not None

    def picture(self, plane: Plane) -> Picture:
        picture = Picture(plane)
        if self._evidence:
            picture.add_evidence(*self._evidence)
        if self._review and self._review.point and not self.editor.holds(self._review.point):
            picture.add_region("suggestion", self._review.shown)
        if not self.traces.tracing:
            self.outlines.draw(self.editor, picture)
        self.traces.draw(picture)
        for pointer in self._picking.picked if self._picking else ():
            picture.add_dots("doomed", pointer.plane, pointer.point)
        if self._doomed:
            picture.add_region("doomed", self._doomed.lesion)
        return picture

    @property
    def _mode(self) -> OutlineMode | TraceMode:
        return self.traces if self.options.trace or self.traces.tracing else self.outlines

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        self.message, self.failed, self._doomed = "", False, None
        self.outlines.preview = self.traces.preview = None
        known = set(self.editor.memory.spreads)
        try:
            yield
        except InputError as error:
            self.message, self.failed = str(error), True
        except Cancelled:
            self.message = "Cancelled. Nothing was changed."
        new = [spread for spread in self.editor.memory.spreads if spread not in known]
        if warnings := [warning for spread in new for warning in spread.warnings]:
            self.message, self.failed = " ".join([self.message, *warnings[:3]]).strip(), True

    def _pick(self, picking: _Picking, pointer: Pointer) -> str:
        picking.picked.append(pointer)
        if len(picking.picked) < picking.count:
            return picking.prompt
        self._picking = None
        return picking.then([each.point for each in picking.picked])

    def _section(self) -> tuple[Point, int] | None:
        """A pixel, and its axis, of the section under the mouse or else of the open outline."""
        if (pointer := self._pointer) and self.editor.holds(pointer.point):
            return pointer.point, pointer.axis
        outline = self.outlines.open(self.editor)[0]
        return (outline.middle, outline.contour.plane.axis) if outline and self.editor.holds(outline.middle) else None

    def _show(self, plane: Plane, point: Point) -> None:
        if not self._pointer or self._pointer.plane != plane:
            self.look_at = point

    def _size(self, lesion: Region, axis: int) -> str:
        slices, volume = lesion.mask.shape[2 - axis], lesion.count * self.editor.setup.volume.grid.voxel_mm3 / 1000
        return f"{volume:.3f} mL on {slices} slice{'s' * (slices != 1)}"

    def _propagate(self, point: Point | None, axis: int) -> str:
        first, *others = self.editor.propagate(point, axis)
        if others:
            return f"Propagated {len(others) + 1} lesions."
        return f"Propagated: {self._size(first.snapshot, first.axis)}. Press U for the least sure slice."

    def _proposal(self) -> str:
        assert self._review is not None
        if not self._review.point:
            self._review = None
            return "There are no more suggestions."
        self.look_at, size = self._review.point, self._size(self._review.shown, self._review.axis)
        return f"Suggested: {size}. Enter accepts, N skips, Delete stops. {len(self._review.waiting)} more are waiting."
