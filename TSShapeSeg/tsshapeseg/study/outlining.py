"""From a list of points to a segmentation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.files import Segment, Segmentation
from tsshapeseg.files.points import Click
from tsshapeseg.files.reading import naming
from tsshapeseg.files.terminology import TERMINOLOGY_TAG, terminology
from tsshapeseg.geometry import Contour, Region
from tsshapeseg.geometry.region import deepest, pieces
from tsshapeseg.measure.marks import STATE_TAG, Mark, encode
from tsshapeseg.settings import PRESETS

if TYPE_CHECKING:
    from tsshapeseg.segmenter import Segmenter


class Outlined(NamedTuple):
    """One segmentation a time frame."""

    frames: tuple[Segmentation, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Section:
    """`number` is the click's place in its list, from 1."""

    number: int
    click: Click
    contour: Contour

    @property
    def source(self) -> str:
        return self.click.source or f"Point {self.number}"


def segment_points(
    segmenter: "Segmenter", clicks: Sequence[Click], *, propagate: bool = True, progress: Progress = no_progress
) -> Outlined:
    """Outlines each click's section and propagates it. The order of the clicks changes no voxel.

    Clicks in one lesion are propagated together. A lesion's id is the number of its first click.
    """
    sections = []
    for number, click in enumerate(clicks, 1):
        progress(0.1 * (number - 1) / len(clicks))
        with naming(click.source or f"Point {number}"):
            if not (contour := segmenter.outline(click.point, click.through, axis=click.axis)).section:
                raise InputError("Nothing could be outlined there. Move the point, or take it out.")
        sections.append(_Section(number, click, contour))
    names, segments = list(dict.fromkeys(click.segment for click in clicks)), []
    notes: list[str] = []
    for at, name in enumerate(names):
        own = [section for section in sections if section.click.segment == name]
        share = part_of(lambda done: progress(0.1 + 0.9 * done), at, len(names))
        regions = _followed(segmenter, own, notes, share) if propagate else _as_drawn(segmenter, own)
        marks = [
            Mark(each.number, tuple(deepest(each.contour.region)[::-1].astype(int).tolist()), each.click.location)
            for each in own
        ]
        tags = {
            TERMINOLOGY_TAG: terminology(PRESETS[segmenter.preset.kind]),
            STATE_TAG: encode(marks, len(clicks) + 1, segmenter.volume.grid),
        }
        segments.append([Segment(name, region, tags=tags) for region in regions])
    frames = (tuple(each[t] for each in segments) for t in range(segmenter.volume.frames))
    return Outlined(tuple(Segmentation(segmenter.volume.grid, frame) for frame in frames), tuple(notes))


def _drawn(sections: Sequence[_Section]) -> Region:
    return Region.union([section.contour.region for section in sections], 3)


def _as_drawn(segmenter: "Segmenter", sections: list[_Section]) -> list[Region]:
    return [
        _drawn([each for each in sections if each.contour.plane.frame == t]) for t in range(segmenter.volume.frames)
    ]


def _followed(segmenter: "Segmenter", sections: list[_Section], notes: list[str], progress: Progress) -> list[Region]:
    """One region a frame, each from the clicked frame that is nearest in time."""
    count = segmenter.volume.frames
    tracks: dict[int, list[Sequence[Region]]] = {}
    waiting = sorted(sections, key=lambda each: (-each.contour.section.count, each.click.point, each.click.axis))
    while waiting:
        share = part_of(progress, len(sections) - len(waiting), len(sections))
        group, region, stops = _lesion(segmenter, waiting, share)
        waiting = [each for each in waiting if each not in group]
        notes += [f"{group[0].source}: {stop}" for stop in stops]
        plane, track = group[0].contour.plane, [region]
        if count > 1:
            with warnings.catch_warnings(action="ignore"):  # it repeats `stops`
                track = list(segmenter.track(_drawn(group), plane.axis, frame=plane.frame, progress=share))
        tracks.setdefault(plane.frame, []).append(track)
    regions = []
    for t in range(count):
        nearest = min(tracks, key=lambda clicked: (abs(clicked - t), clicked))
        whole = Region.union([track[t] for track in tracks[nearest]], 3)
        regions.append(_with_corrections(whole, [each for each in sections if each.contour.plane.frame == t]))
    return regions


def _lesion(
    segmenter: "Segmenter", waiting: list[_Section], progress: Progress
) -> tuple[list[_Section], Region, tuple[str, ...]]:
    """Propagates the first section, and again with those that it reaches, until it reaches no more."""
    plane, group, reached = waiting[0].contour.plane, [], waiting[:1]
    parallel = [each for each in waiting if (each.click.axis, each.contour.plane.frame) == (plane.axis, plane.frame)]
    while reached:
        group += reached
        result = segmenter.propagate_region(_drawn(group), plane.axis, frame=plane.frame, progress=progress)
        reached = [each for each in parallel if each not in group and each.contour.region & result.region]
    return group, result.region, result.warnings


def _with_corrections(whole: Region, sections: list[_Section]) -> Region:
    """Takes back what propagation from other points has added to a corrected section."""
    added = [
        each.contour.plane.lift(piece)
        for each in sections
        if each.click.through
        for piece in pieces(each.contour.plane.cut(whole))
        if piece & each.contour.section
    ]
    return whole - (Region.union(added, 3) - _drawn(sections)) if added else whole
