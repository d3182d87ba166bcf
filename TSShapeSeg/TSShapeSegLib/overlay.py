"""Draws the tool's picture over one slice view."""

from typing import Any

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray

from tsshapeseg.editing.picture import Picture
from TSShapeSegLib.views import Projection

COLOURS = {
    "preview": (80, 225, 255, 255),
    "open": (255, 240, 80, 255),
    "doubt": (255, 130, 20, 255),
    "trace": (255, 240, 80, 255),
    "run": (110, 255, 130, 255),
    "suggestion": (110, 255, 130, 255),
    "doomed": (255, 60, 200, 255),
    "no-go": (255, 50, 50, 110),
    "evidence": (40, 160, 255, 120),
}
HALO = np.array([0, 0, 0, 150])  # lesions are often white
DOT = 3.0 * np.array([[(-1, -1), (1, -1)], [(1, -1), (1, 1)], [(1, 1), (-1, 1)], [(-1, 1), (-1, -1)]])
CELL = 0.5 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
DASH_PIXELS = 5
FAINTEST = 0.05

Cells = list[tuple[np.ndarray, np.ndarray]]
"""Each is (n, corners, 2) screen pixels, and their RGBA."""


class Overlay:
    def __init__(self, effect: Any, view: Any) -> None:
        self.effect, self.view = effect, view
        self.shades, self.halo, self.lines = _Layer(), _Layer(), _Layer()
        self.lines.actor.GetProperty().SetLineWidth(2)
        self.halo.actor.GetProperty().SetLineWidth(4)
        for layer in (self.shades, self.halo, self.lines):
            effect.addActor2D(view, layer.actor)

    def remove(self) -> None:
        for layer in (self.shades, self.halo, self.lines):
            self.effect.removeActor2D(self.view, layer.actor)

    def clear(self) -> None:
        self._show([], [])

    def draw(self, picture: Picture, projection: Projection) -> None:
        lines, shades = [], []
        for kind, ends in picture.lines:
            pixels = projection.to_pixels(ends)
            lines.append((_dashed(pixels) if kind == "doubt" else pixels, np.array(COLOURS[kind])))
        for kind, points in picture.dots:
            lines.append(
                ((projection.to_pixels(points)[:, None, None] + DOT).reshape(-1, 2, 2), np.array(COLOURS[kind]))
            )
        for kind, window, strength in picture.shades:
            rows, columns = np.nonzero(strength > FAINTEST)
            centres = np.column_stack([window.xs[columns], window.ys[rows]])
            sizes = np.column_stack([np.gradient(window.xs)[columns], np.gradient(window.ys)[rows]])
            colours = np.tile(np.array(COLOURS[kind], float), (len(rows), 1))
            colours[:, 3] *= strength[rows, columns]
            shades.append((projection.to_pixels(centres[:, None] + sizes[:, None] * CELL), colours))
        self._show(shades, lines)

    def _show(self, shades: Cells, lines: Cells) -> None:
        halo = [(ends, HALO) for ends, _ in lines]
        if self.shades.show(shades) | self.halo.show(halo) | self.lines.show(lines):
            self.effect.scheduleRender(self.view)


class _Layer:
    """One actor, of lines or of quadrilaterals."""

    def __init__(self) -> None:
        self.mapper, self.actor, self._shown = vtk.vtkPolyDataMapper2D(), vtk.vtkActor2D(), b""
        self.mapper.SetInputData(vtk.vtkPolyData())
        self.mapper.SetScalarModeToUseCellData()
        self.actor.SetMapper(self.mapper)
        self.actor.VisibilityOff()

    def show(self, cells: Cells) -> bool:
        """Whether anything changed: the other views need no rendering while the mouse moves in one."""
        cells = [each for each in cells if len(each[0])]
        shown = b"".join(array.tobytes() for each in cells for array in each)
        if shown == self._shown:
            return False
        self._shown = shown
        self.actor.SetVisibility(bool(cells))
        if cells:
            corners = np.concatenate([each for each, _ in cells]) + 0.5  # a pixel's centre
            colours = np.concatenate([np.broadcast_to(rgba, (len(each), 4)) for each, rgba in cells]).astype(np.uint8)
            data, points, joined = vtk.vtkPolyData(), vtk.vtkPoints(), vtk.vtkCellArray()
            points.SetData(numpy_to_vtk(np.pad(corners.reshape(-1, 2), ((0, 0), (0, 1))).astype(np.float32), deep=True))
            joined.SetData(corners.shape[1], numpy_to_vtkIdTypeArray(np.arange(corners.size // 2), deep=True))
            data.SetPoints(points)
            (data.SetLines if corners.shape[1] == 2 else data.SetPolys)(joined)
            data.GetCellData().SetScalars(numpy_to_vtk(colours, deep=True))
            self.mapper.SetInputData(data)
        return True


def _dashed(ends: np.ndarray) -> np.ndarray:
    """So that doubt does not rest on colour alone."""
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    long = lengths > DASH_PIXELS
    halved = np.stack([ends[:, 0], ends.mean(axis=1)], axis=1)
    return np.concatenate([halved[long], ends[~long & (np.cumsum(lengths) // DASH_PIXELS % 3 < 2)]])
