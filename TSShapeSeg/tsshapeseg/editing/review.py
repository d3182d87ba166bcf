"""Proposed lesions, shown one at a time, so that nothing enters the segment unseen."""

from collections import deque
from collections.abc import Iterable

from tsshapeseg.editing.canvas import NOTHING
from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.tracing import Point
from tsshapeseg.errors import InputError


class Review:
    """`shown` is what accepting `point` would add."""

    def __init__(self, points: Iterable[Point], axis: int) -> None:
        self.waiting, self.axis = deque(points), axis
        self.point: Point | None = None
        self.shown = NOTHING

    def advance(self, editor: Editor, whole: bool) -> None:
        """To the next that is not drawn already, and can be."""
        self.point, self.shown = None, NOTHING
        while self.waiting and not self.shown:
            if not editor.holds(point := self.waiting[0]):
                try:
                    self.shown = editor.proposal(point, self.axis, whole)
                except InputError:
                    self.shown = NOTHING
            self.waiting.popleft()
            self.point = point if self.shown else None

    def accept(self, editor: Editor, whole: bool) -> None:
        """If edits or settings have changed what it would add, that is shown first."""
        if self.point and not editor.holds(self.point):
            seen, self.shown = self.shown, editor.proposal(self.point, self.axis, whole)
            if self.shown.dice(seen) < 1:
                return
            editor.outline(self.point, self.axis, whole=whole)
        self.advance(editor, whole)
