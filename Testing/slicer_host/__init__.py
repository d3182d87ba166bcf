"""Slicer's real libraries under a strict stand-in for its Qt layer. `python -m slicer_host` opens it in a window.

Importing this package provides `qt`, `ctk`, `slicer.app` and the other names that only the desktop application has.
"""

import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen" if not os.environ.get("DISPLAY") else "xcb")
os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")

from slicer_host.application import Application, start
from slicer_host.strict import faults, native
from slicer_host.user import User

__all__ = ["Application", "User", "faults", "native", "start"]
