"""A volume node as the library sees it, on the grid of the segmentation that is drawn on it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Grid, Volume
from TSShapeSegLib.segments import RAS_TO_LPS, Segments, corner_of, matrix_of, to_world, voxels_of

NO_SOURCE = "No source volume is selected. Choose the scan to draw on."


def stamp_of(node: Any) -> Hashable:
    """Changes whenever a volume's voxels or its place may have."""
    image, transform = node.GetImageData(), node.GetParentTransformNode()
    moved = transform.GetTransformToWorldMTime() if transform else 0
    return node.GetID(), image.GetMTime() if image else 0, matrix_of(node.GetIJKToRASMatrix).tobytes(), moved


def volume_of(node: Any) -> Volume:
    """In the node's own space, without a copy."""
    if node is None:
        raise InputError(NO_SOURCE)
    image = node.GetImageData()
    if image is None or not image.GetPointData().GetScalars() or not image.GetNumberOfPoints():
        raise InputError(f"The volume {node.GetName()} is empty.")
    if (components := image.GetPointData().GetScalars().GetNumberOfComponents()) > 1:
        raise InputError(
            f"The volume {node.GetName()} has {components} values a voxel (colour or vector). Convert it with the "
            "Vector to Scalar Volume module."
        )
    voxels = voxels_of(image)
    return Volume(voxels, Grid(voxels.shape, RAS_TO_LPS @ matrix_of(node.GetIJKToRASMatrix)))


def world_grid(node: Any, grid: Grid) -> Grid:
    return Grid(grid.shape, RAS_TO_LPS @ to_world(node) @ RAS_TO_LPS @ grid.ijk_to_lps)


@dataclass(frozen=True, eq=False)
class Scan:
    """The first voxel of `volume` has the index `corner` in the segmentation's geometry."""

    node: Any
    stamp: Hashable
    segments: Segments
    volume: Volume
    corner: tuple[int, ...]

    @classmethod
    def of(cls, node: Any, segments: Segments) -> "Scan":
        """A view if the voxels of the two coincide, as they nearly always do. Otherwise resampled, as Slicer does."""
        own, transform = volume_of(node), node.GetParentTransformNode()
        if transform is None or transform.IsTransformToWorldLinear():
            placed = world_grid(node, own.grid)
            first = world_grid(segments.node, segments.grid(own.grid.shape)).to_index(placed.to_lps((0, 0, 0)))
            corner = tuple(np.rint(first[::-1]).astype(int).tolist())
            if world_grid(segments.node, grid := segments.grid(own.grid.shape, corner)).matches(placed):
                return cls(node, stamp_of(node), segments, Volume(own.voxels, grid), corner)
        source, aligned, between = (
            slicer.vtkOrientedImageData(),
            slicer.vtkOrientedImageData(),
            vtk.vtkGeneralTransform(),
        )
        source.ShallowCopy(node.GetImageData())
        source.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(matrix_of(node.GetIJKToRASMatrix)))
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(transform, segments.node.GetParentTransformNode(), between)
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            source, segments.geometry, aligned, True, False, between, node.GetImageBackgroundScalarComponentAsDouble(0)
        )
        if not (voxels := voxels_of(aligned)).size:
            raise InputError(f"{node.GetName()} lies outside {segments.node.GetName()}. Make it a new segmentation.")
        corner = corner_of(aligned)
        return cls(node, stamp_of(node), segments, Volume(voxels, segments.grid(voxels.shape, corner)), corner)

    @property
    def ijk_to_world(self) -> np.ndarray:
        return to_world(self.segments.node) @ RAS_TO_LPS @ self.volume.grid.ijk_to_lps

    def to_world(self, point: Any) -> tuple[float, ...]:
        return tuple((self.ijk_to_world @ (*point, 1))[:3].tolist())

    def to_index(self, ras: Any) -> tuple[float, ...]:
        if np.shape(ras) != (3,):
            raise InputError(f"A point must be (R, A, S) in millimetres, not {ras!r}.")
        return tuple(np.linalg.solve(self.ijk_to_world, (*ras, 1))[:3].tolist())
