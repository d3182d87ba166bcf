"""Propagation against experts' masks, beside Grow from seeds and demons registration."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import peers
from labelled import largest_section, run, some

from tsshapeseg import Grid, Region, Segmenter, Volume
from tsshapeseg.errors import no_progress
from tsshapeseg.files import read_volume
from tsshapeseg.geometry.region import pieces
from tsshapeseg.propagate.level_set import LevelSetStep, Terms
from tsshapeseg.propagate.sweep import sweep
from tsshapeseg.training.reader import click_inside

CLICKS_A_SCAN = 30


def timed(call):
    start = time.perf_counter()
    return call(), 1000 * (time.perf_counter() - start)


def from_slice(segmenter, view, section):
    return segmenter.propagate_region(view.plane.lift(section)).region


def from_click(segmenter, view, section):
    click = view.plane.to_points(click_inside(section, np.random.default_rng(0)))
    return segmenter.propagate_region(segmenter.outline(click)).region


def level_set(segmenter, view, section, evidence=None, **weights):
    terms = Terms(**weights, evidence=evidence and evidence(segmenter, view.plane.lift(section)))
    return sweep(view, view.plane.lift(section), partial(LevelSetStep, terms), None, no_progress).region


def with_settings(segmenter, texture=None, **changes):
    return Segmenter(
        segmenter.volume, segmenter.preset, settings=segmenter.settings.changed(**changes), texture=texture
    )


def svm_of_slice(segmenter, drawn):
    return with_settings(segmenter, segmenter.learn_texture(drawn), evidence="region-svm").evidence


TOOLS = {
    "From a slice": from_slice,
    "From a click": from_click,
    "Grow from seeds, from a slice": lambda segmenter, view, section: peers.grow_from_slice(view, section),
}
TERMS = {
    "Level set": level_set,
    "no shape": partial(level_set, shape=0),
    "no curvature": partial(level_set, curvature=0),
    "no area term": partial(level_set, area=0),
    "plus slice's SVM": partial(level_set, evidence=svm_of_slice),
    "plus learned evidence": partial(level_set, evidence=lambda segmenter, drawn: segmenter.learned),
    "Stacked outlines": lambda segmenter, *start: from_slice(with_settings(segmenter, propagation="stack"), *start),
    "Default": from_slice,
}


def scored(data, group, tools, most, rescan=lambda scan: scan, scans=None):
    """The number of lesions, and each tool's mean Dice and median time from the lesion's largest section."""
    rows = []
    for scan, rng in data.scans(group)[:scans]:
        scan = rescan(scan)
        starts = [(lesion, *largest_section(scan, lesion)) for lesion in scan.lesions if len(lesion.mask) >= 3]
        for lesion, view, section in some((start for start in starts if start[2].count >= 16), rng, most):
            results = [timed(partial(tool, data.segmenter(group, scan), view, section)) for tool in tools.values()]
            rows.append([(lesion.dice(region), milliseconds) for region, milliseconds in results])
    dices, times = np.mean(rows, axis=0)[:, 0], np.median(rows, axis=0)[:, 1]
    return len(rows), *(f"{dice:.3f} ({milliseconds:.0f})" for dice, milliseconds in zip(dices, times, strict=True))


def propagate(data):
    """Whole lesions: 3D Dice (median ms)."""
    yield "Group", "Lesions", *TOOLS
    yield from ((group, *scored(data, group, TOOLS, 6)) for group in data.groups if group != "heart-cine")


def thickened(scan, slices):
    voxels, mask = (
        array[: len(array) // slices * slices].reshape(-1, slices, *array.shape[1:]).mean(axis=1)
        for array in (scan.volume.voxels, scan.mask)
    )
    grid = Grid.of_spacing(voxels.shape, scan.volume.grid.spacing * (1, 1, slices))
    return replace(scan, volume=Volume(voxels, grid), mask=mask >= 0.5)


def thick(data):
    """MS on FLAIR, averaged to thick slices: 3D Dice (median ms)."""
    yield "Slices", "Lesions", *TOOLS
    for slices in (3, 5):
        yield f"{slices} mm", *scored(data, "ms-flair", TOOLS, 6, partial(thickened, slices=slices))


def terms(data):
    """The level set of Chiverton et al., with one term taken out or added: 3D Dice (median ms)."""
    yield "Group", "Lesions", *TERMS
    for group in ("ms-flair", "liver-ct", "brain-t1gd", "lung-ct"):
        if group in data.groups:
            yield group, *scored(data, group, TERMS, 3 if group == "ms-flair" else 1, scans=16)


def whole_scan(data):
    """MS on FLAIR: up to 30 clicks, each in the largest part still missing. A click that lowers the Dice is undone."""
    yield "Scan", "Dice", "Error of the load, %"
    rows = []
    for scan, _ in data.scans("ms-flair"):
        segmenter, read, truth = data.segmenter("ms-flair", scan), Region.empty(3), Region.of(scan.mask)
        missing = list(scan.lesions)
        for _ in range(CLICKS_A_SCAN):
            if missing:
                missing.sort(key=lambda part: part.count)
                view, section = largest_section(scan, missing[-1])
                added = from_click(segmenter, view, section)
                read = max(read, read | added, key=truth.dice)
                done = view.plane.lift(section) | (added & read)
                missing = [rest for part in missing for rest in (pieces(part - done) if part & done else [part])]
        rows.append((truth.dice(read), 100 * abs(read.count / truth.count - 1)))
        yield scan.name, *rows[-1]
    yield "Mean", *np.mean(rows, axis=0)


def track(data):
    """The left ventricle, from end diastole through every frame: Dice by slice at end systole (median ms a cine)."""
    yield "Slices", "TSShapeSeg", "Level set", "Demons", "Left as drawn"
    dices, times = [], []
    for case in sorted((data.folder / "scored" / "heart-cine").iterdir()):
        cine, mask = read_volume(case / "image.nii.gz"), read_volume(case / "mask.nii.gz").voxels > 0
        end, start = sorted(np.flatnonzero(mask.any(axis=(1, 2, 3))), key=lambda t, mask=mask: mask[t].sum())
        drawn = np.flatnonzero(mask[start].any(axis=(1, 2)))

        def ours(method, cine=cine, mask=mask, start=start, end=end):
            segmenter = with_settings(Segmenter(cine, data.preset or "cardiac"), propagation=method)
            return segmenter.track(Region.of(mask[start]), frame=start)[end].full(cine.grid.shape)

        def demons(frames=np.roll(cine.voxels, -start, axis=0), mask=mask[start], at=end - start, drawn=drawn):  # noqa: B008
            return {k: peers.demons(frames[:, k], mask[k])[at] for k in drawn}

        results = [
            timed(call) for call in (partial(ours, "auto"), partial(ours, "level-set"), demons, mask[start].copy)
        ]
        times.append([milliseconds for _, milliseconds in results])
        dices += [
            [Region.of(result[k]).dice(Region.of(mask[end, k])) for result, _ in results]
            for k in drawn
            if mask[end, k].any()
        ]
    cells = zip(np.mean(dices, axis=0), np.median(times, axis=0), strict=True)
    yield len(dices), *(f"{dice:.3f} ({milliseconds:.0f})" for dice, milliseconds in cells)


if __name__ == "__main__":
    run(__doc__, [propagate, thick, terms, whole_scan, track])
