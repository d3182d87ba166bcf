"""The mouse in Trace mode: anchors with a live path, steering, no-go areas, and repair of a section."""

import numpy as np

from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.picture import Picture
from tsshapeseg.editing.pointer import Options, Pointer
from tsshapeseg.editing.tracing import Tracing
from tsshapeseg.errors import InputError

BRUSH_SCREEN_PIXELS = 9
TRACING = "Click along the boundary, and on the first point or Enter to close. Backspace drops an anchor."


class TraceMode:
    def __init__(self) -> None:
        self.tracing: Tracing | None = None
        self.preview: np.ndarray | None = None
        self.repair_from: Pointer | None = None
        self._stroke_from: Pointer | None = None
        self._brush: Pointer | None = None

    def require(self) -> Tracing:
        if not self.tracing:
            raise InputError("There is no open trace. In Trace mode, click on a boundary to start one.")
        return self.tracing

    def cancel_drag(self) -> None:
        self._stroke_from = self._brush = None

    def discard(self) -> None:
        self.tracing = self.preview = self.repair_from = None
        self.cancel_drag()

    def close(self, editor: Editor, options: Options) -> None:
        editor.fill(self.require(), options.subtract, options.whole)
        self.discard()

    def hover(self, editor: Editor, pointer: Pointer, options: Options) -> None:
        if not self.tracing or self.tracing.trace.plane != pointer.plane:
            return
        if self._brush:
            self._paint(editor, self._brush, pointer)
        elif self._stroke_from or pointer.shift:
            self.preview = np.array([self.tracing.trace.points[-1], pointer.point])
        elif not pointer.control:
            self.preview = self.tracing.trace.preview(self._target(pointer))

    def press(self, editor: Editor, pointer: Pointer, options: Options) -> str:
        self.cancel_drag()
        if not self.tracing:
            if pointer.shift:
                return self._repair(editor, pointer)
            self.tracing, self._stroke_from = editor.begin_trace(pointer.point, pointer.axis), pointer
            self.repair_from = None
            return TRACING
        if self.tracing.trace.plane != pointer.plane:
            raise InputError("A trace is open on another slice. Go back to it, close it with Enter, or press Delete.")
        if pointer.control:
            self._paint(editor, pointer, pointer)
            return TRACING
        target = self._target(pointer)
        self.tracing = self.tracing.steer(target) if pointer.shift else self.tracing.anchor(target)
        if not self.tracing.trace.complete:
            return TRACING
        self.close(editor, options)
        return ""

    def release(self, editor: Editor, pointer: Pointer, options: Options) -> str:
        start = self._stroke_from
        self.cancel_drag()
        if self.tracing and start and pointer.plane == start.plane and pointer.has_left(start):
            self.tracing = self.tracing.stroke(pointer.point)
        return ""

    def draw(self, picture: Picture) -> None:
        if self.repair_from:
            picture.add_dots("trace", self.repair_from.plane, self.repair_from.point)
        if self.tracing:
            trace = self.tracing.trace
            picture.add_area("no-go", trace.plane, trace.no_go)
            picture.add_path("trace", trace.plane, trace.points[: len(trace.kept)])
            picture.add_path("run", trace.plane, trace.points[len(trace.kept) - 1 :])
            picture.add_dots("trace", trace.plane, trace.anchors)
            if self.preview is not None:
                picture.add_path("preview", trace.plane, self.preview)

    def _target(self, pointer: Pointer) -> tuple[float, ...]:
        """Near the start, once the trace has been away from it, the start itself."""
        points = self.require().trace.points
        away = np.linalg.norm(points - points[0], axis=1).max() > 2 * pointer.grasp
        return tuple(points[0]) if away and pointer.distance(points[0]) <= pointer.grasp else pointer.point

    def _paint(self, editor: Editor, start: Pointer, end: Pointer) -> None:
        radius = max(BRUSH_SCREEN_PIXELS * end.zoom, 1)
        millimetres = radius * float(editor.setup.volume.grid.spacing[end.plane.in_plane].min())
        if start is end or (length := end.distance(start.point)) >= radius / 2:
            for point in np.linspace(end.point, start.point, 1 if start is end else int(length / radius) + 1, False):
                self.tracing = self.require().paint(point, millimetres, end.shift)
            self._brush = end

    def _repair(self, editor: Editor, pointer: Pointer) -> str:
        first, self.repair_from = self.repair_from, None
        if first and first.plane == pointer.plane:
            editor.repair(first.point, pointer.point, pointer.axis)
            return ""
        editor.section_to_correct(pointer.point, pointer.axis, None)
        self.repair_from = pointer
        return "Now Shift-click the boundary at the other end of the stretch to repair."
