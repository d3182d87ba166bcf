"""The parts of `qt`, `ctk` and Slicer's widgets that the extension uses, as PythonQt exposes them."""

from pathlib import Path

import slicer
from PySide6 import QtCore, QtGui, QtWidgets

from slicer_host.strict import Wrapped, native, stored

answers = []
"""What the next dialogs return, first to last. With none left, a real dialog opens."""
opened = []
"""The files that would have been shown in a browser."""


class Qt:
    ApplicationModal = QtCore.Qt.WindowModality.ApplicationModal
    PlainText = QtCore.Qt.TextFormat.PlainText


class QAbstractItemView:
    SelectRows = QtWidgets.QAbstractItemView.SelectionBehavior.SelectRows
    SingleSelection = QtWidgets.QAbstractItemView.SelectionMode.SingleSelection
    NoEditTriggers = QtWidgets.QAbstractItemView.EditTrigger.NoEditTriggers


class QIcon(Wrapped):
    def _make(self, path):
        return QtGui.QIcon(str(Path(path).resolve(strict=True)))


class QTimer(Wrapped):
    _make = QtCore.QTimer
    _methods = "setSingleShot setInterval start stop deleteLater"
    _signals = "timeout()"


class QWidget(Wrapped):
    _make = QtWidgets.QWidget
    _properties = "enabled visible toolTip styleSheet objectName minimumHeight windowTitle"
    _methods = "show close deleteLater setFocus"


class QLayout(Wrapped):
    _methods = "addWidget setContentsMargins"


class QBoxLayout(QLayout):
    _methods = "addLayout addStretch"


class QVBoxLayout(QBoxLayout):
    _make = QtWidgets.QVBoxLayout


class QHBoxLayout(QBoxLayout):
    _make = QtWidgets.QHBoxLayout


class QFormLayout(QLayout):
    _make = QtWidgets.QFormLayout
    _methods = "addRow"


class QLabel(QWidget):
    _make = QtWidgets.QLabel
    _properties = "text wordWrap"
    _methods = "setTextFormat"


class QAbstractButton(QWidget):
    _properties = "text checked"
    _methods = "click"
    _signals = "clicked()"


class QPushButton(QAbstractButton):
    _make = QtWidgets.QPushButton


class QCheckBox(QAbstractButton):
    _make = QtWidgets.QCheckBox
    _signals = "toggled(bool)"


class QRadioButton(QAbstractButton):
    _make = QtWidgets.QRadioButton
    _signals = "toggled(bool)"


class QComboBox(QWidget):
    _make = QtWidgets.QComboBox
    _properties = "currentIndex editable"
    _read_only = "count currentText"
    _methods = "addItems setItemText setEditText"
    _signals = "currentIndexChanged(int) activated(int)"


class QProgressDialog(QWidget):
    _make = QtWidgets.QProgressDialog
    _properties = "labelText value maximum autoClose autoReset"
    _read_only = "wasCanceled"
    _methods = "setWindowModality"


class QHeaderView(QWidget):
    _properties = "stretchLastSection"
    _signals = "sectionClicked(int)"


class QTableWidgetItem(Wrapped):
    _make = QtWidgets.QTableWidgetItem
    _methods = "text setText"


class QTableWidget(QWidget):
    _make = QtWidgets.QTableWidget
    _read_only = "rowCount"
    _methods = """setColumnCount setHorizontalHeaderLabels setSelectionBehavior setSelectionMode setEditTriggers
        setRowCount clearSelection setItem currentRow selectRow resizeColumnsToContents setColumnWidth"""
    _signals = "cellClicked(int,int) currentCellChanged(int,int,int,int)"

    def horizontalHeader(self):
        return QHeaderView._of(self._native.horizontalHeader())

    def verticalHeader(self):
        return QHeaderView._of(self._native.verticalHeader())

    def item(self, row, column, /):
        return QTableWidgetItem._of(self._native.item(row, column))


def _ask(dialog, *arguments):
    if answers:
        return str(answers.pop(0))
    chosen = dialog(*map(native, arguments))
    return chosen if isinstance(chosen, str) else chosen[0]


