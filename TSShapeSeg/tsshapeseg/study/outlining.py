"""From a list of points to a segmentation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from tsshapeseg.errors import Progress, no_progress, part_of
from tsshapeseg.files import Segment, Segmentation
from tsshapeseg.files.points import Click
from tsshapeseg.files.terminology import TERMINOLOGY_TAG, terminology
from tsshapeseg.geometry import Plane
from tsshapeseg.geometry.region import deepest
from tsshapeseg.measure.marks import STATE_TAG, Mark, encode
from tsshapeseg.settings import PRESETS

if TYPE_CHECKING:
    from tsshapeseg.segmenter import Segmenter


class Outlined(NamedTuple):
    """One segmentation a time frame."""

    frames: tuple[Segmentation, ...]
    warnings: tuple[str, ...] = ()


def segment_points(
    segmenter: "Segmenter", clicks: Sequence[Click], *, propagate: bool = True, progress: Progress = no_progress
) -> Outlined:
    """Outlines each click's section and propagates it; clicks in one lesion are propagated together.

    A lesion's id is the number of its first click. A 3D result carries a click log.
    """
    from tsshapeseg.editing import LOG_TAG, Setup
    from tsshapeseg.editing.listed import draw_list, list_log

    volume, view = segmenter.volume, segmenter.view(Plane(2, 0))
    setup = Setup(volume, segmenter.preset, segmenter.settings, view.volumes[1:], segmenter.texture, segmenter.seed)
    by_segment: dict[str, dict[int, Click]] = {}
    for number, click in enumerate(clicks, 1):
        by_segment.setdefault(click.segment, {})[number] = replace(click, source=click.source or f"Point {number}")
    segments, warnings = [], []
    for at, (name, numbered) in enumerate(by_segment.items()):
        own = list(numbered.values())
        drawn = draw_list(segmenter, own, propagate, part_of(progress, at, len(by_segment)))
        marks = [
            Mark(number, tuple(map(int, deepest(contour.region)[::-1])), click.location)
            for (number, click), contour in zip(numbered.items(), drawn.contours, strict=True)
        ]
        tags = {
            TERMINOLOGY_TAG: terminology(PRESETS[segmenter.preset.kind]),
            STATE_TAG: encode(marks, len(clicks) + 1, volume.grid),
        }
        if volume.frames == 1 and view.allowed is None and segmenter.texture is None:
            tags[LOG_TAG] = list_log(setup, own, propagate, drawn.regions[0])
        segments.append([Segment(name, region, tags=tags) for region in drawn.regions])
        warnings += drawn.warnings
    frames = (Segmentation(volume.grid, tuple(each[t] for each in segments)) for t in range(volume.frames))
    return Outlined(tuple(frames), tuple(warnings))
