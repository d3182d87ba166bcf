"""Between a slice view's pixels and a scan's slices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Plane
from TSShapeSegLib.scans import Scan

MOST_DRIFT_SLICES = 0.5  # from one side of the scan to the other


class Oblique(InputError):
    """A view that cuts across the scan's slices."""


@dataclass(frozen=True, eq=False)
class Projection:
    """`plane` is the slice that a view shows; it may lie outside the scan. `matrix` takes its pixels to (i, j, k)."""

    plane: Plane
    matrix: np.ndarray

    @classmethod
    def of(cls, slice_node: Any, scan: Scan) -> "Projection":
        matrix = np.linalg.solve(scan.ijk_to_world, slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS()))
        normal = np.abs(np.linalg.inv(matrix)[2, :3])
        axis, size = int(normal.argmax()), np.array(scan.volume.grid.shape[::-1])
        if normal @ size - normal[axis] * size[axis] > MOST_DRIFT_SLICES * normal[axis]:
            raise Oblique("This view is oblique to the scan's slices. Rotate it to the volume's plane.")
        middle = matrix @ (*np.divide(slice_node.GetDimensions()[:2], 2), 0, 1)
        return cls(Plane(axis, int(np.floor(middle[axis] + 0.5))), matrix)

    @property
    def zoom(self) -> float:
        """The scan's pixels to one of the screen's."""
        return float(np.linalg.norm(self.matrix[:3, :2], axis=0).max())

    def to_point(self, pixel: tuple[float, float]) -> tuple[float, ...]:
        return tuple(self.plane.to_points(self.plane.to_xy((self.matrix @ (*pixel, 0, 1))[:3])).tolist())

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        rows = self.matrix[self.plane.in_plane]
        return (xy - rows[:, 3]) @ np.linalg.inv(rows[:, :2]).T


def slice_widgets() -> list[Any]:
    """There are none without a main window."""
    manager = slicer.app.layoutManager()
    return [manager.sliceWidget(name) for name in manager.sliceViewNames()] if manager else []


def look_at(ras: tuple[float, ...]) -> None:
    """Scrolls every slice view to a point, and pans only those in which it would be out of sight."""
    for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        pixel = np.linalg.solve(slicer.util.arrayFromVTKMatrix(node.GetXYToRAS()), (*ras, 1))[:2]
        in_sight = (np.abs(pixel / np.maximum(node.GetDimensions()[:2], 1) - 0.5) < 0.42).all()
        (node.JumpSliceByOffsetting if in_sight else node.JumpSliceByCentering)(*ras)


def align(view: Any, scan: Scan) -> None:
    """Turns a view to the nearest of the scan's three planes."""
    view.mrmlSliceNode().RotateToAxes(slicer.util.vtkMatrixFromArray(scan.ijk_to_world))
    view.sliceLogic().SnapSliceOffsetToIJK()
