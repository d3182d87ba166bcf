"""The Segment Editor's Qt adaptors, forwarding to Slicer's own editor logic."""

import importlib.util
import sys
from functools import partial
from pathlib import Path

import slicer
import vtk
from PySide6 import QtWidgets

from slicer_host.strict import Wrapped, faults, guarded, native, stored
from slicer_host.widgets import QWidget, confirm

EditorLogic = slicer.vtkSlicerSegmentEditorLogic
VIEW_EVENTS = [
    *(f"{side}Button{what}" for side in ("Left", "Middle", "Right") for what in ("Press", "Release", "DoubleClick")),
    *("MouseMove", "MouseWheelForward", "MouseWheelBackward", "KeyPress", "KeyRelease", "Enter", "Leave"),
]
RESERVED_KEYS = [*"0123456789zyqwi/*,.<>", "space", "Escape"]
registered = {}


class AbstractScriptedSegmentEditorEffect:
    def __init__(self, scriptedEffect):
        self.scriptedEffect = scriptedEffect

    def register(self):
        registered.setdefault(self.scriptedEffect.name, self.scriptedEffect)

    def cleanup(self):
        pass


class qSlicerSegmentEditorAbstractEffect(Wrapped):
    ModificationModeSet, ModificationModeAdd, ModificationModeRemove = range(3)
    NotConfirmed, ConfirmedWithoutDialog, ConfirmedWithDialog = range(3)


