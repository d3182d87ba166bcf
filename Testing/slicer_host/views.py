"""A slice view: Slicer's slice logic and displayable managers, rendered off screen and painted into a Qt widget."""

import numpy as np
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets
from vtk.util.numpy_support import vtk_to_numpy

from slicer_host.strict import Wrapped
from slicer_host.widgets import QWidget

Key, Modifier, Button = QtCore.Qt.Key, QtCore.Qt.KeyboardModifier, QtCore.Qt.MouseButton
BUTTONS = {Button.LeftButton: "Left", Button.MiddleButton: "Middle", Button.RightButton: "Right"}
KEY_NAMES = {
    Key.Key_Return: "Return",
    Key.Key_Backspace: "BackSpace",
    Key.Key_Delete: "Delete",
    Key.Key_Escape: "Escape",
    Key.Key_Shift: "Shift_L",
    Key.Key_Control: "Control_L",
}
MANAGERS = ("vtkMRMLCrosshairDisplayableManager", "vtkMRMLSegmentationsDisplayableManager2D")


class Screen(QtWidgets.QWidget):
    def __init__(self, view):
        super().__init__(mouseTracking=True, focusPolicy=QtCore.Qt.FocusPolicy.StrongFocus)
        self.view = view
        self.setMinimumSize(200, 200)

    def paintEvent(self, event):
        pixels = self.view._render()
        height, width, _ = pixels.shape
        picture = QtGui.QImage(pixels.data, width, height, 3 * width, QtGui.QImage.Format.Format_RGB888)
        QtGui.QPainter(self).drawImage(0, 0, picture)

    def resizeEvent(self, event):
        self.view._resize(self.width(), self.height())

    def forward(self, name, event, key=None):
        at = self.mapFromGlobal(QtGui.QCursor.pos()) if key else event.position()
        held = event.modifiers()
        xy = at.x(), self.height() - 1 - at.y()
        self.view._send(name, xy, bool(held & Modifier.ShiftModifier), bool(held & Modifier.ControlModifier), key)

    def mouseMoveEvent(self, event):
        self.forward("MouseMove", event)

    def mousePressEvent(self, event):
        self.forward(BUTTONS.get(event.button(), "Middle") + "ButtonPress", event)

    def mouseReleaseEvent(self, event):
        self.forward(BUTTONS.get(event.button(), "Middle") + "ButtonRelease", event)

    def mouseDoubleClickEvent(self, event):
        self.forward(BUTTONS.get(event.button(), "Middle") + "ButtonDoubleClick", event)

    def wheelEvent(self, event):
        self.forward("MouseWheelForward" if event.angleDelta().y() > 0 else "MouseWheelBackward", event)

    def keyPressEvent(self, event):
        self.forward("KeyPress", event, KEY_NAMES.get(event.key()) or event.text() or "None")

    def keyReleaseEvent(self, event):
        self.forward("KeyRelease", event, KEY_NAMES.get(event.key()) or event.text() or "None")

    def enterEvent(self, event):
        self.view._send("Enter", (0, 0))

    def leaveEvent(self, event):
        self.view._send("Leave", (0, 0))


class qMRMLSliceView(Wrapped):
    def __init__(self, widget):
        self._widget = widget

    def interactor(self):
        return self._widget._interactor

    def VTKWidget(self):
        return QWidget._of(self._widget._native)


class qMRMLSliceWidget(Wrapped):
    def __init__(self, name, orientation, application_logic):
        self._native = Screen(self)
        self._shortcuts = {}
        self._renderer, self._window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.AddRenderer(self._renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.EnableRenderOff()
        self._interactor.Initialize()

        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        node = self._logic.AddSliceNode(name)
        node.SetDefaultOrientation(orientation)
        node.SetOrientation(orientation)
        application_logic.GetSliceLogics().AddItem(self._logic)
        self._logic.AddObserver("ModifiedEvent", lambda *_: self._native.update())

        self._mapper, self._image = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self._mapper.SetColorWindow(255)
        self._mapper.SetColorLevel(127.5)
        self._image.SetMapper(self._mapper)
        self._image.GetProperty().SetDisplayLocationToBackground()
        self._renderer.AddViewProp(self._image)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        for manager in MANAGERS:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self._managers = factory.InstantiateDisplayableManagers(self._renderer)
        self._managers.SetMRMLDisplayableNode(node)
        self._managers.AddObserver("UpdateEvent", lambda *_: self._native.update())
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self._logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self._interactor)
        self._resize(600, 600)

    def sliceView(self):
        return qMRMLSliceView(self)

    def sliceLogic(self):
        return self._logic

    def mrmlSliceNode(self):
        return self._logic.GetSliceNode()

    def _resize(self, width, height):
        self._interactor.UpdateSize(width, height)
        self._logic.ResizeSliceNode(width, height)

    def _render(self):
        """RGB rows from the top."""
        source = self._logic.GetImageDataConnection()
        self._mapper.SetInputConnection(source)
        self._image.SetVisibility(source is not None)
        self._window.Render()
        (width, height), pixels = self._window.GetSize(), vtk.vtkUnsignedCharArray()
        self._window.GetPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return np.ascontiguousarray(vtk_to_numpy(pixels).reshape(height, width, 3)[::-1])

    def _send(self, name, xy, shift=False, control=False, key=None):
        if key in self._shortcuts:
            if name == "KeyPress":
                self._shortcuts[key]()
            return
        self._interactor.SetEventInformation(round(xy[0]), round(xy[1]), control, shift, "\0", 0, key)
        self._interactor.InvokeEvent(name + "Event")
