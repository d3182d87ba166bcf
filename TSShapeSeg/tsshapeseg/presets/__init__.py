"""The shipped models, and their file format: a NumPy .npz of numbers and text, which runs no code when loaded."""

from tsshapeseg.presets.preset import Preset, load_preset

__all__ = ["Preset", "load_preset"]
