"""Visits, agreement, the report and replay, for the segmentation that is being edited."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from tsshapeseg.errors import InputError, Progress
from tsshapeseg.files.tables import write_csv
from tsshapeseg.measure import Agreement, Comparison
from tsshapeseg.measure.visits import names
from TSShapeSegLib.controls import Status, button, fold, node_box, open_page, row, save_path
from TSShapeSegLib.study_logic import StudyLogic, reference_volume

MOST_NAMED = 12


class StudyPanel:
    def __init__(self, logic: StudyLogic, editor: Any, session: Callable[[], Any]) -> None:
        self.logic, self.editor, self.session, self.status = logic, editor, session, Status()
        self.earlier = node_box("vtkMRMLSegmentationNode", "The lesions of this patient's earlier visit.")
        self.earlier_scan = node_box("vtkMRMLScalarVolumeNode", "The scan of the earlier visit.")
        self.reference = node_box("vtkMRMLSegmentationNode", "Another reader's segmentation of this scan.")
        self.aligned = qt.QCheckBox("The visits are aligned already")
        self.aligned.toolTip = "Compare them as the views show them, without registration."
        actions = {
            "compare": ("Compare", "Class each lesion as new, grown, stable and so on.", self._compare),
            "changes": ("Export changes…", "Save the comparison as CSV.", self._changes),
            "seed": ("Seed this visit", "Propose each earlier lesion in turn on this scan.", self._seed),
            "evaluate": ("Evaluate", "Dice, distances, and lesions found and missed.", self._evaluate),
            "report": ("Report…", "Save one HTML page, with the visit and the reference chosen here.", self._report),
            "replay": ("Check the click log", "Draw everything again from its log, and compare.", self._replay),
        }
        self.buttons = {name: button(text, tip, self._attempt(text, do)) for name, (text, tip, do) in actions.items()}
        self.widget, form = fold("Visits, agreement and report")
        form.addRow("Earlier lesions", self.earlier)
        form.addRow("Earlier scan", self.earlier_scan)
        form.addRow(self.aligned)
        form.addRow(row(*(self.buttons[name] for name in ("seed", "compare", "changes"))))
        form.addRow("Reference", self.reference)
        form.addRow(row(*(self.buttons[name] for name in ("evaluate", "report", "replay"))))
        form.addRow(self.status.widget)
        for box in (self.earlier, self.earlier_scan, self.reference):
            box.setMRMLScene(slicer.mrmlScene)
            box.setCurrentNodeID("")
        self.earlier.connect("currentNodeChanged(vtkMRMLNode*)", self._follow_earlier)

    def forget(self) -> None:
        """What was chosen and found for one segmentation must not reach the report of the next."""
        for box in (self.earlier, self.earlier_scan, self.reference):
            box.setCurrentNodeID("")
        self.aligned.checked = False
        self.status.say("")

    def _attempt(self, title: str, action: Callable[[Progress], str]) -> Callable[[], None]:
        def attempt() -> None:
            with self.status.attempt(title) as progress:
                self.status.say(action(progress))

        return attempt

    def _follow_earlier(self) -> None:
        volume = reference_volume(self.earlier.currentNode())
        self.earlier_scan.setCurrentNodeID(volume.GetID() if volume else "")

    def _other(self, box: Any, what: str) -> Any:
        if not (node := box.currentNode()) or node is self.editor.segmentationNode():
            raise InputError(f"Choose {what}: another segmentation than the one being edited.")
        return node

    def _comparison(self, progress: Progress) -> Comparison:
        visits = self._other(self.earlier, "the earlier lesions"), self.editor.segmentationNode()
        scans = self.earlier_scan.currentNode(), self.editor.sourceVolumeNode()
        return self.logic.compare(*visits, *scans, aligned=self.aligned.checked, progress=progress)

    def _agreement(self) -> Agreement:
        return self.logic.evaluate(self.editor.segmentationNode(), self._other(self.reference, "the reference"))

    def _compare(self, progress: Progress) -> str:
        comparison = self._comparison(progress)
        lines = [f"Load {comparison.later.load_ml:,.3f} mL, a change of {comparison.load_change_ml:+,.3f} mL."]
        for status, count in comparison.counts.items():
            if count:
                now = tuple(lesion for each in comparison.changes if each.status == status for lesion in each.later)
                named = now and status != "stable" and len(now) <= MOST_NAMED
                lines.append(f"{count} {status}" + (f": {names(now)}" if named else ""))
        return "\n".join(lines)

    def _changes(self, progress: Progress) -> str:
        if not (path := save_path(self.widget, "Export the changes", "changes.csv")):
            return ""
        write_csv(path, self._comparison(progress).to_csv())
        return f"Saved {path}."

    def _seed(self, progress: Progress) -> str:
        earlier, scans = self._other(self.earlier, "the earlier lesions"), self.earlier_scan.currentNode()
        points = self.logic.seeds(earlier, scans, self.editor.sourceVolumeNode(), progress=progress)
        self.session().review(points)
        return f"{len(points)} earlier lesions are proposed in turn. Enter accepts one, and N skips it."

    def _evaluate(self, progress: Progress) -> str:
        found = self._agreement()
        lines = [f"Dice {found.dice:.3f}. Load {found.load_difference_ml:+,.3f} mL against the reference."]
        if found.mean_distance_mm is not None:
            lines.append(f"Mean distance {found.mean_distance_mm:.2f} mm, Hausdorff {found.hausdorff_mm:.1f} mm.")
        return "\n".join([*lines, f"{len(found.found)} found, {len(found.missed)} missed, {len(found.extra)} extra."])

    def _report(self, progress: Progress) -> str:
        if not (path := save_path(self.widget, "Save the report", "report.html")):
            return ""
        self.logic.report(
            self.editor.segmentationNode(),
            self.editor.sourceVolumeNode(),
            path,
            comparison=self._comparison(progress) if self.earlier.currentNode() else None,
            agreement=self._agreement() if self.reference.currentNode() else None,
            overwrite=True,
        )
        open_page(path)
        return f"Saved {path}."

    def _replay(self, progress: Progress) -> str:
        replayed = self.logic.replay(self.editor.sourceVolumeNode(), self.editor.segmentationNode(), progress=progress)
        return f"The click log gives the same voxels for {', '.join(each.name for each in replayed.segments)}."
