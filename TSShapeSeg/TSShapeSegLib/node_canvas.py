"""One segment of a segmentation node as the editing state machines see it."""

from collections import deque
from typing import Any

import numpy as np
import slicer

from tsshapeseg.editing import LOG_TAG, Limits
from tsshapeseg.errors import InputError
from tsshapeseg.geometry import Region
from tsshapeseg.geometry.region import Box
from TSShapeSegLib.ledger import Ledger
from TSShapeSegLib.scans import Scan, stamp_of
from TSShapeSegLib.segments import shifted

Taken = deque[tuple[str, str, Region]]
"""The voxels that one segment has overwritten of another, to be given back if it lets them go."""


class NodeCanvas:
    """With an `effect` it writes through the Segment Editor, under its masking. With none, it overwrites nothing."""

    def __init__(self, scan: Scan, ledger: Ledger, id: str, taken: Taken, effect: Any = None) -> None:
        self.scan, self.ledger, self.id, self.taken, self.effect = scan, ledger, id, taken, effect
        self.segments = scan.segments
        self._log = 0, ""

    @property
    def log(self) -> str:
        if self._log[0] != (time := self.segments.segment(self.id).GetMTime()):
            self._log = time, self.segments.tag(self.id, LOG_TAG)
        return self._log[1]

    @log.setter
    def log(self, text: str) -> None:
        self.segments.set_tags(self.id, {LOG_TAG: text})

    def read(self, box: Box) -> np.ndarray:
        return self._read(self.id, box)

    def whole(self) -> Region:
        return shifted(self.segments.whole(self.id), np.negative(self.scan.corner))

    def limits(self, start: Region | None) -> Limits:
        """The editable area; and segments that would be overwritten are in the way, unless the work starts in them."""
        inside, outside, intensity = self._masking()
        if start:
            others = self._overwritten() if self.effect else self._others()
            outside += [id for id in others if self._read(id, start.box)[start.mask].mean() < 0.5]
        if inside is None and not outside:
            return Limits(intensity, None, intensity)

        def blocked(box: Box) -> np.ndarray:
            own = self.read(box)
            barred = (
                np.zeros_like(own) if inside is None else ~np.any([own, *(self._read(id, box) for id in inside)], 0)
            )
            return np.any([barred, *(self._read(id, box) for id in outside)], axis=0) & ~own

        stamps = [self.segments.stamp(id) for id in self.segments.ids]
        return Limits(str((inside, outside, intensity, stamps)), blocked, intensity)

    def write(self, added: Region, removed: Region, log: str) -> None:
        if stamp_of(self.scan.node) != self.scan.stamp:
            raise InputError("The scan changed in the meantime, so nothing was drawn.")
        added, removed = shifted(added, self.scan.corner), shifted(removed, self.scan.corner)
        with self.ledger.editing(self.id, (added | removed).box):
            if self.effect:
                self.effect.saveStateForUndo()
            self.log = log
            if removed:
                self._paint(self.id, removed, False)
                for taker, owner, region in self.taken:
                    if taker == self.id and owner in self.segments.ids and (returned := region & removed):
                        self._paint(owner, returned, True)
            if added:
                for owner in self._overwritten() if self.effect else ():
                    if lost := Region.of(added.mask & self.segments.read(owner, added.box), added.origin):
                        self.taken.append((self.id, owner, lost))
                self._paint(self.id, added, True)
            self.segments.segment(self.id).Modified()

    def _paint(self, id: str, region: Region, value: bool) -> None:
        if not self.effect:
            self.segments.paint(id, region, value)
            return
        modes = slicer.qSlicerSegmentEditorAbstractEffect
        image, mode = self.segments.image(region), modes.ModificationModeAdd if value else modes.ModificationModeRemove
        if id == self.id:
            self.effect.modifySelectedSegmentByLabelmap(image, mode)
        else:
            self.effect.modifySegmentByLabelmap(self.segments.node, id, image, mode, True)

    def _read(self, id: str, box: Box) -> np.ndarray:
        sides = zip(box, self.scan.corner, strict=True)
        return self.segments.read(id, tuple(slice(side.start + by, side.stop + by) for side, by in sides))

    def _others(self, visible_only: bool = False) -> list[str]:
        display = self.segments.node.GetDisplayNode()
        others = [id for id in self.segments.ids if id != self.id]
        return [id for id in others if display and display.GetSegmentVisibility(id)] if visible_only else others

    def _overwritten(self) -> list[str]:
        node = self.effect.parameterSetNode()
        mode = node.GetOverwriteMode()
        return [] if mode == node.OverwriteNone else self._others(mode == node.OverwriteVisibleSegments)

    def _masking(self) -> tuple[list[str] | None, list[str], tuple[float, ...] | None]:
        """The segments to stay inside, if there is such a rule; those to stay outside; and the intensity range."""
        if not self.effect:
            return None, [], None
        node, modes = self.effect.parameterSetNode(), slicer.vtkMRMLSegmentationNode
        mode = node.GetMaskMode()
        intensity = tuple(node.GetSourceVolumeIntensityMaskRange()) if node.GetSourceVolumeIntensityMask() else None
        if mode == modes.EditAllowedEverywhere:
            return None, [], intensity
        if mode == modes.EditAllowedInsideSingleSegment:
            return [id for id in self._others() if id == node.GetMaskSegmentID()], [], intensity
        ids = self._others(mode in (modes.EditAllowedInsideVisibleSegments, modes.EditAllowedOutsideVisibleSegments))
        is_inside = mode in (modes.EditAllowedInsideAllSegments, modes.EditAllowedInsideVisibleSegments)
        return (ids, [], intensity) if is_inside else (None, ids, intensity)
