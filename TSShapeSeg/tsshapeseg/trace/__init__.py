"""Tracing a boundary of any shape: a live best path between anchors, and the thesis's jetstreams."""

from tsshapeseg.trace.repair import repair
from tsshapeseg.trace.trace import Trace

__all__ = ["Trace", "repair"]
