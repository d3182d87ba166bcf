"""The outline engines against each other, their doubt, and tracing beside live wire and a polygon."""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from labelled import run, sections, some
from scipy.spatial.distance import cdist
from thesis_readers import STROKE, LiveWire, Polygon, anchored, evenly, followed, way_round

from tsshapeseg import Contour, InputError, Segmenter, Settings
from tsshapeseg.evidence.terrain import aspect
from tsshapeseg.evidence.texture_fit import auc
from tsshapeseg.geometry import Grid, Volume
from tsshapeseg.geometry.polygon import resample
from tsshapeseg.outline.doubt import tolerance
from tsshapeseg.priors.series import to_loop
from tsshapeseg.training.reader import click_inside, outlines, true_boundary

GROUPS = ("ms-flair", "liver-ct", "brain-t1gd", "brain-flair")
ENGINES = {
    "auto": {},
    "gp": {"engine": "gp"},
    "langevin": {"engine": "langevin"},
    "racm": {"engine": "racm"},
    "racm, GP prior": {"engine": "racm", "racm_prior": "gp"},
}
CLOSINGS = ("path", "attraction", "molecular", "straight")


def groups(data):
    return [group for group in GROUPS if group in data.groups]


def sampled(data, group, most, keep=lambda view, truth, click: True):
    """A segmenter, a slice, a true section, a click in it and a generator, for some sections of each scan."""
    for scan, rng in data.scans(group):
        segmenter = data.segmenter(group, scan)
        clicked = [(view, truth, click_inside(truth, rng)) for view, truth in sections(scan)]
        for each in some((each for each in clicked if keep(*each)), rng, most):
            yield segmenter, *each, rng


def changed(segmenter, **changes):
    """A new one, which remembers no answers, so that its times are whole."""
    return Segmenter(segmenter.volume, segmenter.preset, settings=Settings(**changes))


def _clicks(segmenter, view, truth, click):
    """The Dice after one click and after three, and the first's milliseconds."""
    drawn, start = outlines(segmenter, view, truth, click), time.perf_counter()
    first, milliseconds = next(drawn), 1000 * (time.perf_counter() - start)
    next(drawn)
    return truth.dice(first), truth.dice(next(drawn)), milliseconds


def engines(data):
    """Each engine on each evidence: Dice after 1 and 3 clicks, and the median time of the first."""
    yield "Group", "Sections", "Evidence", "Engine", "1 click", "3 clicks", "ms"
    pairs = [("learned", engine) for engine in ENGINES] + [("gradient", engine) for engine in ("gp", "langevin")]
    for group in groups(data):
        rows = defaultdict(list)
        for segmenter, view, truth, click, _ in sampled(data, group, 8 if group == "ms-flair" else 2):
            for evidence, engine in [*pairs, ("region-svm", "auto"), ("boundary-svm", "langevin")]:
                tool = changed(segmenter, evidence=evidence, **ENGINES[engine])
                rows[evidence, engine].append(_clicks(tool, view, truth, click))
        for pair, values in rows.items():
            yield group, len(values), *pair, *np.mean(values, axis=0)[:2], np.median(values, axis=0)[2]


def _best_star(view, truth, click):
    """The Dice of the outline that ends each ray from the click where it encloses most lesion and least else."""
    radii = np.arange(0, np.hypot(*truth.mask.shape), 0.25)
    pixels = np.floor(click + radii[:, None, None] * to_loop(np.ones(128)) + 0.5).astype(int)
    lesion = truth.full(view.shape)[tuple(np.clip(pixels, 0, np.subtract(view.shape[::-1], 1)).T[::-1])]
    ends = radii[np.cumsum((2 * lesion - 1) * radii, axis=1).argmax(axis=1)]
    return Contour.of_loop(view, click + to_loop(ends)).section.dice(truth)


def confluent(data):
    """MS sections whose best star-shaped outline from the click has a Dice under 0.9."""
    yield "Engine", "Sections", "1 click", "3 clicks"
    rows = defaultdict(list)
    for segmenter, view, truth, click, _ in sampled(data, "ms-flair", 12, lambda *each: _best_star(*each) < 0.9):
        for engine, changes in ENGINES.items():
            rows[engine].append(_clicks(changed(segmenter, **changes), view, truth, click)[:2])
    yield from ((engine, len(values), *np.mean(values, axis=0)) for engine, values in rows.items())


def doubt(data):
    """Points of one-click outlines. A wrong one is off by over a pixel, or a tenth of a large lesion's radius."""
    yield "Group", "Evidence", "Engine", "AUC", "Mean doubt", "Wrong", "Wrong, if under 0.25", "Wrong, if over 0.5"
    for group in groups(data):
        rows = defaultdict(list)
        for segmenter, view, truth, click, _ in sampled(data, group, 8 if group == "ms-flair" else 3):
            true = resample(true_boundary(truth, view.shape), 600, closed=True) * aspect(view)
            for evidence, tool in (("learned", segmenter), ("gradient", changed(segmenter, evidence="gradient"))):
                for engine in ("auto", "gp", "langevin", "racm")[evidence == "gradient" :]:
                    contour = tool.outline(view.plane.to_points(click), engine=engine)
                    loop, even = contour.loop * aspect(view), np.arange(32) * len(contour.loop) // 32
                    wrong = cdist(loop[even], true).min(axis=1) > tolerance(loop)
                    rows[evidence, engine].append((contour.doubt[even], wrong))
        for pair, values in rows.items():
            doubts, wrong = (np.concatenate(each) for each in zip(*values, strict=True))
            shares = (wrong[some].mean() if some.any() else "-" for some in (doubts < 0.25, doubts > 0.5))
            yield group, *pair, auc(doubts, wrong), doubts.mean(), wrong.mean(), *shares


