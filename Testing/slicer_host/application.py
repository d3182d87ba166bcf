"""The scene, the module loader, and the Python modules that only the desktop application has."""

import atexit
import importlib
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from slicer_host import editor, widgets
from slicer_host.strict import Wrapped, faults, guarded, stored
from slicer_host.views import qMRMLSliceWidget

MODULE_FILE = Path(__file__).parents[2] / "TSShapeSeg" / "TSShapeSeg.py"
VIEWS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
LOGICS = {
    "Colors": slicer.vtkMRMLColorLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "SubjectHierarchy": slicer.vtkSlicerSubjectHierarchyModuleLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Sequences": slicer.vtkSlicerSequencesLogic,
    "Plots": slicer.vtkSlicerPlotsLogic,
}


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.parent, self.layout = parent, widgets.QVBoxLayout(parent)

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message, requestedDelay=None, msec=None):
        slicer.app.processEvents()


class qSlicerScriptedLoadableModule(Wrapped):
    title, categories, dependencies, contributors, helpText, acknowledgementText = map(
        stored, ("title", "categories", "dependencies", "contributors", "helpText", "acknowledgementText")
    )


class qSlicerLayoutManager(Wrapped):
    def sliceViewNames(self):
        return tuple(slicer.app._views)

    def sliceWidget(self, name, /):
        return slicer.app._views.get(name)

    def setLayout(self, layout, /):
        self._layout = layout


class Application(Wrapped):
    _signals = "startupCompleted()"
    temporaryPath = property(lambda self: self._folder)

    def __init__(self, main_window):
        self._native = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self._folder = tempfile.mkdtemp(prefix="slicer-host-")
        atexit.register(shutil.rmtree, self._folder, ignore_errors=True)
        self._on_startup = []
        self._layout = qSlicerLayoutManager() if main_window else None
        slicer.mrmlScene = scene = slicer.vtkMRMLScene()
        cache, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(self._folder)
        transfers.SetCacheManager(cache)
        scene.SetCacheManager(cache)
        scene.SetDataIOManager(transfers)
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetTemporaryPath(self._folder)
        self._logic.SetMRMLScene(scene)
        self._logic.SetSliceLogics(vtk.vtkCollection())
        slicer.modules = SimpleNamespace()
        for name, make in LOGICS.items():
            logic = make()
            logic.SetMRMLApplicationLogic(self._logic)
            logic.SetMRMLScene(scene)
            self._logic.SetModuleLogic(name, logic)
            setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))
        slicer.modules.colors.logic().AddDefaultColorNodes()
        crosshair = slicer.vtkMRMLCrosshairNode()
        crosshair.SetCrosshairName("default")
        scene.AddNode(crosshair)
        layout = slicer.vtkMRMLLayoutNode()
        layout.SetSingletonTag("vtkMRMLLayoutNode")
        scene.AddNode(layout)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        self._views = {name: qMRMLSliceWidget(name, VIEWS[name], self._logic) for name in VIEWS if main_window}

    def _connect(self, name, relay):
        self._on_startup.append(relay)

    def processEvents(self):
        self._native.processEvents()
        self._native.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout


def _provide(name, source, names):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({each: getattr(source, each) for each in names})
    return module


def _refuse_to_install(requirements):
    raise RuntimeError(f"The test host does not install {requirements}")


def start(main_window=True):
    """Starts the application, once, and loads the extension as Slicer does. Returns the scripted module's file."""
    if hasattr(slicer, "app"):
        return sys.modules[MODULE_FILE.stem]
    _provide(
        "qt", widgets, [name for name in vars(widgets) if name[0] == "Q" and not name.startswith(("QtC", "QtG", "QtW"))]
    )
    _provide("ctk", widgets, ["ctkCollapsibleButton", "ctkSliderWidget"])
    _provide("SegmentEditorEffects", editor, ["AbstractScriptedSegmentEditorEffect"])
    _provide("qSlicerSegmentationsEditorEffectsPythonQt", editor, ["qSlicerSegmentEditorScriptedEffect"])
    bases = [f"ScriptedLoadableModule{role}" for role in ("", "Widget", "Logic", "Test")]
    slicer.ScriptedLoadableModule = _provide("slicer.ScriptedLoadableModule", sys.modules[__name__], bases)
    slicer.i18n = _provide("slicer.i18n", SimpleNamespace(tr=lambda text: text), ["tr"])
    slicer.qMRMLNodeComboBox = widgets.qMRMLNodeComboBox
    slicer.qMRMLSegmentEditorWidget = editor.qMRMLSegmentEditorWidget
    slicer.qSlicerSegmentEditorAbstractEffect = editor.qSlicerSegmentEditorAbstractEffect
    slicer.util.confirmOkCancelDisplay = widgets.confirm
    slicer.util.pip_install = _refuse_to_install
    slicer.util.mainWindow = lambda: None
    slicer.util.exit = sys.exit
    slicer.app = Application(main_window)

    sys.path.insert(0, str(MODULE_FILE.parent))
    module = importlib.import_module(MODULE_FILE.stem)
    slicer.app._module = getattr(module, MODULE_FILE.stem)(qSlicerScriptedLoadableModule())
    for slot in slicer.app._on_startup:
        guarded(slot)
    if faults:
        raise RuntimeError("\n".join(faults))
    return module
