"""Small pieces that the panels are made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer

from tsshapeseg.errors import Cancelled, InputError, Progress
from TSShapeSegLib.busy import busy


def column(widget: Any, *parts: Any) -> Any:
    layout = qt.QVBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return widget


def row(*parts: Any) -> Any:
    widget = qt.QWidget()
    layout = qt.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return widget


def fold(title: str, *, collapsed: bool = True) -> tuple[Any, Any]:
    """A collapsible section, and its form."""
    widget = ctk.ctkCollapsibleButton()
    widget.text = title
    form = qt.QFormLayout(widget)
    widget.collapsed = collapsed
    return widget, form


def button(text: str, tip: str, action: Callable[[], object]) -> Any:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", lambda: action())
    return widget


def label() -> Any:
    """Plain text, so that a segment's name is never taken for markup."""
    widget = qt.QLabel()
    widget.setTextFormat(qt.Qt.PlainText)
    widget.wordWrap = True
    return widget


def node_box(kind: str, tip: str) -> Any:
    """It lists nothing until it is given the scene."""
    box = slicer.qMRMLNodeComboBox()
    box.nodeTypes, box.toolTip = [kind], tip
    box.noneEnabled, box.addEnabled, box.removeEnabled = True, False, False
    return box


def save_path(parent: Any, title: str, name: str) -> Path | None:
    """Asks where to save a file like `name`. The dialog has asked about overwriting, but only for the name typed."""
    suffix = Path(name).suffix
    if not (typed := qt.QFileDialog.getSaveFileName(parent, title, name, f"*{suffix}")):
        return None
    if typed.lower().endswith(suffix):
        return Path(typed)
    if (path := Path(typed + suffix)).exists():
        raise InputError(f"{path} exists already. Pick it in the dialog to replace it, or choose another name.")
    return path


def open_page(path: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))


def timer(milliseconds: int, action: Callable[[], object]) -> Any:
    """Fires once, a while after it was last started."""
    result = qt.QTimer()
    result.setSingleShot(True)
    result.setInterval(milliseconds)
    result.connect("timeout()", lambda: action())
    return result


@contextmanager
def silenced(*widgets: Any) -> Iterator[None]:
    were = [widget.blockSignals(True) for widget in widgets]
    try:
        yield
    finally:
        for widget, was in zip(widgets, were, strict=True):
            widget.blockSignals(was)


class Status:
    """The line in which a panel answers."""

    def __init__(self) -> None:
        self.widget, self.failed = label(), False

    def say(self, text: str, failed: bool = False) -> None:
        self.widget.text = text
        if failed != self.failed:
            self.widget.styleSheet, self.failed = "color: #d9480f" if failed else "", failed

    @contextmanager
    def attempt(self, title: str) -> Iterator[Progress]:
        """Long work gets a progress dialog, and bad input an answer in words."""
        try:
            with busy(title) as progress:
                yield progress
        except InputError as error:
            self.say(str(error), True)
        except Cancelled:
            self.say("Cancelled. Nothing was changed.")
