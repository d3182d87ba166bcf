"""The live lesion table."""

from collections.abc import Callable
from typing import Any

import qt

from tsshapeseg.errors import InputError
from tsshapeseg.measure import LOCATIONS, Lesion, LesionTable
from TSShapeSegLib.busy import is_busy
from TSShapeSegLib.choices import choices
from TSShapeSegLib.controls import Status, button, fold, label, row, save_path, silenced, timer
from TSShapeSegLib.desk import desk
from TSShapeSegLib.ledger import lesions_text
from TSShapeSegLib.segments import RAS_TO_LPS, to_world
from TSShapeSegLib.study_logic import StudyLogic
from TSShapeSegLib.views import look_at
from TSShapeSegLib.watch import MODIFIED, Watch, segmentation_events

COLUMNS = {
    "Id": "d",
    "Volume, mm³": ",.1f",
    "Long, mm": ".1f",
    "Across": ".1f",
    "Slices": "d",
    "Segment": "",
    "Location": "",
}


class LesionPanel:
    """Follows the segmentation of a Segment Editor widget. `session` gives the active effect, to pick points with."""

    def __init__(self, logic: StudyLogic, editor: Any, session: Callable[[], Any]) -> None:
        self.logic, self.editor, self.session, self.status = logic, editor, session, Status()
        self.lesions: list[Lesion] = []
        self._rows: list[tuple[Any, ...]] = []
        self._items: list[list[Any]] = []  # PythonQt may free an item that Python no longer holds
        self._selected: tuple[str, int] | None = None
        self._order = 0, False

        self.table, self.totals = qt.QTableWidget(), label()
        self.table.setColumnCount(len(COLUMNS))
        self.table.setHorizontalHeaderLabels(list(COLUMNS))
        self.table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        self.table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        self.table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.table.resizeColumnsToContents()
        self.table.setColumnWidth(0, 45)
        self.table.minimumHeight = 190
        self.table.verticalHeader().visible = False
        self.table.horizontalHeader().stretchLastSection = True
        self.table.horizontalHeader().connect("sectionClicked(int)", self.sort)
        self.table.connect("cellClicked(int,int)", self.choose)
        self.table.connect("currentCellChanged(int,int,int,int)", self.choose)
        self.location = qt.QComboBox()
        self.location.editable, self.location.toolTip = True, "One of these, or your own words."
        self.location.addItems(["", *LOCATIONS])
        self.buttons = {
            "locate": button("Set location", "Give the selected lesion this location.", self._locate),
            "split": button("Split", "Count two touching lesions apart: click in each.", self._split),
            "join": button("Join", "Take back the split of the selected lesion.", self._join),
            "export": button("Export…", "Save every measure of every lesion as CSV.", self._export),
        }
        self.widget, form = fold("Lesions", collapsed=False)
        for part in (self.totals, self.table, row(self.location, *self.buttons.values()), self.status.widget):
            form.addRow(part)
        self._timer = timer(0, self.refresh)
        events = MODIFIED, MODIFIED, segmentation_events()
        self._watches = [Watch(each, lambda: self._timer.start()) for each in events]

    def close(self) -> None:
        self._timer.stop()
        for watch in self._watches:
            watch.follow(None)

    def refresh(self) -> None:
        if is_busy():
            return
        node = self.editor.mrmlSegmentEditorNode()
        segmentation = node and node.GetSegmentationNode()
        for watch, subject in zip(self._watches, (node, choices().node, segmentation), strict=True):
            watch.follow(subject)
        try:
            table = desk().ledger(segmentation).table()
        except InputError as error:
            self.totals.text = str(error)
            self._fill([], {})
            return
        names = {id: segmentation.GetSegmentation().GetSegment(id).GetName() or id for id in table.segments}
        self.totals.text = _totals(table, names)
        self._fill(list(table.lesions), names)

    def sort(self, column: int) -> None:
        """A second click on a heading reverses the order."""
        self._order = column, self._order == (column, False)
        headings = [name + (" ▲", " ▼")[self._order[1]] * (at == column) for at, name in enumerate(COLUMNS)]
        self.table.setHorizontalHeaderLabels(headings)
        self.refresh()

    def choose(self, at: int) -> None:
        if 0 <= at < len(self.lesions):
            lesion, segmentation = self.lesions[at], self.editor.segmentationNode()
            self._selected = lesion.segment, lesion.id
            self.location.setEditText(lesion.location)
            with self.status.attempt("Lesions"):
                lps = desk().ledger(segmentation).grid.to_lps(lesion.inside)
                look_at(tuple((to_world(segmentation) @ RAS_TO_LPS @ (*lps, 1))[:3].tolist()))

    def _fill(self, lesions: list[Lesion], names: dict[str, str]) -> None:
        """Rewrites only the cells that changed, which keeps hundreds of rows quick."""
        column, backwards = self._order
        pairs = sorted(
            ((_values(each, names), each) for each in lesions), key=lambda pair: pair[0][column], reverse=backwards
        )
        with silenced(self.table):
            self.table.setRowCount(len(pairs))
            del self._items[len(pairs) :], self._rows[len(pairs) :]
            for at, (values, _) in enumerate(pairs):
                if at == len(self._items):
                    self._items.append([qt.QTableWidgetItem() for _ in COLUMNS])
                    self._rows.append((None,) * len(COLUMNS))
                    for place, item in enumerate(self._items[at]):
                        self.table.setItem(at, place, item)
                if values != self._rows[at]:
                    for item, value, was, form in zip(
                        self._items[at], values, self._rows[at], COLUMNS.values(), strict=True
                    ):
                        if value != was:
                            item.setText(format(value, form))
                    self._rows[at] = values
            self.lesions = [lesion for _, lesion in pairs]
            keys = [(lesion.segment, lesion.id) for lesion in self.lesions]
            if self._selected not in keys:
                self._selected = None
                self.table.clearSelection()
            elif self.table.currentRow() != (at := keys.index(self._selected)):
                self.table.selectRow(at)

    def _change_selected(self, change: Callable[[Any, int, str], None]) -> None:
        with self.status.attempt("Lesions"):
            if not self._selected:
                raise InputError("Select a lesion in the table first.")
            self.editor.saveStateForUndo()
            change(self.editor.segmentationNode(), self._selected[1], self._selected[0])
            self.status.say("")

    def _locate(self) -> None:
        words = self.location.currentText
        self._change_selected(lambda node, lesion, segment: self.logic.locate(node, lesion, words, segment=segment))

    def _join(self) -> None:
        self._change_selected(lambda node, lesion, segment: self.logic.join(node, lesion, segment=segment))

    def _split(self) -> None:
        def split(points: list[tuple[float, ...]]) -> str:
            self.editor.saveStateForUndo()
            ids = self.logic.split(self.editor.segmentationNode(), points, segment=self.editor.currentSegmentID())
            return f"Split into lesions {' and '.join(map(str, ids))}."

        with self.status.attempt("Lesions"):
            if self._selected:
                self.editor.setCurrentSegmentID(self._selected[0])
            self.session().pick(2, "Click inside each of the two lesions that touch. Delete gives up.", split)

    def _export(self) -> None:
        with self.status.attempt("Measuring"):
            if path := save_path(self.widget, "Export the lesion table", "lesions.csv"):
                self.logic.export(self.editor.segmentationNode(), self.editor.sourceVolumeNode(), path, overwrite=True)
                self.status.say(f"Saved {path}.")


def _values(lesion: Lesion, names: dict[str, str]) -> tuple[Any, ...]:
    sizes = lesion.volume_mm3, lesion.longest.length_mm, lesion.perpendicular.length_mm, len(lesion.areas_mm2)
    return lesion.id, *sizes, names[lesion.segment], lesion.location


def _totals(table: LesionTable, names: dict[str, str]) -> str:
    settings, lines = table.settings, [lesions_text(table.count, table.load_ml)]
    smallest = f", from {settings.min_volume_mm3:g} mm³" if settings.min_volume_mm3 else ""
    lines[0] += f" ({settings.connectivity}-connected{smallest})"
    if len(names) > 1:
        lines += [f"{names[id]}: {lesions_text(*total)}" for id, total in table.by_segment.items()]
    if any(lesion.location for lesion in table.lesions):
        lines += [f"{where or 'no location'}: {lesions_text(*total)}" for where, total in table.by_location.items()]
    return "\n".join(lines)
