"""Outline and Suggest against experts' masks, with a simulated reader, beside Slicer's own effects."""

import time
from functools import partial
from itertools import islice

import numpy as np
import peers
from labelled import run, sections, some

from tsshapeseg import Region, Segmenter
from tsshapeseg.training.reader import click_inside, outlines

MOST_CLICKS, GOOD_DICE = 10, 0.85
SECTIONS_A_SCAN = {"lung-ct": 1, "heart-cine": 3, "liver-ct": 6}


def tools(segmenter):
    """Each yields an outline a click."""
    gradient = Segmenter(segmenter.volume, segmenter.preset, settings=segmenter.settings.changed(evidence="gradient"))
    return {
        "TSShapeSeg": lambda view, truth, click, rng: outlines(segmenter, view, truth, click),
        "gradient baseline": lambda view, truth, click, rng: outlines(gradient, view, truth, click),
        "Level tracing": peers.level_tracing,
        "Grow from seeds": peers.grow_from_seeds,
    }


def clicked(data, group, pick):
    """Each picked section with one click for all tools: (tool's name, the tool ready to run, truth)."""
    for scan, rng in data.scans(group):
        ready = tools(data.segmenter(group, scan))
        for view, truth in pick(scan, rng):
            click = click_inside(truth, rng)
            for name, tool in ready.items():
                yield name, partial(tool, view, truth, click, np.random.default_rng(0)), truth


def outline(data):
    """Sections of 16 pixels or more: Dice after 1, 3 and 5 clicks, and corrections to reach 0.85 (at most 9)."""
    yield "Group", "Sections", "Tool", "1 click", "3 clicks", "5 clicks", "Corrections", "First click, ms"
    for group in data.groups:
        rows, most = {}, SECTIONS_A_SCAN.get(group, 10)
        for name, tool, truth in clicked(data, group, lambda scan, rng, most=most: some(sections(scan), rng, most)):
            drawn, start = tool(), time.perf_counter()
            first = next(drawn)
            milliseconds = 1000 * (time.perf_counter() - start)
            scores = [truth.dice(each) for each in (first, *islice(drawn, 4))]
            while max(scores) < GOOD_DICE and len(scores) < MOST_CLICKS:
                scores.append(truth.dice(next(drawn)))
            corrections = next((at for at, score in enumerate(scores) if score >= GOOD_DICE), MOST_CLICKS - 1)
            rows.setdefault(name, []).append((*scores[:5:2], corrections, milliseconds))
        for name, values in rows.items():
            yield group, len(values), name, *np.mean(values, axis=0)[:4], np.median(values, axis=0)[4]


def small(data):
    """MS sections of 4 to 15 pixels, on FLAIR: Dice after one click."""
    yield "Tool", "Sections", "Dice"
    scores = {}
    for name, tool, truth in clicked(data, "ms-flair", lambda scan, rng: some(sections(scan, 4, 15), rng, 16)):
        scores.setdefault(name, []).append(truth.dice(next(tool())))
    yield from ((name, len(values), np.mean(values)) for name, values in scores.items())


def repeat(data):
    """The load of 20 sections a scan, read five times with clicks anywhere in the inner half."""
    yield "Group", "Tool", "Variation, %", "Error, %"
    for group in ("ms-flair", "ms-t2"):
        rows = {}
        for scan, rng in data.scans(group):
            picked = some(sections(scan), rng, 20)
            reads = [[(view, truth, click_inside(truth, rng, 0.5)) for view, truth in picked] for _ in range(5)]
            for name, tool in tools(data.segmenter(group, scan)).items():
                loads = np.array([sum(next(tool(*each, rng)).count for each in read) for read in reads])
                error = abs(loads.mean() / sum(truth.count for _, truth in picked) - 1)
                rows.setdefault(name, []).append((loads.std(ddof=1) / loads.mean(), error))
        yield from ((group, name, *100 * np.mean(values, axis=0)) for name, values in rows.items())


def suggest(data):
    """After three random lesions of 30 voxels or more: the first 30 suggestions, each outlined and propagated."""
    yield "Scan", "Lesions left", "Suggested", "Load of lesions hit", "Load covered", "Match at Dice 0.5", "Seconds"
    rows = []
    for scan, rng in data.scans("ms-flair"):
        accepted = some((lesion for lesion in scan.lesions if lesion.count >= 30), rng, 3)
        if not (left := [lesion for lesion in scan.lesions if lesion not in accepted]):
            continue
        segmenter, start = data.segmenter("ms-flair", scan), time.perf_counter()
        suggestions = segmenter.suggest(Region.union(accepted, 3))[:30]
        seconds, load = time.perf_counter() - start, sum(lesion.count for lesion in left)
        drawn = [segmenter.propagate_region(segmenter.outline(each.point)).region for each in suggestions]
        hit = sum(lesion.count for lesion in left if any(lesion & region for region in drawn))
        covered = (Region.union(left, 3) & Region.union(drawn, 3)).count
        matches = sum(max(map(region.dice, left)) >= 0.5 for region in drawn) / max(len(drawn), 1)
        rows.append((len(left), len(drawn), hit / load, covered / load, matches, seconds))
        yield scan.name, *rows[-1]
    yield "Mean", *np.mean(rows, axis=0)


if __name__ == "__main__":
    run(__doc__, [outline, small, repeat, suggest])
