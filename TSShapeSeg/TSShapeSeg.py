"""The scripted module. Slicer runs this file at every start, so it imports little."""

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from TSShapeSegLib import register_effect
from TSShapeSegLib.study_logic import StudyLogic


class TSShapeSeg(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "TSShapeSeg"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations", "SegmentEditor", "Sequences", "Plots"]
        parent.contributors = ["The TSShapeSeg developers"]
        parent.helpText = _(
            "Outline lesions with one click, and read off their count and load. The same effect, Lesion contour, is "
            "in the Segment Editor. This is research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "It builds on Shepherd's thesis on shape priors and texture, and on the propagation of Chiverton et al."
        )
        slicer.app.connect("startupCompleted()", register_effect)


class TSShapeSegLogic(StudyLogic, ScriptedLoadableModuleLogic):
    """Every verb, on MRML nodes: see `TSShapeSegLib.logic` and `TSShapeSegLib.study_logic`."""


class TSShapeSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from TSShapeSegLib.module_panel import ModulePanel

        super().setup()
        self.logic = TSShapeSegLogic()
        self.panel = ModulePanel(self.logic)
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class TSShapeSegTest(ScriptedLoadableModuleTest):
    """Runs on a rendered phantom, so it downloads nothing."""

    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        for test in (self.test_logic, self.test_effect):
            self.setUp()
            test()

    def test_logic(self) -> None:
        from TSShapeSegLib.self_test import check_logic

        check_logic(self, TSShapeSegLogic())
        self.delayDisplay("The logic outlines, propagates and measures.")

    def test_effect(self) -> None:
        from TSShapeSegLib.self_test import check_effect

        if slicer.app.layoutManager() is None:
            self.delayDisplay("There is no main window, so the effect is not tried.")
            return
        check_effect(self, TSShapeSegLogic())
        self.delayDisplay("The effect draws, corrects, undoes and erases.")
