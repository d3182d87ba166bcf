"""What the effect, the module and scripts share, so that each sees the others' edits without counting afresh."""

from collections import deque
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any

import slicer

from tsshapeseg.editing import LOG_TAG, Editor, Memories, Setup
from tsshapeseg.editing.log import texture_from, texture_text
from tsshapeseg.errors import InputError
from tsshapeseg.evidence.texture import TextureSvm
from tsshapeseg.files.segmentation import Segment, Segmentation
from tsshapeseg.files.terminology import TERMINOLOGY_TAG
from tsshapeseg.measure import STATE_TAG
from tsshapeseg.presets import load_preset
from TSShapeSegLib.choices import choices
from TSShapeSegLib.ledger import Ledger
from TSShapeSegLib.node_canvas import NodeCanvas, Taken
from TSShapeSegLib.scans import NO_SOURCE, Scan, stamp_of, volume_of, world_grid
from TSShapeSegLib.segments import GEOMETRY, Segments, corner_of, geometry_text, shifted

MOST_TAKEN = 500
_texture = lru_cache(maxsize=1)(texture_from)


class Desk:
    """Everything is checked against the nodes each time that it is asked for, and forgotten when they go."""

    def __init__(self) -> None:
        self._ledgers: dict[str, tuple[Ledger, Taken]] = {}
        self._memories: Memories = {}
        self._scans: tuple[Hashable, list[Scan]] = None, []
        self._editor: tuple[Hashable, Editor] | None = None
        for event in (slicer.mrmlScene.NodeRemovedEvent, slicer.mrmlScene.EndCloseEvent):
            slicer.mrmlScene.AddObserver(event, self._forget_removed)

    def ledger(self, segmentation: Any, volume: Any = None) -> Ledger:
        """`volume` gives its grid to a segmentation that has none."""
        if segmentation is None:
            raise InputError("No segmentation is selected. Choose one, or create one.")
        if volume and volume.GetImageData() and not segmentation.GetSegmentation().GetConversionParameter(GEOMETRY):
            segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        ledger, _ = self._ledgers.get(segmentation.GetID(), (None, None))
        if (
            not ledger
            or ledger.segments.node is not segmentation
            or ledger.segments.text != geometry_text(segmentation)
        ):
            ledger = Ledger(Segments(segmentation))
            self._ledgers[segmentation.GetID()] = ledger, deque(maxlen=MOST_TAKEN)
        ledger.use(choices().settings)
        return ledger

    def scan(self, volume: Any, segmentation: Any) -> Scan:
        return self._scan_and_contrasts(volume, segmentation, [])[0]

    def editor(self, volume: Any, segmentation: Any, segment: str, effect: Any = None) -> Editor:
        chosen = choices()
        scan, *contrasts = self._scan_and_contrasts(volume, segmentation, chosen.contrasts)
        scan.segments.segment(segment)
        preset, settings, texture = load_preset(chosen.preset), chosen.settings, chosen.texture
        key = scan, tuple(contrasts), segment, id(effect), preset, settings, texture
        if not self._editor or self._editor[0] != key:
            ledger, taken = self._ledgers[segmentation.GetID()]
            volumes, svm = tuple(each.volume for each in contrasts), _texture(texture) if texture else None
            canvas = NodeCanvas(scan, ledger, segment, taken, effect)
            self._editor = key, Editor(canvas, Setup(scan.volume, preset, settings, volumes, svm), self._memories)
        return self._editor[1]

    def segmentation(self, node: Any, volume: Any = None) -> Segmentation:
        """A copy for the library, with the lesion table's ids, on the grid of `scan(volume, node)` or else its own."""
        ledger = self.ledger(node, volume)
        segments, parts = ledger.segments, []
        if volume:
            scan = self.scan(volume, node)
            grid, corner = scan.volume.grid, scan.corner
        else:
            corner = corner_of(segments.geometry)
            grid = segments.grid(tuple(max(size, 1) for size in segments.geometry.GetDimensions()[::-1]), corner)
        for id in segments.ids:
            ledger.index(id)
            tags = {name: value for name in (STATE_TAG, LOG_TAG, TERMINOLOGY_TAG) if (value := segments.tag(id, name))}
            region, segment = shifted(segments.whole(id), [-at for at in corner]), segments.segment(id)
            parts.append(Segment(segment.GetName() or id, region, tuple(segment.GetColor()), tags, id))
        return Segmentation(grid, tuple(parts), cropped=not volume)

    def _scan_and_contrasts(self, volume: Any, segmentation: Any, contrasts: list[Any]) -> list[Scan]:
        if volume is None:
            raise InputError(NO_SOURCE)
        segments, transform = self.ledger(segmentation, volume).segments, segmentation.GetParentTransformNode()
        nodes = {stamp_of(node): node for node in (volume, *contrasts)}
        key = segments, transform.GetTransformToWorldMTime() if transform else 0
        known = {scan.stamp: scan for scan in self._scans[1]} if self._scans[0] == key else {}
        if not nodes.keys() <= known.keys():
            for node in contrasts:
                first, other = (world_grid(each, volume_of(each).grid) for each in (volume, node))
                first.require_match(other, f"The contrast {node.GetName()}")
            known = {stamp: known.get(stamp) or Scan.of(node, segments) for stamp, node in nodes.items()}
            self._scans = key, list(known.values())
        return [known[stamp] for stamp in nodes]

    def _forget_removed(self, scene: Any, event: str) -> None:
        held = [ledger.segments.node for ledger, _ in self._ledgers.values()] + [scan.node for scan in self._scans[1]]
        if gone := [node for node in held if scene.GetNodeByID(node.GetID()) is not node]:
            self._ledgers = {id: kept for id, kept in self._ledgers.items() if kept[0].segments.node not in gone}
            self._scans, self._editor = (None, []), None
        if not self._ledgers:
            self._memories.clear()


@cache
def desk() -> Desk:
    return Desk()


def use_texture(texture: TextureSvm) -> None:
    choices().texture = texture_text(texture)
    choices().settings = choices().settings.changed(evidence="region-svm")
