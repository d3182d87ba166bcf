"""The verbs, on MRML nodes. They need no main window.

Points are (R, A, S) in millimetres, as Slicer shows them. `plane` is "axial", "coronal" or "sagittal", or a slice node,
whose current slice is then used. `segment` is a segment's id or name, by default the first. Bad input raises
`tsshapeseg.InputError`, and changes nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.settings import Settings
from TSShapeSegLib.choices import choices

if TYPE_CHECKING:
    from tsshapeseg.editing import Editor
    from tsshapeseg.geometry import Contour
    from TSShapeSegLib.desk import Desk
    from TSShapeSegLib.scans import Scan
    from TSShapeSegLib.sequences import Tracked

Ras = Sequence[float]
LESION_COLOUR = (0.95, 0.35, 0.25)
FILL_OPACITY = 0.25  # Slicer's half hides the texture by which a reader judges an outline


def shared_desk() -> Desk:
    from TSShapeSegLib.desk import desk

    return desk()


def segment_id(segmentation: Any, segment: str | None) -> str:
    if segmentation is None:
        raise InputError("No segmentation is given. Make one with new_segmentation.")
    segments = segmentation.GetSegmentation()
    if not segments.GetNumberOfSegments():
        raise InputError(f"{segmentation.GetName()} has no segment. Add one.")
    if segment is None:
        return segments.GetNthSegmentID(0)
    if not (id := segment if segments.GetSegment(segment) else segments.GetSegmentIdBySegmentName(segment)):
        raise InputError(f"{segmentation.GetName()} has no segment {segment!r}.")
    return id


class _Place:
    """A segment on a scan, seen in one kind of plane."""

    def __init__(
        self, volume: Any, segmentation: Any, segment: str | None, plane: Any, progress: Progress = no_progress
    ) -> None:
        from TSShapeSegLib.scans import world_grid
        from TSShapeSegLib.views import Projection

        self.id = segment_id(segmentation, segment)
        self.editor: Editor = shared_desk().editor(volume, segmentation, self.id)
        self.editor.progress = progress
        self.scan: Scan = shared_desk().scan(volume, segmentation)
        self.shown = None if isinstance(plane, str) else Projection.of(plane, self.scan).plane
        self.axis = self.shown.axis if self.shown else world_grid(segmentation, self.scan.volume.grid).axis_of(plane)

    def point(self, ras: Ras) -> tuple[float, ...]:
        point = self.scan.to_index(ras)
        return tuple(self.shown.to_points(self.shown.to_xy(point))) if self.shown else point


class Logic:
    # The scene's choices, which the panels show too

    @property
    def preset(self) -> str:
        return choices().preset

    @preset.setter
    def preset(self, preset: str | PathLike[str]) -> None:
        choices().preset = preset

    @property
    def settings(self) -> Settings:
        return choices().settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        choices().settings = settings

    @property
    def contrasts(self) -> list[Any]:
        """Further volume nodes on the scan's grid."""
        return choices().contrasts

    @contrasts.setter
    def contrasts(self, volumes: list[Any]) -> None:
        choices().contrasts = volumes

    # Nodes

    def add_phantom(self) -> tuple[Any, list[tuple[float, ...]]]:
        """A brain-like FLAIR volume, and a point in each of its lesions."""
        from tsshapeseg.training.phantom import phantom
        from TSShapeSegLib.segments import RAS_TO_LPS

        scan = phantom()
        to_ras = RAS_TO_LPS @ scan.volume.grid.ijk_to_lps
        volume = slicer.util.addVolumeFromArray(
            scan.volume.voxels, to_ras, slicer.mrmlScene.GenerateUniqueName("Phantom")
        )
        volume.GetDisplayNode().AutoWindowLevelOff()
        volume.GetDisplayNode().SetWindowLevelMinMax(80, 800)
        return volume, [tuple((to_ras @ (*click, 1))[:3].tolist()) for click in scan.clicks]

    def new_segmentation(self, volume: Any, segment: str = "Lesions") -> Any:
        """On the volume's grid, with one empty segment that has a terminology entry."""
        from tsshapeseg.files.terminology import TERMINOLOGY_TAG, terminology
        from TSShapeSegLib.scans import volume_of

        volume_of(volume)
        name = slicer.mrmlScene.GenerateUniqueName(f"{volume.GetName()} lesions")
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetOpacity2DFill(FILL_OPACITY)
        node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        id = node.GetSegmentation().AddEmptySegment("", segment, LESION_COLOUR)
        node.GetSegmentation().GetSegment(id).SetTag(TERMINOLOGY_TAG, terminology(self.preset))
        return node

    def save(self, segmentation: Any, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """With Slicer's own writer, whole or not at all. A .seg.nrrd keeps lesion ids and the click log."""
        from tsshapeseg.files.atomic import atomic_path

        if not Path(path).name.endswith(".seg.nrrd"):
            raise InputError(f"The name of {fspath(path)} must end in .seg.nrrd.")
        shared_desk().ledger(segmentation).update()
        with atomic_path(path, overwrite=overwrite) as partial:
            storage = slicer.vtkMRMLSegmentationStorageNode()
            storage.SetFileName(str(partial))
            if not storage.WriteData(segmentation):
                raise InputError(f"Slicer could not write {fspath(path)}.")

    # Drawing

    def outline(
        self,
        volume: Any,
        segmentation: Any,
        centre: Ras,
        through: Sequence[Ras] = (),
        *,
        plane: Any = "axial",
        segment: str | None = None,
        propagate: bool = False,
        subtract: bool = False,
        progress: Progress = no_progress,
    ) -> Contour:
        """Draws the section at `centre`, through boundary points. The contour's points are voxel indices."""
        place = _Place(volume, segmentation, segment, plane, progress)
        points = [place.point(each) for each in through]
        return place.editor.outline(place.point(centre), place.axis, subtract, propagate, through=points)

    def correct(
        self, volume: Any, segmentation: Any, point: Ras, *, plane: Any = "axial", segment: str | None = None
    ) -> Contour:
        """Makes the nearest section pass through a point. If it was propagated, its lesion is propagated again."""
        place = _Place(volume, segmentation, segment, plane)
        at, editor = place.point(point), place.editor
        return editor.correct(at, place.axis, editor.section_to_correct(at, place.axis, editor.last))

    def trace(
        self,
        volume: Any,
        segmentation: Any,
        anchors: Sequence[Ras],
        *,
        plane: Any = "axial",
        segment: str | None = None,
    ) -> Contour:
        """Follows the boundary from each anchor to the next, closes it, and draws it."""
        if len(anchors) < 2:
            raise InputError("A trace needs at least two anchors on the boundary.")
        place = _Place(volume, segmentation, segment, plane)
        tracing = place.editor.begin_trace(place.point(anchors[0]), place.axis)
        for anchor in anchors[1:]:
            tracing = tracing.anchor(place.point(anchor))
        return place.editor.fill(tracing)

    def repair(
        self,
        volume: Any,
        segmentation: Any,
        first: Ras,
        second: Ras,
        *,
        plane: Any = "axial",
        segment: str | None = None,
    ) -> Contour:
        """Traces anew the shorter stretch of a section's boundary between two points."""
        place = _Place(volume, segmentation, segment, plane)
        return place.editor.repair(place.point(first), place.point(second), place.axis)

    def erase(
        self, volume: Any, segmentation: Any, point: Ras, *, plane: Any = "axial", segment: str | None = None
    ) -> None:
        """One section of one slice."""
        place = _Place(volume, segmentation, segment, plane)
        place.editor.erase(place.point(point), place.axis)

    def delete(self, volume: Any, segmentation: Any, point: Ras, *, segment: str | None = None) -> None:
        """A whole 3D lesion."""
        place = _Place(volume, segmentation, segment, "axial")
        place.editor.delete(place.point(point))

    def propagate(
        self,
        volume: Any,
        segmentation: Any,
        point: Ras | None = None,
        *,
        plane: Any = "axial",
        segment: str | None = None,
        progress: Progress = no_progress,
    ) -> list[str]:
        """The lesion at a point, or else each that is drawn on single slices. Returns warnings, as of a leak."""
        place = _Place(volume, segmentation, segment, plane, progress)
        spreads = place.editor.propagate(None if point is None else place.point(point), place.axis)
        return [warning for spread in spreads for warning in spread.warnings]

    def cut_off(
        self, volume: Any, segmentation: Any, point: Ras, *, plane: Any = "axial", segment: str | None = None
    ) -> None:
        """Makes the point's slice the last of the propagated lesion there."""
        place = _Place(volume, segmentation, segment, plane)
        place.editor.cut_off(place.point(point), place.axis)

    def track(
        self,
        volume: Any,
        segmentation: Any,
        *,
        plane: Any = "axial",
        segment: str | None = None,
        progress: Progress = no_progress,
    ) -> Tracked:
        """Follows what is drawn in the current frame of a volume sequence through space and time, as a new sequence."""
        from TSShapeSegLib.sequences import track

        place = _Place(volume, segmentation, segment, plane)
        return track(volume, segmentation, place.id, place.axis, progress)

    def suggest(
        self,
        volume: Any,
        segmentation: Any,
        *,
        plane: Any = "axial",
        segment: str | None = None,
        progress: Progress = no_progress,
    ) -> list[tuple[float, ...]]:
        """Points to outline, in other lesions that look like those drawn, most likely first. It draws nothing."""
        place = _Place(volume, segmentation, segment, plane, progress)
        return [place.scan.to_world(point) for point in place.editor.suggestions(place.axis)]

    def learn_texture(
        self, volume: Any, segmentation: Any, *, plane: Any = "axial", segment: str | None = None
    ) -> None:
        """Trains the region SVM on a segment, keeps it in the scene, and makes it the evidence. Needs scikit-learn."""
        from TSShapeSegLib.desk import use_texture

        place = _Place(volume, segmentation, segment, plane)
        use_texture(place.editor.learn(place.axis))
