"""The effect while it is active: it turns events into calls on the tool, and shows what comes back."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, cast

import slicer
import vtk

from tsshapeseg.editing.pointer import Options, Pointer
from tsshapeseg.editing.tool import Tool
from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.settings import PARAMETERS
from TSShapeSegLib import sequences
from TSShapeSegLib.busy import is_busy, require_scikit_learn
from TSShapeSegLib.choices import choices
from TSShapeSegLib.controls import timer
from TSShapeSegLib.desk import desk, use_texture
from TSShapeSegLib.effect_panel import EffectPanel
from TSShapeSegLib.keys import KEYS, SHIFTED_KEYS
from TSShapeSegLib.ledger import lesions_text
from TSShapeSegLib.node_canvas import NodeCanvas
from TSShapeSegLib.overlay import Overlay
from TSShapeSegLib.scans import Scan
from TSShapeSegLib.views import Oblique, Projection, align, look_at, slice_widgets
from TSShapeSegLib.watch import MODIFIED, Watch, segmentation_events

Event = vtk.vtkCommand
VIEW_BUTTONS_DOWN = (Event.MiddleButtonPressEvent, Event.RightButtonPressEvent)
VIEW_BUTTONS_UP = (Event.MiddleButtonReleaseEvent, Event.RightButtonReleaseEvent)
SAME_PLACE_PIXELS = 5
LOOKING = ("least_sure", "skip", "suggest")  # commands that never write
REDRAWING = {each.name for each in PARAMETERS if each.group in ("Outline", "Trace")} - {"keep_learning"}


class Session:
    def __init__(self, effect: Any, panel: EffectPanel) -> None:
        self.effect, self.panel = effect, panel
        self.tool: Tool | None = None
        self._scan: Scan
        self._overlays: dict[str, Overlay] = {}
        self._mouse: tuple[Any, tuple[int, int], bool, bool] | None = None
        self._view_is_dragged = self._is_pressed = False
        self._hidden: Any = None
        self._last_press: tuple[Any, ...] = ((0, 0),)
        self._unlearned_log = ""
        self._timers = {
            "refresh": timer(0, self.refresh),
            "hover": timer(60, self._hover),
            "redraw": timer(120, self._redraw),
            "learn": timer(500, self._keep_learning),
        }

        def later() -> None:
            self._timers["refresh"].start()

        self._watches = [Watch(events, later) for events in (MODIFIED, MODIFIED, segmentation_events())]
        self._watches.append(Watch((*MODIFIED, slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent), later))
        self._watches.append(Watch((slicer.mrmlScene.EndBatchProcessEvent,), later))
        panel.settings.open()
        panel.status.say("")
        self.refresh()

    def close(self) -> None:
        self._unhide()
        for watch in self._watches:
            watch.follow(None)
        for each in self._timers.values():
            each.stop()
            each.deleteLater()
        for overlay in self._overlays.values():
            overlay.remove()
        self.panel.settings.close()
        self.tool, self._mouse, self._overlays, self._watches, self._timers = None, None, {}, [], {}

    # Events

    def on(self, interactor: Any, event: int, view: Any) -> bool:
        """Whether the event is hidden from the view."""
        if is_busy():
            return True
        shift, control = bool(interactor.GetShiftKey()), bool(interactor.GetControlKey())
        if event in (Event.KeyPressEvent, Event.KeyReleaseEvent):
            return self._on_key((interactor.GetKeySym() or "").lower(), event == Event.KeyPressEvent, shift, control)
        self._mouse = view, tuple(interactor.GetEventPosition()), shift, control
        if event == Event.MouseMoveEvent:
            if not self._view_is_dragged:
                self._hover()
            return self._is_pressed
        if event in (Event.LeftButtonPressEvent, Event.LeftButtonDoubleClickEvent) and not interactor.GetAltKey():
            self._press(view, event == Event.LeftButtonDoubleClickEvent)
            return True
        if event == Event.LeftButtonReleaseEvent and self._is_pressed:
            self._is_pressed = False
            self._act(lambda tool: tool.release(self._pointer()))
            return True
        if event == Event.RightButtonPressEvent and self.tool and self.tool.traces.tracing:
            self.command("accept")
            return True
        if event in (*VIEW_BUTTONS_DOWN, *VIEW_BUTTONS_UP, Event.EnterEvent, Event.LeaveEvent):
            self._view_is_dragged = event in VIEW_BUTTONS_DOWN
        if event == Event.EnterEvent:
            self._end_drag()
            view.sliceView().VTKWidget().setFocus()  # or keys would go to whichever button was last clicked
        elif event == Event.LeaveEvent:
            self._mouse = None
            self._unhide()
            self._hover()
        return False

    def view_changed(self, view: Any) -> None:
        if not is_busy():
            self._draw(self._usable_tool(), [view])
            if self._mouse and not self._view_is_dragged:
                self._timers["hover"].start()

    def command(self, name: str) -> None:
        if name.startswith("changed_"):
            if name.removeprefix("changed_") in REDRAWING:
                self._timers["redraw"].start()
            elif name == "changed_keep_learning" and choices().settings.keep_learning:
                require_scikit_learn()
        elif name == "switch_mode":
            self.panel.set_option("trace", not self.panel.chosen()["trace"])
            self._hover()
        elif name in ("learn", "track", "plot"):
            with self.panel.status.attempt("Working through the frames") as progress:
                self.panel.status.say(getattr(self, f"_{name}")(progress))
            self.refresh()
        elif name in LOOKING or self._may_write():
            self._act(lambda tool: tool.command(name))

    def review(self, points: Sequence[Sequence[float]]) -> None:
        """Proposes a lesion at each (R, A, S) in turn."""
        self._act(lambda tool: tool.review(map(self._scan.to_index, points)))

    def pick(self, count: int, prompt: str, then: Callable[[list[tuple[float, ...]]], str]) -> None:
        """The next clicks draw nothing, but are handed over as (R, A, S)."""
        self._act(lambda tool: tool.pick(count, prompt, lambda points: then([*map(self._scan.to_world, points)])))

    def refresh(self) -> None:
        """Follows whatever changed from outside: the selection, the settings, an undo or a new frame."""
        if is_busy() or not self._watches:  # the work's end brings a refresh
            return
        node = self.effect.parameterSetNode()
        volume, segmentation, segment = self._nodes()
        subjects = node, choices().node, segmentation, volume, slicer.mrmlScene
        for watch, subject in zip(self._watches, subjects, strict=True):
            watch.follow(subject)
        self._timers["refresh"].stop()
        tool = None
        try:
            tool = self._tool()
            index = desk().ledger(segmentation).index(segment)
            name = segmentation.GetSegmentation().GetSegment(segment).GetName()
            self.panel.count.text = f"{name}: {lesions_text(index.count, index.load_ml)}"
        except InputError as error:
            self.panel.count.text = str(error)
        buttons, is_open = self.panel.buttons, bool(tool and tool.traces.tracing)
        buttons["run"].enabled = is_open
        buttons["skip"].enabled = bool(tool and tool.is_reviewing)
        buttons["accept"].enabled = is_open or bool(tool and tool.is_reviewing)
        buttons["track"].visible = bool(sequences.browser_of(volume))
        buttons["plot"].visible = bool(sequences.browser_of(segmentation))
        self._draw(tool, slice_widgets())

    # The tool

    def _nodes(self) -> tuple[Any, Any, str]:
        if (node := self.effect.parameterSetNode()) is None:
            return None, None, ""
        return node.GetSourceVolumeNode(), node.GetSegmentationNode(), node.GetSelectedSegmentID() or ""

    def _tool(self) -> Tool:
        """A new one whenever the segment, the scan or its frame has changed. It also brings `_scan` up to date."""
        volume, segmentation, segment = self._nodes()
        editor = desk().editor(volume, segmentation, segment, self.effect)
        scan = self._scan = cast(NodeCanvas, editor.canvas).scan
        target = scan.stamp, scan.ijk_to_world.tobytes(), segmentation.GetID(), segment
        if not self.tool or self.tool.target != target:
            if self.tool and self.tool.traces.tracing:
                self.panel.status.say("The open trace was dropped, since the segment or the scan changed.", True)
            self.tool = Tool(editor, target)
        self.tool.editor, self.tool.options = editor, Options(**self.panel.chosen())
        return self.tool

    def _usable_tool(self) -> Tool | None:
        """For what the reader did not ask for: a click will say what is wrong."""
        try:
            return self._tool()
        except InputError:
            return None

    def _pointer(self) -> Pointer:
        assert self._mouse is not None
        view, pixel, shift, control = self._mouse
        projection = Projection.of(view.mrmlSliceNode(), self._scan)
        return Pointer(projection.to_point(pixel), projection.plane, projection.zoom, shift, control)

    def _act(self, action: Callable[[Tool], object]) -> None:
        with self.panel.status.attempt("Working") as progress:
            tool = self._tool()
            editor, log = tool.editor, tool.editor.canvas.log
            editor.progress = progress
            try:
                action(tool)
            finally:
                editor.progress = no_progress
            self.panel.status.say(tool.message, tool.failed)
            if tool.look_at:
                look_at(self._scan.to_world(tool.look_at))
                tool.look_at = None
            if editor.setup.settings.keep_learning and log != editor.canvas.log:
                self._unlearned_log = editor.canvas.log
                self._timers["learn"].start()
        self.refresh()

    def _may_write(self) -> bool:
        """If Slicer had to ask about a hidden segment, the click was for its dialog."""
        _, segmentation, segment = self._nodes()
        if not (segmentation and segmentation.GetSegmentation().GetSegment(segment)):
            return True  # the attempt will say what is missing
        return self.effect.confirmCurrentSegmentVisible() == self.effect.ConfirmedWithoutDialog

    def _press(self, view: Any, is_double: bool) -> None:
        assert self._mouse is not None
        _, pixel, *held = self._mouse
        (was_pixel, *was), self._last_press = self._last_press, (pixel, view.mrmlSliceNode().GetSliceOffset(), *held)
        is_repeat = is_double and was == list(self._last_press[1:]) and math.dist(pixel, was_pixel) <= SAME_PLACE_PIXELS
        if is_repeat or not self._may_write():
            return

        def press(tool: Tool) -> None:
            try:
                tool.press(self._pointer())
            except Oblique:
                align(view, self._scan)
                tool.message = "The view was oblique, and has been turned to the scan's slices. Click again."

        self._is_pressed = True
        self._act(press)

    def _end_drag(self) -> None:
        """A dialog can swallow the release of the button."""
        self._is_pressed = False
        if self.tool:
            self.tool.cancel_drag()

    def _hover(self) -> None:
        if is_busy():
            return
        if tool := self._usable_tool():
            tool.leave()
            if self._mouse:
                with suppress(Oblique):
                    tool.hover(self._pointer())
        self._draw(tool, [self._mouse[0]] if self._mouse else slice_widgets())

    def _on_key(self, key: str, is_down: bool, shift: bool, control: bool) -> bool:
        if key.startswith(("shift", "control")) and self._mouse:
            held = (is_down, control) if key.startswith("shift") else (shift, is_down)
            self._mouse = *self._mouse[:2], *held
            self._hover()
        if control or not (name := SHIFTED_KEYS.get(key) if shift and key in SHIFTED_KEYS else KEYS.get(key)):
            return False
        if name == "hide":
            self._hide() if is_down else self._unhide()
        elif is_down:
            self.command(name)
        return True

    def _redraw(self) -> None:
        def redraw(tool: Tool) -> None:
            planes = []
            for view in slice_widgets():
                with suppress(Oblique):
                    planes.append(Projection.of(view.mrmlSliceNode(), self._scan).plane)
            tool.settings_changed(planes)

        if not is_busy():
            self._act(redraw)

    # Learning and time

    def _learn(self, progress: Progress) -> str:
        tool = self._tool()
        require_scikit_learn()
        use_texture(tool.editor.learn(tool.axis))
        if self._tool().traces.tracing:
            return "Texture learned. It drives the next trace."
        return "Texture learned, and chosen as the evidence. It is saved with the scene."

    def _keep_learning(self) -> None:
        with suppress(InputError):  # too little is drawn yet
            tool = self._tool()
            if not is_busy() and tool.editor.canvas.log == self._unlearned_log:
                use_texture(tool.editor.learn(tool.axis))

    def _track(self, progress: Progress) -> str:
        volume, segmentation, segment = self._nodes()
        tracked = sequences.track(volume, segmentation, segment, self._tool().axis, progress)
        segmentation.SetDisplayVisibility(False)  # it would lie over every frame
        sequences.show(tracked.chart)
        self.effect.parameterSetNode().SetAndObserveSegmentationNode(tracked.segmentation)
        self.effect.parameterSetNode().SetSelectedSegmentID(segment)
        return f"Made the sequence {tracked.sequence.GetName()}. Undo does not span frames."

    def _plot(self, progress: Progress) -> str:
        sequences.show(sequences.plot(self._nodes()[1])[1])
        return ""

    # Drawing

    def _hide(self) -> None:
        segmentation = self._nodes()[1]
        display = segmentation.GetDisplayNode() if segmentation else None
        if display and not self._hidden:
            self._hidden = display, display.GetVisibility2D()
            display.SetVisibility2D(False)
            self._draw(self._usable_tool(), slice_widgets())

    def _unhide(self) -> None:
        if self._hidden:
            (display, was), self._hidden = self._hidden, None
            display.SetVisibility2D(was)
            self._draw(self._usable_tool(), slice_widgets())

    def _draw(self, tool: Tool | None, views: list[Any]) -> None:
        for view in views:
            node = view.mrmlSliceNode()
            if node.GetID() not in self._overlays:
                self._overlays[node.GetID()] = Overlay(self.effect, view)
            overlay = self._overlays[node.GetID()]
            if tool and not self._hidden:
                with suppress(Oblique):
                    projection = Projection.of(node, self._scan)
                    overlay.draw(tool.picture(projection.plane), projection)
                    continue
            overlay.clear()
