"""Outline lesions and measure lesion load. Names load on first use, so that Slicer starts quickly."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Cancelled": "errors",
    "InputError": "errors",
    "Settings": "settings",
    "Contour": "geometry",
    "Grid": "geometry",
    "Plane": "geometry",
    "Region": "geometry",
    "Volume": "geometry",
    "Segmenter": "segmenter",
    "measure_lesions": "measure",
    "compare": "measure",
    "evaluate": "measure",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tsshapeseg' has no attribute {name!r}")
    return getattr(import_module(f"tsshapeseg.{_HOMES[name]}"), name)
