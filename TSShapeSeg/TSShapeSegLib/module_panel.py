"""The module's page: a Segment Editor with the effect, the lesion table, and what a study needs."""

from typing import Any

import qt
import slicer

from tsshapeseg.errors import InputError
from TSShapeSegLib import EFFECT_NAME, register_effect
from TSShapeSegLib.controls import Status, button, column, fold, row
from TSShapeSegLib.lesion_panel import LesionPanel
from TSShapeSegLib.settings_panel import SettingsPanel
from TSShapeSegLib.study_logic import StudyLogic, reference_volume
from TSShapeSegLib.study_panel import StudyPanel
from TSShapeSegLib.training_panel import TrainingPanel
from TSShapeSegLib.views import slice_widgets
from TSShapeSegLib.watch import MODIFIED, Watch

EDITOR_TAG = "TSShapeSeg"
UNDO_STATES = 10  # as in the Segment Editor module; each holds a copy of the labelmap


class ModulePanel:
    def __init__(self, logic: StudyLogic) -> None:
        register_effect()
        self.logic, self.status = logic, Status()
        self.editor = slicer.qMRMLSegmentEditorWidget()
        self.editor.setMaximumNumberOfUndoStates(UNDO_STATES)
        self.editor.setEffectNameOrder([EFFECT_NAME, "Paint", "Erase", "Draw"])
        self.editor.unorderedEffectsVisible = False
        self.editor.setMRMLSegmentEditorNode(_editor_node())
        self.editor.setMRMLScene(slicer.mrmlScene)
        self.buttons = {
            "start": button("Read the scan in view", "Open its segmentation, or make one.", self._start),
            "phantom": button("Try on a phantom", "Add a made-up FLAIR scan to practise on.", self._try_phantom),
        }
        self.lesions = LesionPanel(logic, self.editor, self.session)
        self.study = StudyPanel(logic, self.editor, self.session)
        self.training = TrainingPanel(logic)
        self.settings = SettingsPanel(self.status, self._pass_on)
        settings, form = fold("Settings")
        form.addRow(self.settings.widget)
        parts = self.editor, self.lesions.widget, self.study.widget, self.training.widget, settings
        self.widget = column(qt.QWidget(), row(*self.buttons.values()), self.status.widget, *parts)
        scene, self._segmentation, self._is_entered = slicer.mrmlScene, None, False
        self._scene = Watch((scene.EndCloseEvent, scene.EndBatchProcessEvent), self._follow_scene)
        self._scene.follow(scene)
        self._selection = Watch(MODIFIED, self._follow_selection)

    def enter(self) -> None:
        self.editor.installKeyboardShortcuts()
        self._is_entered = True
        self._follow_scene()
        if not self.editor.sourceVolumeNode() and _volume_in_view():
            self._start()
        else:
            self._activate()

    def exit(self) -> None:
        self.editor.setActiveEffect(None)
        self.editor.uninstallKeyboardShortcuts()
        self.editor.removeViewObservations()
        self._is_entered = False
        self._selection.follow(None)
        self.settings.close()
        self.lesions.close()

    def cleanup(self) -> None:
        self.exit()
        self._scene.follow(None)

    def open(self, volume: Any, segmentation: Any = None) -> None:
        """Chooses the effect on a segmentation: by default the volume's latest, or a new one."""
        drawn = [
            node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if reference_volume(node) is volume
        ]
        segmentation = segmentation or (drawn[-1] if drawn else self.logic.new_segmentation(volume))
        if (before := self.editor.segmentationNode()) and reference_volume(before) not in (None, volume):
            before.SetDisplayVisibility(False)  # another scan's lesions would lie over this one
        segmentation.SetDisplayVisibility(True)
        self.editor.setSegmentationNode(segmentation)
        self.editor.setSourceVolumeNode(volume)
        self._activate()

    def session(self) -> Any:
        """The effect's, made active if it is not."""
        self._activate()
        if not (effect := self.editor.activeEffect()) or effect.name != EFFECT_NAME:
            raise InputError("Choose a source volume and a segment first.")
        return effect.self().session

    def _activate(self) -> None:
        if self.editor.sourceVolumeNode() and self.editor.currentSegmentID():
            self.editor.setActiveEffectByName(EFFECT_NAME)

    def _pass_on(self, parameter: Any) -> None:
        if (effect := self.editor.activeEffect()) and effect.name == EFFECT_NAME:
            effect.self().command(f"changed_{parameter.name}")

    def _follow_scene(self) -> None:
        if not self._is_entered:
            self.editor.setActiveEffect(None)  # a scene remembers the effect, which would then draw unseen
            return
        self.editor.setMRMLSegmentEditorNode(node := _editor_node())
        self.editor.updateWidgetFromMRML()
        self._selection.follow(node)
        self._follow_selection()
        self.settings.open()
        self.lesions.refresh()

    def _follow_selection(self) -> None:
        segmentation = self._selection.subject.GetSegmentationNode()
        if self._segmentation != (id := segmentation and segmentation.GetID()):
            self._segmentation = id
            self.study.forget()

    def _start(self) -> None:
        with self.status.attempt("Starting"):
            if not (volume := _volume_in_view()):
                raise InputError("No scan is shown. Load one, or try the phantom.")
            self.open(volume)
            self.status.say("")

    def _try_phantom(self) -> None:
        with self.status.attempt("Rendering"):
            self.logic.preset = "ms-lesion"
            self.open(self.logic.add_phantom()[0])
            slicer.app.applicationLogic().FitSliceToAll()
            self.status.say("")


def _editor_node() -> Any:
    if (node := slicer.mrmlScene.GetSingletonNode(EDITOR_TAG, "vtkMRMLSegmentEditorNode")) is None:
        node = slicer.vtkMRMLSegmentEditorNode()
        node.SetSingletonTag(EDITOR_TAG)
        node = slicer.mrmlScene.AddNode(node)
    return node


def _volume_in_view() -> Any:
    shown = (view.sliceLogic().GetSliceCompositeNode().GetBackgroundVolumeID() for view in slice_widgets())
    return next((slicer.mrmlScene.GetNodeByID(id) for id in shown if id), None)
