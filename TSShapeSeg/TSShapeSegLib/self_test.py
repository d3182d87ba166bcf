"""The module's self-test: what only the desktop application can show is tried here, with real events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import TestCase

import numpy as np
import slicer

from tsshapeseg.settings import DEFAULTS
from tsshapeseg.training.phantom import phantom
from TSShapeSegLib import EFFECT_NAME, register_effect
from TSShapeSegLib.study_logic import StudyLogic


@contextmanager
def _phantom(logic: StudyLogic) -> Iterator[tuple[Any, Any, list[tuple[float, ...]]]]:
    """Puts the reader's preset and settings back afterwards."""
    was = logic.preset, logic.settings
    logic.preset, logic.settings = "ms-lesion", DEFAULTS
    try:
        volume, points = logic.add_phantom()
        yield volume, logic.new_segmentation(volume), points
    finally:
        logic.preset, logic.settings = was


def check_logic(test: TestCase, logic: StudyLogic) -> None:
    with _phantom(logic) as (volume, segmentation, points):
        for point in points:
            logic.outline(volume, segmentation, point, propagate=True)
        table = logic.measure(segmentation, volume)
        test.assertEqual(table.count, len(points))
        test.assertAlmostEqual(table.load_ml / (phantom().truth.sum() / 1000), 1, delta=0.3)
        logic.replay(volume, segmentation)


def check_effect(test: TestCase, logic: StudyLogic) -> None:
    register_effect()
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
    view, editor = slicer.app.layoutManager().sliceWidget("Red"), slicer.qMRMLSegmentEditorWidget()
    node, interactor = view.mrmlSliceNode(), view.sliceView().interactor()

    def click(ras: Any, *, shift: bool = False, control: bool = False) -> float:
        """Returns the load."""
        node.JumpSliceByOffsetting(*ras)
        x, y = np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), (*ras, 1))[:2]
        for event in ("MouseMoveEvent", "LeftButtonPressEvent", "LeftButtonReleaseEvent"):
            interactor.SetEventInformation(round(x), round(y), control, shift)
            interactor.InvokeEvent(event)
        interactor.SetEventInformation(round(x), round(y), False, False)
        slicer.app.processEvents()
        return logic.measure(segmentation).load_ml

    with _phantom(logic) as (volume, segmentation, points):
        editor.setMRMLScene(slicer.mrmlScene)
        editor.setMRMLSegmentEditorNode(slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode"))
        editor.setMaximumNumberOfUndoStates(10)
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(volume)
        editor.setActiveEffectByName(EFFECT_NAME)
        try:
            node.SetOrientation("Axial")
            slicer.app.processEvents()
            view.sliceLogic().FitSliceToAll()
            drawn = click(points[1])
            test.assertGreater(drawn, 0.05)
            test.assertIn(f"1 lesion, {drawn:.3f} mL", editor.activeEffect().self().panel.count.text)
            corrected = click(np.add(points[1], (14, 0, 0)).tolist(), shift=True)
            test.assertGreater(corrected, drawn)
            editor.undo()
            test.assertEqual(logic.measure(segmentation).load_ml, drawn)
            editor.redo()
            test.assertEqual(logic.measure(segmentation).load_ml, corrected)
            test.assertEqual(click(points[1], control=True), 0)
        finally:
            editor.setActiveEffect(None)
            editor.removeViewObservations()
            editor.deleteLater()
