"""A reader at the module's window: mouse and keys, aimed at voxels."""

import time

import numpy as np
import slicer
import vtk
from PySide6 import QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

from slicer_host import widgets
from slicer_host.application import start


class User:
    """Opens the TSShapeSeg module beside the slice views. `view` is the one that the mouse is in."""

    def __init__(self, views=("Red",)):
        extension, page = start(), widgets.QWidget()
        self.module = extension.TSShapeSegWidget(page)
        self.module.setup()
        self.module.enter()
        self.panel, self.editor, self.logic = self.module.panel, self.module.panel.editor, self.module.logic
        self.view = slicer.app._views[views[0]]
        self.window = QtWidgets.QSplitter(windowTitle="TSShapeSeg in the test host")
        scroller = QtWidgets.QScrollArea(widgetResizable=True, minimumWidth=520)
        scroller.setWidget(page._native)
        self.window.addWidget(scroller)
        for name in views:
            self.window.addWidget(slicer.app._views[name]._native)
        self.xy = (0, 0)

    def show(self, width=1240, height=720):
        self.window.resize(width, height)
        self.window.setSizes([520] + [(width - 520) // (self.window.count() - 1)] * (self.window.count() - 1))
        self.window.show()
        slicer.app.processEvents()

    def open(self, volume, segmentation=None):
        """Shows a scan, and chooses the effect on a segmentation, by default a new one."""
        self.panel.open(volume, segmentation)
        self.volume, self.segmentation = volume, self.editor.segmentationNode()
        for view in slicer.app._views.values():
            view.mrmlSliceNode().SetOrientationToDefault()
            view._resize(*view._window.GetSize())
            view.sliceLogic().FitSliceToAll()
        self.effect = self.editor.activeEffect().self()
        slicer.app.processEvents()

    @property
    def told(self):
        return self.effect.panel.status.widget.text

    def voxels(self, segment=None):
        """A segment on the scan's grid, by Slicer's own export."""
        segment = segment or self.editor.currentSegmentID()
        image, reference = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
        self.segmentation.GetBinaryLabelmapRepresentation(segment, image)
        shape = self.volume.GetImageData().GetDimensions()[::-1]
        if image.IsEmpty():
            return np.zeros(shape, bool)
        matrix = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(matrix)
        reference.SetExtent(self.volume.GetImageData().GetExtent())
        reference.SetImageToWorldMatrix(matrix)
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(image, reference, image)
        return vtk_to_numpy(image.GetPointData().GetScalars()).reshape(shape) > 0

    def wait(self, seconds):
        """Lets timers fire."""
        time.sleep(seconds)
        slicer.app.processEvents()

    def to_world(self, point):
        matrix, world = vtk.vtkMatrix4x4(), [0.0] * 3
        self.volume.GetIJKToRASMatrix(matrix)
        self.volume.TransformPointToWorld(matrix.MultiplyPoint([*point, 1])[:3], world)
        return world

    def scroll_to(self, point):
        self.view.mrmlSliceNode().JumpSliceByOffsetting(*self.to_world(point))

    def zoom(self, point, millimetres):
        node = self.view.mrmlSliceNode()
        width, height, depth = node.GetFieldOfView()
        node.SetFieldOfView(millimetres * width / height, millimetres, depth)
        node.JumpSliceByCentering(*self.to_world(point))

    def send(self, name, point=None, **held):
        """An event at a voxel, on whose slice the view is put, or where the mouse is."""
        if point is not None:
            self.scroll_to(point)
            to_world = slicer.util.arrayFromVTKMatrix(self.view.mrmlSliceNode().GetXYToRAS())
            self.xy = np.linalg.solve(to_world, [*self.to_world(point), 1])[:2]
        self.view._send(name, self.xy, **held)
        slicer.app.processEvents()

    def hover(self, point, **held):
        self.send("MouseMove", point, **held)

    def click(self, point, **held):
        self.drag([point], **held)

    def drag(self, points, **held):
        self.hover(points[0], **held)
        self.send("LeftButtonPress", **held)
        for point in points[1:]:
            self.hover(point, **held)
        self.send("LeftButtonRelease", **held)

    def press(self, key, **held):
        self.send("KeyPress", key=key, **held)
        self.send("KeyRelease", key=key, **held)

    def drawn(self):
        """The colours of what the effect shows in the view."""
        actors = [actor for actor in self.view._renderer.GetViewProps() if actor.GetVisibility()]
        mappers = [actor.GetMapper() for actor in actors if actor.IsA("vtkActor2D")]
        data = [mapper.GetInput() for mapper in mappers if mapper and mapper.IsA("vtkPolyDataMapper2D")]
        colours = [each.GetCellData().GetScalars() for each in data if each]
        return {tuple(rgba[:3]) for each in colours if each for rgba in vtk_to_numpy(each).reshape(-1, 4).tolist()}
