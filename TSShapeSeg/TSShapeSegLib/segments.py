"""A segmentation node's voxels and tags. Boxes and regions are (k, j, i) indices of its reference geometry."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid, Region
from tsshapeseg.geometry.region import Box

LABELMAP = "Binary labelmap"
GEOMETRY = "Reference image geometry"
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])


def matrix_of(fill: Any) -> np.ndarray:
    """The result of a VTK method that fills in a 4 x 4 matrix."""
    matrix = vtk.vtkMatrix4x4()
    fill(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def to_world(node: Any) -> np.ndarray:
    """From a node's own RAS to the views'."""
    if (transform := node.GetParentTransformNode()) is None:
        return np.eye(4)
    if not transform.IsTransformToWorldLinear():
        raise InputError(f"{node.GetName()} is under a non-linear transform. Harden the transform first.")
    return matrix_of(transform.GetMatrixTransformToWorld)


def voxels_of(image: Any) -> np.ndarray:
    """A view of a VTK image, which starts at `corner_of(image)`."""
    shape = np.maximum(image.GetDimensions()[::-1], 0)
    scalars = image.GetPointData().GetScalars()
    return vtk_to_numpy(scalars).reshape(shape) if scalars and shape.all() else np.zeros((0, 0, 0), np.uint8)


def corner_of(image: Any) -> tuple[int, ...]:
    return tuple(image.GetExtent()[4::-2])


def shifted(region: Region, by: Any) -> Region:
    return Region(region.mask, tuple(np.add(region.origin, by).tolist())) if region.mask.size else region


def geometry_text(node: Any) -> str:
    segmentation = node.GetSegmentation()
    return segmentation.GetConversionParameter(GEOMETRY) or (
        segmentation.DetermineCommonLabelmapGeometry() if segmentation.GetNumberOfSegments() else ""
    )


class Segments:
    """Holds for as long as the node's `geometry_text` stays the same."""

    def __init__(self, node: Any) -> None:
        self.node, self.text, self.geometry = node, geometry_text(node), slicer.vtkOrientedImageData()
        if self.text:
            slicer.vtkSegmentationConverter.DeserializeImageGeometry(self.text, self.geometry, False)
        self.ijk_to_ras = matrix_of(self.geometry.GetImageToWorldMatrix)
        self._resampled: dict[str, tuple[int, Any]] = {}

    def grid(self, shape: tuple[int, ...], corner: tuple[int, ...] = (0, 0, 0)) -> Grid:
        """Of an array whose first voxel is `corner`."""
        shift = np.eye(4)
        shift[:3, 3] = corner[::-1]
        return Grid(shape, RAS_TO_LPS @ self.ijk_to_ras @ shift)

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(self.node.GetSegmentation().GetSegmentIDs())

    def segment(self, id: str) -> Any:
        if not (segment := self.node.GetSegmentation().GetSegment(id)):
            raise InputError("No segment is selected. Add one, or select one in the list.")
        return segment

    def stamp(self, id: str) -> tuple[int, int]:
        """Changes whenever the segment's voxels may have."""
        labelmap = self.segment(id).GetRepresentation(LABELMAP)
        return labelmap.GetMTime() if labelmap else 0, self.segment(id).GetLabelValue()

    def read(self, id: str, box: Box) -> np.ndarray:
        labelmap = self._labelmap(id)
        voxels, corner = voxels_of(labelmap), np.array(corner_of(labelmap))
        start, stop = np.array([(side.start, side.stop) for side in box]).T
        result = np.zeros(np.maximum(stop - start, 0), bool)
        low, high = np.maximum(start, corner), np.minimum(stop, corner + voxels.shape)
        if (low < high).all():
            held = voxels[tuple(map(slice, low - corner, high - corner))]
            result[tuple(map(slice, low - start, high - start))] = held == self.segment(id).GetLabelValue()
        return result

    def whole(self, id: str) -> Region:
        layer = self.layer(id)
        return Region.of(layer.mask, layer.origin)

    def layer(self, id: str) -> Region:
        """Like `whole`, but as large as the labelmap that the segment shares with others."""
        labelmap = self._labelmap(id)
        return Region(voxels_of(labelmap) == self.segment(id).GetLabelValue(), corner_of(labelmap))

    def image(self, region: Region) -> Any:
        """A modifier labelmap no larger than the region."""
        image = slicer.vtkOrientedImageData()
        image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(self.ijk_to_ras))
        image.SetExtent(*(int(end) for side in region.box[::-1] for end in (side.start, side.stop - 1)))
        image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR, 1)
        voxels_of(image)[:] = region.mask
        return image

    def paint(self, id: str, region: Region, value: bool) -> None:
        """With no Segment Editor: there is no undo, and no other segment changes."""
        logic = slicer.vtkSlicerSegmentationsModuleLogic
        image = self.image(region if value else Region(~region.mask, region.origin))
        mode = logic.MODE_MERGE_MASK if value else logic.MODE_MERGE_MIN
        logic.SetBinaryLabelmapToSegment(image, self.node, id, mode, image.GetExtent())

    def tag(self, id: str, name: str) -> str:
        value = vtk.reference("")
        self.segment(id).GetTag(name, value)
        return str(value)

    def set_tags(self, id: str, tags: Mapping[str, str]) -> None:
        """Tells no observer: the Segment Editor would take it for an edit, and forget what can be redone."""
        segment = self.segment(id)
        observer: int = segment.AddObserver(
            "ModifiedEvent", lambda *_: segment.GetCommand(observer).AbortFlagOn(), 1000.0
        )
        for name, value in tags.items():
            segment.SetTag(name, value)
        segment.RemoveObserver(observer)

    def _labelmap(self, id: str) -> Any:
        """An imported segment may lie on a grid of its own, until it is first edited."""
        if (labelmap := self.segment(id).GetRepresentation(LABELMAP)) is None:
            raise InputError(f"{self.node.GetName()} has no labelmap. Create one in the Segmentations module.")
        resample = slicer.vtkOrientedImageDataResample
        if labelmap.IsEmpty() or resample.DoGeometriesMatch(labelmap, self.geometry):
            self._resampled.pop(id, None)
            return labelmap
        if self._resampled.get(id, (0,))[0] != labelmap.GetMTime():
            copy = slicer.vtkOrientedImageData()
            resample.ResampleOrientedImageToReferenceOrientedImage(labelmap, self.geometry, copy, False, True)
            self._resampled[id] = labelmap.GetMTime(), copy
        return self._resampled[id][1]
