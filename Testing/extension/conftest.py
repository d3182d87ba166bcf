"""One application for the whole run, and a fresh scene for each test. Any fault that Slicer would swallow fails it."""

import sys

import pytest


def pytest_addoption(parser):
    parser.addoption("--bare", action="store_true", help="run as in a new Slicer: with no numba and no scikit-learn")
    parser.addoption("--actions", type=int, default=150, help="the length of the random day's reading")


def pytest_configure(config):
    if config.getoption("--bare"):
        sys.modules.update(numba=None, sklearn=None)


@pytest.fixture(scope="session")
def _application():
    from slicer_host import User

    return User()


@pytest.fixture
def user(_application):
    """At the module, with the effect chosen on the phantom."""
    import slicer

    from slicer_host import faults, widgets
    from slicer_host.scenes import add_volume, phantom
    from tsshapeseg.settings import DEFAULTS

    slicer.mrmlScene.Clear()
    _application.view = slicer.app.layoutManager().sliceWidget("Red")
    _application.logic.preset, _application.logic.settings = "ms-lesion", DEFAULTS
    _application.open(add_volume(phantom().volume.voxels, name="Phantom"))
    yield _application
    slicer.app.processEvents()
    found, unanswered = faults[:], widgets.answers[:]
    del faults[:], widgets.answers[:]
    assert not found, "\n".join(found)
    assert not unanswered, "a dialog that the test expected did not open"


@pytest.fixture
def answers():
    """What the reader answers to the next dialogs."""
    from slicer_host import widgets

    return widgets.answers


@pytest.fixture
def impatient(monkeypatch):
    """The progress dialog opens at once, and the reader cancels."""
    from slicer_host import widgets
    from TSShapeSegLib import busy

    monkeypatch.setattr(busy, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(widgets.QProgressDialog, "wasCanceled", True, raising=False)