class QFileDialog:
    getOpenFileName = staticmethod(lambda *arguments: _ask(QtWidgets.QFileDialog.getOpenFileName, *arguments))
    getSaveFileName = staticmethod(lambda *arguments: _ask(QtWidgets.QFileDialog.getSaveFileName, *arguments))
    getExistingDirectory = staticmethod(lambda *arguments: _ask(QtWidgets.QFileDialog.getExistingDirectory, *arguments))


class QUrl:
    fromLocalFile = staticmethod(QtCore.QUrl.fromLocalFile)


class QDesktopServices:
    openUrl = staticmethod(lambda url: opened.append(url.toLocalFile()))


def confirm(text, windowTitle=None):
    if answers:
        return answers.pop(0)
    return QtWidgets.QMessageBox.question(None, windowTitle, text) == QtWidgets.QMessageBox.StandardButton.Yes


class ctkCollapsibleButton(QWidget):
    def __init__(self):
        super().__init__()
        self._native.setContentsMargins(0, 24, 0, 0)
        self._header = QtWidgets.QPushButton(self._native, checkable=True, minimumWidth=2000)
        self._header.setStyleSheet("text-align: left; padding: 3px 8px; border: none; background: #dcdfe3")
        self._header.toggled.connect(lambda folded: self._native.setMaximumHeight(24 if folded else 100_000))

    text = property(lambda self: self._header.text(), lambda self, text: self._header.setText(text))
    collapsed = property(lambda self: self._header.isChecked(), lambda self, on: self._header.setChecked(on))


def _of_spin_box(name):
    def assign(self, value):
        if not self._box.setProperty(name, value):
            raise TypeError(f"{name} cannot be {value!r}")
        self._follow()

    return property(lambda self: self._box.property(name), assign)


class ctkSliderWidget(QWidget):
    _signals = "valueChanged(double)"
    pageStep = stored("pageStep")
    decimals, minimum, maximum, singleStep, suffix, value = map(
        _of_spin_box, ("decimals", "minimum", "maximum", "singleStep", "suffix", "value")
    )

    def __init__(self):
        super().__init__()
        self._box = box = QtWidgets.QDoubleSpinBox()
        self._slider = QtWidgets.QSlider(QtCore.Qt.Orientation.Horizontal, maximum=1000)
        row = QtWidgets.QHBoxLayout(self._native)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self._slider)
        row.addWidget(box)
        self._slider.sliderMoved.connect(
            lambda at: box.setValue(box.minimum() + at / 1000 * (box.maximum() - box.minimum()))
        )

    def _follow(self):
        span = self._box.maximum() - self._box.minimum() or 1
        self._slider.setValue(round(1000 * (self._box.value() - self._box.minimum()) / span))

    def _connect(self, name, relay):
        self._box.valueChanged.connect(lambda value: self._native.signalsBlocked() or relay(value))


class qMRMLNodeComboBox(QWidget):
    _make = QtWidgets.QComboBox
    _signals = "currentNodeChanged(vtkMRMLNode*) nodeActivated(vtkMRMLNode*)"
    nodeTypes, noneEnabled, addEnabled, removeEnabled = map(
        stored, ("nodeTypes", "noneEnabled", "addEnabled", "removeEnabled")
    )

    def setMRMLScene(self, scene, /):
        if not self._native.count():
            self._native.addItem("None", "")
            for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
                scene.AddObserver(event, self._fill)
            self._fill()

    def _fill(self, *_):
        nodes = {node.GetID(): node for kind in self.nodeTypes for node in slicer.util.getNodesByClass(kind)}
        for row in reversed(range(1, self._native.count())):
            if nodes.pop(self._native.itemData(row), None) is None:
                if row == self._native.currentIndex():
                    self._native.setCurrentIndex(0)
                self._native.removeItem(row)
        for node_id, node in nodes.items():
            self._native.addItem(node.GetName(), node_id)

    def currentNode(self):
        return slicer.mrmlScene.GetNodeByID(self._native.currentData() or "")

    def setCurrentNodeID(self, node_id, /):
        self._native.setCurrentIndex(self._native.findData(node_id))

    def _connect(self, name, relay):
        signal = self._native.activated if name == "nodeActivated" else self._native.currentIndexChanged
        signal.connect(lambda _: relay(self.currentNode()))
