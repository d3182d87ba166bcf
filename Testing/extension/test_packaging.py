"""What is shipped, and that the stand-in is as strict as it claims."""

import json
import re
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
MODULE = ROOT / "TSShapeSeg"


def test_cmake_ships_every_file_that_is_needed_at_run_time():
    patterns = ["TSShapeSeg.py", *re.findall(r"^  (\S+\*\S+)$", (MODULE / "CMakeLists.txt").read_text(), re.MULTILINE)]
    files = [path.relative_to(MODULE).as_posix() for path in MODULE.rglob("*") if path.is_file()]
    left_out = {name for name in files if not re.search(r"__pycache__|egg-info|(^|/)\.", name)}
    for pattern in patterns:
        matched = {name for name in left_out if fnmatch(name, pattern)}
        assert matched, pattern
        left_out -= matched
    assert left_out == {"CMakeLists.txt", "Examples/batch.py", "tsshapeseg/py.typed"}


def test_the_catalogue_entry_and_the_pictures_that_cmake_names_exist():
    text = (ROOT / "CMakeLists.txt").read_text()
    name = re.search(r"project\((\w+)\)", text)[1]
    assert {"$schema", "category", "scm_url"} <= json.loads((ROOT / "Resources" / f"{name}.json").read_text()).keys()
    pictures = re.findall(r"Resources/\w+\.png", text)
    assert pictures and all((ROOT / picture).exists() for picture in pictures)


def test_no_key_is_one_that_slicer_takes(user):
    from slicer_host.editor import RESERVED_KEYS
    from TSShapeSegLib.keys import KEYS

    assert not set(KEYS) & {*(key.lower() for key in RESERVED_KEYS), *"fbgtvr"}


def test_the_stand_in_refuses_what_slicer_does_not_expose(user):
    import ctk
    import qt

    slider, label = ctk.ctkSliderWidget(), qt.QLabel()
    with pytest.raises(AttributeError):
        slider.setRange(0, 1)
    with pytest.raises(AttributeError):
        label.extra = 1
    with pytest.raises(AttributeError):
        user.editor.activeEffect().processInteractionEvents  # noqa: B018
    with pytest.raises(TypeError):
        label.text()
    with pytest.raises(TypeError):
        slider.value = np.float32(1)
    with pytest.raises(ValueError, match="no signal"):
        slider.connect("valueChanged(int)", print)


def test_an_exception_in_a_hook_is_recorded(user, monkeypatch):
    from slicer_host import faults

    monkeypatch.setattr(user.effect.session, "on", lambda *_: 1 / 0)
    user.send("MouseMove")
    assert "ZeroDivisionError" in faults[0]
    faults.clear()
