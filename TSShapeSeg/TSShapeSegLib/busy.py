"""Long work on the main thread: Python threads stall in Slicer."""

import importlib
import importlib.util
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer

from tsshapeseg.errors import Cancelled, InputError, Progress

PATIENCE_SECONDS = 0.4
STEPS = 1000
_dialogs: list[Any] = []


def is_busy() -> bool:
    """Whether events are being processed in the middle of work, or of loading a scene. Timers must then wait."""
    return bool(_dialogs or slicer.mrmlScene.IsBatchProcessing())


@contextmanager
def busy(title: str) -> Iterator[Progress]:
    """Yields a `Progress` that opens a modal dialog, with Cancel, only once the work has kept the reader waiting."""
    due, dialog = time.monotonic() + PATIENCE_SECONDS, None

    def progress(done: float) -> None:
        nonlocal dialog, due
        if time.monotonic() < due:
            return
        if dialog is None:
            dialog = qt.QProgressDialog(slicer.util.mainWindow())
            _dialogs.append(dialog)
            dialog.windowTitle, dialog.labelText, dialog.maximum = "TSShapeSeg", title, STEPS
            dialog.autoClose = dialog.autoReset = False
            dialog.setWindowModality(qt.Qt.ApplicationModal)
            dialog.show()
        dialog.value = int(STEPS * done)
        slicer.app.processEvents()
        if dialog.wasCanceled:
            raise Cancelled
        due = time.monotonic() + PATIENCE_SECONDS / 8

    try:
        yield progress
    finally:
        if dialog is not None:
            _dialogs.pop()
            dialog.close()
            dialog.deleteLater()


def require_scikit_learn() -> None:
    """Offers to install it, leaving Slicer's own numpy and scipy as they are."""
    import numpy
    import scipy

    if importlib.util.find_spec("sklearn"):
        return
    if not slicer.util.confirmOkCancelDisplay("Learning needs the Python package scikit-learn. Install it now?"):
        raise InputError("Learning needs scikit-learn, which is not installed. Everything else works without it.")
    pins = f"numpy=={numpy.__version__} scipy=={scipy.__version__}"
    try:
        slicer.util.pip_install(f"scikit-learn {pins} --only-binary :all:")
    except (subprocess.CalledProcessError, RuntimeError) as error:
        raise InputError(f"scikit-learn could not be installed. Is there a network connection? ({error})") from error
    importlib.invalidate_caches()
