"""A whole list of clicks as one step of the log: how a points file is drawn, and replayed."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tsshapeseg.editing import log
from tsshapeseg.editing.canvas import NOTHING
from tsshapeseg.editing.editor import Editor
from tsshapeseg.editing.tracing import segmenter_for
from tsshapeseg.errors import InputError, Progress, no_progress, part_of
from tsshapeseg.files.points import Click
from tsshapeseg.files.reading import naming
from tsshapeseg.geometry import Contour, Region
from tsshapeseg.geometry.region import pieces
from tsshapeseg.segmenter import Segmenter

VERB = "list"


class Drawn(NamedTuple):
    """One region a time frame, and one contour a click."""

    regions: list[Region]
    contours: list[Contour]
    warnings: list[str]


@dataclass(frozen=True, eq=False)
class _Section:
    click: Click
    contour: Contour


def draw_list(segmenter: Segmenter, clicks: Sequence[Click], whole: bool, progress: Progress = no_progress) -> Drawn:
    """Outlines each click's section and, if `whole`, propagates it. The order of the clicks changes no voxel."""
    sections, notes = [], list[str]()
    for at, click in enumerate(clicks):
        progress(0.1 * at / len(clicks))
        with naming(click.source):
            if not (contour := segmenter.outline(click.point, click.through, axis=click.axis)).section:
                raise InputError("Nothing could be outlined there. Move the point, or take it out.")
        sections.append(_Section(click, contour))
    if whole:
        regions = _followed(segmenter, sections, notes, lambda done: progress(0.1 + 0.9 * done))
    else:
        regions = [_drawn(_in_frame(sections, t)) for t in range(segmenter.volume.frames)]
    return Drawn(regions, [section.contour for section in sections], notes)


def list_log(setup: log.Setup, clicks: Sequence[Click], whole: bool, region: Region) -> str:
    """The click log of a new segment that `draw_list` has drawn."""
    arguments = {"clicks": [(click.point, click.axis, click.through) for click in clicks], "whole": whole}
    step = {"do": VERB, "with": arguments, "added": log.packed(region), "removed": []}
    return log.appended("", setup.entry | {"fresh": True}, step)


def replay_list(editor: Editor, clicks: Sequence[Any], whole: bool) -> None:
    listed = [Click(point, axis, through=through, source="A listed point") for point, axis, through in clicks]
    editor.canvas.write(draw_list(segmenter_for(editor.setup, None), listed, whole).regions[0], NOTHING, "")


def _in_frame(sections: list[_Section], frame: int) -> list[_Section]:
    return [each for each in sections if each.contour.plane.frame == frame]


def _drawn(sections: Sequence[_Section]) -> Region:
    return Region.union([section.contour.region for section in sections], 3)


def _followed(segmenter: Segmenter, sections: list[_Section], notes: list[str], progress: Progress) -> list[Region]:
    """One region a frame, each from the clicked frame that is nearest in time."""
    count = segmenter.volume.frames
    tracks: dict[int, list[Sequence[Region]]] = {}
    waiting = sorted(sections, key=lambda each: (-each.contour.section.count, each.click.point, each.click.axis))
    while waiting:
        share = part_of(progress, len(sections) - len(waiting), len(sections))
        group, region, stops = _lesion(segmenter, waiting, share)
        waiting = [each for each in waiting if each not in group]
        notes += [f"{group[0].click.source}: {stop}" for stop in stops]
        plane, track = group[0].contour.plane, [region]
        if count > 1:
            with warnings.catch_warnings(action="ignore"):  # it repeats `stops`
                track = list(segmenter.track(_drawn(group), plane.axis, frame=plane.frame, progress=share))
        tracks.setdefault(plane.frame, []).append(track)
    regions = []
    for t in range(count):
        nearest = min(tracks, key=lambda clicked: (abs(clicked - t), clicked))
        whole = Region.union([track[t] for track in tracks[nearest]], 3)
        regions.append(_with_corrections(whole, _in_frame(sections, t)))
    return regions


def _lesion(
    segmenter: Segmenter, waiting: list[_Section], progress: Progress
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