def tracing(data):
    """Clicks to go once round, each as far on as the preview stays within 1.5 pixels; and the closed trace's Dice."""
    yield "Group", "Sections", "TSShapeSeg", "Live wire", "Polygon", "Share of the better", "Dice"
    for group in groups(data):
        rows = []
        for segmenter, view, truth, _, rng in sampled(data, group, 8 if group == "ms-flair" else 2):
            true = way_round(view, truth, rng)
            clicks, trace = anchored(segmenter.trace(true[0]), true)
            peers = LiveWire(view, truth.padded_box(16, view.shape), true[0]), Polygon(true[0])
            rows.append((clicks, *(anchored(peer, true)[0] for peer in peers), trace.close().section.dice(truth)))
        ours, *peers, dice = np.mean(rows, axis=0)
        yield group, len(rows), ours, *peers, ours / min(peers), dice


def closings(data):
    """The last third of a true boundary, left to each closing: mean Dice, and in brackets the closings refused."""
    yield "Group", "Evidence", *CLOSINGS
    for group in groups(data):
        rows = defaultdict(lambda: defaultdict(list))
        for segmenter, view, truth, _, rng in sampled(data, group, 3):
            true = way_round(view, truth, rng)
            kept = true[: 2 * len(true) // 3, :2] * aspect(view)
            for evidence, scores in ((each, rows[each]) for each in ("learned", "gradient")):
                trace = replace(changed(segmenter, evidence=evidence).trace(true[0]), kept=kept)
                for closing in CLOSINGS:
                    try:
                        contour = trace.with_settings(trace.settings.changed(closing=closing)).close()
                        scores[closing].append(contour.section.dice(truth))
                    except InputError:
                        scores[closing].append(np.nan)
        for evidence, scores in rows.items():
            yield group, evidence, *(f"{np.nanmean(each):.3f} ({np.isnan(each).sum()})" for each in scores.values())


def free_runs(data):
    """Pixels of boundary that one free run of 30 follows before it strays, from a short stroke."""
    kinds = ("learned", "region-svm", "boundary-svm", "gradient")
    yield "Group", "Sections", *kinds
    for group in groups(data):
        rows = []
        for segmenter, view, truth, _, rng in sampled(data, group, 3, lambda view, truth, click: truth.count > 120):
            true = evenly(way_round(view, truth, rng))
            traces = (changed(segmenter, evidence=kind).trace(true[0], towards=true[STROKE]).run() for kind in kinds)
            rows.append([followed(trace.points[2:], true, STROKE)[0] - STROKE for trace in traces])
        yield group, len(rows), *np.mean(rows, axis=0)


def trace_speed(data):
    """Milliseconds, as the cursor goes round a lesion in a 512 x 512 slice with an anchor each quarter turn."""
    yield "Radius, pixels", "Tool", "Start", "Preview, median", "Preview, worst", "Anchor, median"
    rng = np.random.default_rng(0)
    for radius in (10, 40, 150):
        true = np.insert(256 + to_loop(radius * (1 + 0.1 * np.cos(np.linspace(0, 10 * np.pi, 120)))), 2, 0, axis=1)
        volume = Volume(rng.normal(0, 0.4, (1, 512, 512)), Grid.of_spacing((1, 512, 512), (1, 1, 1)))
        view = Segmenter(volume).view(Segmenter(volume).trace(true[0]).plane)
        drawn = Contour.of_loop(view, true[:, :2])
        volume.voxels[0][drawn.mask()] += 1
        texture = Segmenter(volume).learn_texture(drawn.region)
        for tool in ("learned", "region-svm", "gradient", "live wire"):
            if tool == "live wire":
                trace, start = _timed(LiveWire, view, (slice(0, 512),) * 2, true[0])
            else:
                trace, start = _timed(
                    Segmenter(volume, settings=Settings(evidence=tool), texture=texture).trace, true[0]
                )
            previews, anchors = [], []
            for at, cursor in enumerate(true[1:], 2):
                previews.append(_timed(trace.preview, cursor)[1])
                if at % 30 == 0:
                    trace, milliseconds = _timed(trace.anchor, cursor)
                    anchors.append(milliseconds)
            yield radius, tool, start, np.median(previews), max(previews), np.median(anchors)


def _timed(action, *arguments):
    start = time.perf_counter()
    return action(*arguments), 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    run(__doc__, [engines, confluent, doubt, tracing, closings, free_runs, trace_speed])
