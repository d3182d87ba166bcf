"""The mouse in Outline mode: hover to preview, click to draw, Shift-click or drag to correct."""

from dataclasses import dataclass

from tsshapeseg.editing.canvas import dot
from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.outline import Outline
from tsshapeseg.editing.picture import Picture
from tsshapeseg.editing.pointer import Options, Pointer
from tsshapeseg.editing.tracing import Point
from tsshapeseg.geometry import Contour


@dataclass(frozen=True)
class _Choice:
    """The reader's choice of what is open, which holds until the log changes. With no section, nothing is."""

    log: str
    section: Point | None = None
    axis: int = 2


@dataclass
class _Grab:
    """A press that may become a drag, on the last outline or the section at a pixel, and perhaps on a correction."""

    pressed: Pointer
    section: Point | None
    moved: int | None
    dragged: bool


class OutlineMode:
    def __init__(self) -> None:
        self.preview: Contour | None = None
        self._choice: _Choice | None = None
        self._grab: _Grab | None = None

    def open(self, editor: Editor) -> tuple[Outline | None, Point | None]:
        """The outline that corrections go to and, unless it is the last one, a pixel of it."""
        if not (choice := self._choice) or choice.log != editor.canvas.log:
            return editor.last, None
        if choice.section and editor.holds(choice.section):
            return editor.reopened(choice.section, choice.axis), choice.section
        return None, None

    def let_go(self, editor: Editor) -> None:
        self._choice = _Choice(editor.canvas.log)

    def cancel_drag(self) -> None:
        self._grab = None

    def hover(self, editor: Editor, pointer: Pointer, options: Options) -> None:
        point, axis, grab = pointer.point, pointer.axis, self._grab
        if grab:
            grab.dragged |= pointer.has_left(grab.pressed)
            if grab.dragged:
                self.preview = editor.preview_correction(point, axis, grab.section, grab.moved)
        elif pointer.shift:
            self.preview = editor.preview_correction(point, axis, self._to_correct(editor, pointer))
        elif self._is_closed_section(editor, pointer, options):
            self.preview = editor.reopened(point, axis).contour
        else:
            self.preview = editor.preview(point, axis)

    def press(self, editor: Editor, pointer: Pointer, options: Options) -> str:
        self._grab = None
        if pointer.shift:
            self._grab = _Grab(pointer, self._to_correct(editor, pointer), None, True)
            return ""
        outline, section = self.open(editor)
        if not _at_boundary(outline, pointer):
            section = editor.nearest_drawn(pointer.point, pointer.axis, pointer.grasp + 1)
            outline = editor.reopened(section, pointer.axis) if section else None
        if outline and _at_boundary(outline, pointer):
            moved = [at for at, point in enumerate(outline.through) if pointer.distance(point) <= pointer.grasp]
            self._grab = _Grab(pointer, section, moved[-1] if moved else None, False)
            return ""
        return self._click(editor, pointer, options)

    def release(self, editor: Editor, pointer: Pointer, options: Options) -> str:
        grab, self._grab = self._grab, None
        if not grab or pointer.plane != grab.pressed.plane:
            return ""
        if not (grab.dragged or pointer.has_left(grab.pressed)):
            return self._click(editor, grab.pressed, options)
        editor.correct(pointer.point, pointer.axis, grab.section, grab.moved)
        return ""

    def draw(self, editor: Editor, picture: Picture) -> None:
        if (outline := self.open(editor)[0]) is not None:
            picture.add_contour("open", outline.contour)
            picture.add_dots("open", outline.contour.plane, outline.through)
        picture.add_contour("preview", self.preview)

    def _to_correct(self, editor: Editor, pointer: Pointer) -> Point | None:
        outline, section = self.open(editor)
        return editor.section_to_correct(pointer.point, pointer.axis, outline) or section

    def _is_in_open(self, editor: Editor, pointer: Pointer, options: Options) -> bool:
        outline = self.open(editor)[0]
        if not outline or outline.contour.plane != pointer.plane or outline.subtract != options.subtract:
            return False
        return bool(dot(pointer.point, editor.shape) & outline.contour.region)

    def _is_closed_section(self, editor: Editor, pointer: Pointer, options: Options) -> bool:
        return not options.subtract and editor.holds(pointer.point) and not self._is_in_open(editor, pointer, options)

    def _click(self, editor: Editor, pointer: Pointer, options: Options) -> str:
        editor.plane(pointer.point, pointer.axis)
        if self._is_closed_section(editor, pointer, options):
            self._choice = _Choice(editor.canvas.log, pointer.point, pointer.axis)
            return "Section reopened. Shift-click or drag to correct it, or click inside to outline it afresh."
        again = self._is_in_open(editor, pointer, options)
        editor.outline(pointer.point, pointer.axis, options.subtract, options.whole, again)
        return ""


def _at_boundary(outline: Outline | None, pointer: Pointer) -> bool:
    return bool(outline and outline.contour.plane == pointer.plane and outline.distance(pointer.point) <= pointer.grasp)
