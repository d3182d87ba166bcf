"""Observers that follow whichever node is current, and are easy to take off again."""

from collections.abc import Callable, Sequence
from typing import Any

import slicer
import vtk

MODIFIED = (vtk.vtkCommand.ModifiedEvent,)


def segmentation_events() -> tuple[int, ...]:
    """Undo reports only `SegmentModified`, and a new frame of a sequence only that the node has changed."""
    kinds = ("SourceRepresentationModified", "SegmentAdded", "SegmentRemoved", "SegmentModified")
    moved = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
    return (*MODIFIED, moved, *(getattr(slicer.vtkSegmentation, kind) for kind in kinds))


class Watch:
    def __init__(self, events: Sequence[int], action: Callable[[], object]) -> None:
        self.events, self.action = events, action
        self.subject: Any = None
        self._tags: list[int] = []

    def follow(self, subject: Any) -> None:
        """With None, it stops."""
        if subject is not self.subject:
            for tag in self._tags:
                self.subject.RemoveObserver(tag)
            events = () if subject is None else self.events
            self.subject, self._tags = subject, [subject.AddObserver(each, lambda *_: self.action()) for each in events]
