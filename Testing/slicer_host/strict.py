"""PythonQt's rules, on top of PySide6: an object has the properties, methods and signals listed, and no others."""

import traceback
from inspect import signature

import numpy as np
from PySide6.QtCore import QObject

faults = []
"""Tracebacks from hooks and slots. Slicer prints and swallows these; a test fails on them."""


def guarded(function, *arguments):
    try:
        return function(*arguments)
    except Exception:
        faults.append(traceback.format_exc())
        traceback.print_exc()
        return None


def native(value):
    """What PySide6 takes for a stand-in or a plain value."""
    if isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"PythonQt does not convert {type(value)}.")
    return value._native if isinstance(value, Wrapped) else value


def stored(name):
    """A property that the stand-in only remembers."""
    return property(lambda self: getattr(self, "_" + name), lambda self, value: setattr(self, "_" + name, value))


class Wrapped:
    """Subclasses list names as one string each, and inherit their bases' lists. Own state starts with `_`."""

    _make = QObject
    _properties = ""
    _read_only = ""
    _methods = "blockSignals"
    _signals = ""

    def __init__(self, *arguments):
        self._native = self._make(*map(native, arguments))

    @classmethod
    def _of(cls, existing):
        if existing is None:
            return None
        wrapper = cls.__new__(cls)
        wrapper._native = existing
        return wrapper

    @classmethod
    def _lists(cls, kind, name):
        return any(name in vars(base).get(kind, "").split() for base in cls.__mro__)

    def __getattr__(self, name):
        if self._lists("_properties", name) or self._lists("_read_only", name):
            return self._native.property(name)
        if self._lists("_methods", name):
            return lambda *arguments: getattr(self._native, name)(*map(native, arguments))
        raise AttributeError(f"{type(self).__name__} has no attribute named {name!r}")

    def __setattr__(self, name, value):
        if name.startswith("_"):
            object.__setattr__(self, name, value)
        elif isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, native(value))
        elif not (self._lists("_properties", name) and self._native.setProperty(name, native(value))):
            raise AttributeError(f"{name!r} of {type(self).__name__} cannot be set to {value!r}")

    def className(self):
        return type(self).__name__

    def connect(self, name, slot):
        if not self._lists("_signals", name):
            raise ValueError(f"{type(self).__name__} has no signal {name!r}")
        taken = signature(slot).parameters.values()
        count = sum(each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD) for each in taken)
        self._connect(name.partition("(")[0], lambda *sent: guarded(slot, *sent[:count]))
        return True

    def _connect(self, name, relay):
        getattr(self._native, name).connect(relay)