class qSlicerSegmentEditorScriptedEffect(qSlicerSegmentEditorAbstractEffect):
    name, title, perSegment, requireSegments = map(stored, ("name", "title", "perSegment", "requireSegments"))

    def __init__(self, parent, /):
        self._editor, self._active = None, False

    def setPythonSource(self, path, /):
        """Like Slicer's loader, this replaces a package that does not export the effect's class."""
        path = Path(path)
        class_name = path.stem if path.stem.endswith("Effect") else path.stem + "Effect"
        module = sys.modules.get(path.parent.name)
        if not hasattr(module, class_name):
            spec = importlib.util.spec_from_file_location(path.parent.name, path)
            module = sys.modules[path.parent.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        self._self = getattr(module, class_name)(self)
        return True

    def _hook(self, name, *arguments):
        return guarded(getattr(self._self, name), *arguments)

    def self(self):
        return self._self

    def active(self):
        return self._active

    def parameterSetNode(self):
        return self._editor._logic.GetSegmentEditorNode()

    def parameter(self, name, /):
        node = self.parameterSetNode()
        return (node and node.GetAttribute(f"{self.name}.{name}")) or ""

    def setParameter(self, name, value, /):
        if type(value) not in (str, int, float):
            raise TypeError(f"A parameter cannot be {value!r}.")
        self.parameterSetNode().SetAttribute(f"{self.name}.{name}", str(value))
        if self._active:
            self._hook("updateGUIFromMRML")

    def setParameterDefault(self, name, value, /):
        if not self.parameter(name):
            self.setParameter(name, value)

    def addOptionsWidget(self, widget, /):
        self._options.layout().addWidget(native(widget))

    def addActor2D(self, view, actor, /):
        view._renderer.AddViewProp(actor)
        self.scheduleRender(view)

    def removeActor2D(self, view, actor, /):
        view._renderer.RemoveViewProp(actor)
        self.scheduleRender(view)

    def scheduleRender(self, view, /):
        view._native.update()

    def saveStateForUndo(self):
        self._editor.saveStateForUndo()

    def confirmCurrentSegmentVisible(self):
        logic = self._editor._logic
        if logic.IsSelectedSegmentVisible():
            return self.ConfirmedWithoutDialog
        if not confirm("The selected segment is hidden. Show it?"):
            return self.NotConfirmed
        logic.GetSegmentationNode().GetDisplayNode().SetVisibility(True)
        logic.GetSegmentationNode().GetDisplayNode().SetSegmentVisibility(logic.GetCurrentSegmentID(), True)
        return self.ConfirmedWithDialog

    def modifySelectedSegmentByLabelmap(self, labelmap, mode, /):
        logic = self._editor._logic
        self.modifySegmentByLabelmap(logic.GetSegmentationNode(), logic.GetCurrentSegmentID(), labelmap, mode, False)

    def modifySegmentByLabelmap(self, node, segment, labelmap, mode, bypass_masking, /):
        mode = getattr(EditorLogic, "ModificationMode" + ("Set", "Add", "Remove")[mode])
        self._editor._logic.ModifySegmentByLabelmap(node, segment, labelmap, mode, self.perSegment, bypass_masking)


class qMRMLSegmentEditorWidget(QWidget):
    """As in Slicer, the parameter node holds the selection and the active effect, and the widget follows it."""

    unorderedEffectsVisible = stored("unorderedEffectsVisible")

    def __init__(self):
        super().__init__()
        self._effects, self._effect, self._observed, self._node_tag = {}, None, [], None
        self._logic, self._shown = EditorLogic(), (None, None)
        column, row = QtWidgets.QVBoxLayout(self._native), QtWidgets.QHBoxLayout()
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        self._segments = QtWidgets.QComboBox()
        self._segments.activated.connect(lambda _: self.setCurrentSegmentID(self._segments.currentData()))
        row.addWidget(self._segments)
        for name, prototype in registered.items():
            effect = self._effects[name] = prototype._hook("clone")
            effect._editor, effect._options = self, QtWidgets.QWidget(visible=False)
            QtWidgets.QVBoxLayout(effect._options).setContentsMargins(0, 0, 0, 0)
            effect._hook("setupOptionsFrame")
            column.addWidget(effect._options)
            button = QtWidgets.QPushButton(native(effect._hook("icon")), name, toolTip=effect._hook("helpText"))
            button.clicked.connect(lambda *_, name=name: self.setActiveEffectByName(name))
            row.addWidget(button)
        for text, action in {"Add segment": self._logic.AddEmptySegment, "Undo": self.undo, "Redo": self.redo}.items():
            row.addWidget(QtWidgets.QPushButton(text, clicked=lambda *_, action=action: action()))

    def setMRMLScene(self, scene, /):
        self._logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self._logic.SetMRMLScene(scene)
        scene.AddObserver(scene.EndCloseEvent, lambda *_: self._initialise())

    def setMRMLSegmentEditorNode(self, node, /):
        if node is not self.mrmlSegmentEditorNode():
            if self._node_tag is not None:
                self.mrmlSegmentEditorNode().RemoveObserver(self._node_tag)
            self._logic.SetSegmentEditorNode(node)
            self._node_tag = node.AddObserver("ModifiedEvent", lambda *_: guarded(self.updateWidgetFromMRML))
            self._initialise()

    def _initialise(self):
        if self.mrmlSegmentEditorNode():
            for effect in self._effects.values():
                effect._hook("setMRMLDefaults")
            self.updateWidgetFromMRML()

    def updateWidgetFromMRML(self):
        node, scene = self.mrmlSegmentEditorNode(), self._logic.GetMRMLScene()
        if not scene or scene.IsClosing() or scene.IsBatchProcessing():
            return
        segmentation, was = self.segmentationNode(), self._shown
        self._shown = segmentation, self.sourceVolumeNode()
        if segmentation and segmentation is not was[0]:
            segmentation.CreateDefaultDisplayNodes()
            self._logic.SelectFirstSegment(False)
            self.setSourceVolumeNode(
                segmentation.GetNodeReference(segmentation.GetReferenceImageGeometryReferenceRole())
            )
        if (volume := self.sourceVolumeNode()) and volume is not was[1]:
            for view in slicer.app._views.values():
                view.sliceLogic().GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
        self._segments.clear()
        for id in segmentation.GetSegmentation().GetSegmentIDs() if segmentation else ():
            self._segments.addItem(segmentation.GetSegmentation().GetSegment(id).GetName(), id)
        self._segments.setCurrentIndex(self._segments.findData(self.currentSegmentID()))
        if (effect := self._effects.get(node.GetActiveEffectName())) is not self._effect:
            self._switch_to(effect)

    def _switch_to(self, effect):
        self.removeViewObservations()
        was, self._effect = self._effect, effect
        if was:
            was._hook("deactivate")
            was._active = False
            was._options.hide()
        if effect:
            self._observe_views()
            effect._options.show()
            effect._active = True
            effect._hook("updateGUIFromMRML")
            effect._hook("activate")

    def mrmlSegmentEditorNode(self):
        return self._logic.GetSegmentEditorNode()

    def setSegmentationNode(self, node, /):
        if node is not self.segmentationNode():
            self._logic.SetSegmentationNode(node)
            self.setActiveEffect(None)

    def segmentationNode(self):
        return self._logic.GetSegmentationNode()

    def setSourceVolumeNode(self, node, /):
        self._logic.SetSourceVolumeNode(node)

    def sourceVolumeNode(self):
        return self._logic.GetSourceVolumeNode()

    def setCurrentSegmentID(self, segment, /):
        self._logic.SetCurrentSegmentID(segment)

    def currentSegmentID(self):
        return self._logic.GetCurrentSegmentID()

    def setMaximumNumberOfUndoStates(self, count, /):
        self._logic.SetMaximumNumberOfUndoStates(count)

    def setEffectNameOrder(self, names, /):
        assert all(isinstance(name, str) for name in names)

    def saveStateForUndo(self):
        self._logic.SaveStateForUndo()

    def undo(self):
        if self._logic.CanUndo():
            self._logic.Undo()

    def redo(self):
        if self._logic.CanRedo():
            self._logic.Redo()

    def activeEffect(self):
        return self._effect

    def setActiveEffect(self, effect, /):
        self.mrmlSegmentEditorNode().SetActiveEffectName(effect.name if effect else "")

    def setActiveEffectByName(self, name, /):
        self.setActiveEffect(self._effects.get(name))

    def installKeyboardShortcuts(self):
        actions = {"z": self.undo, "y": self.redo, "Escape": partial(self.setActiveEffect, None)}
        for view in slicer.app._views.values():
            view._shortcuts = {key: actions.get(key, lambda: None) for key in RESERVED_KEYS}

    def uninstallKeyboardShortcuts(self):
        for view in slicer.app._views.values():
            view._shortcuts = {}

    def _observe_views(self):
        for view in slicer.app._views.values():
            for name in VIEW_EVENTS:
                tag = []
                tag.append(view._interactor.AddObserver(name + "Event", partial(self._on_event, view, tag), 1.0))
                self._observed.append((view._interactor, tag[0]))
            node = view.mrmlSliceNode()
            self._observed.append((node, node.AddObserver("ModifiedEvent", partial(self._on_view, view), 1.0)))

    def removeViewObservations(self):
        for subject, tag in self._observed:
            subject.RemoveObserver(tag)
        self._observed = []

    def _on_event(self, view, tag, interactor, name):
        consumed = self._effect._hook("processInteractionEvents", interactor, getattr(vtk.vtkCommand, name), view)
        if type(consumed) is not bool:
            faults.append(f"processInteractionEvents returned {consumed!r} for {name}")
        if command := interactor.GetCommand(tag[0]):
            command.SetAbortFlag(consumed is True)

    def _on_view(self, view, node, name):
        if slicer.mrmlScene.IsClosing():
            return
        self._effect._hook("processViewNodeEvents", node, vtk.vtkCommand.ModifiedEvent, view)
