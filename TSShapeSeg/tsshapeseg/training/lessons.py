"""Simulated use of the product: the questions that it would put to the network, each with its true answer.

Each question is built on the network's own last answer, so it learns to recover from the mistakes that it makes.
"""

from collections.abc import Generator, Sequence

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.learned import find, refine
from tsshapeseg.evidence.prompts import (
    NO_POINTS,
    Belief,
    Dialogue,
    Example,
    Question,
    Task,
    follow_question,
    followed,
    match_question,
    trace_question,
    wide_window,
)
from tsshapeseg.geometry import Grid, Plane, Region, Slice, Volume
from tsshapeseg.geometry.polygon import level_loops
from tsshapeseg.geometry.region import corner_of, pieces
from tsshapeseg.training.reader import boundary_errors, click_inside, true_boundary
from tsshapeseg.training.scans import LabelledScan

Lesson = Generator[tuple[Question, Region], np.ndarray, None]
LONGEST_RUN = 8
FEWEST_CLICKED_PIXELS = 4


def lesson(scan: LabelledScan, axis: int, rng: np.random.Generator) -> Lesson:
    teach = _pick([_outline, _follow, _trace, _match], np.array([0.55, 0.21, 0.18, 0.06]), rng)
    lesion = _pick(scan.lesions, scan.lesion_sizes**0.52, rng)
    return teach(scan, lesion, axis, rng)


def _pick[Item](items: Sequence[Item], weights: np.ndarray, rng: np.random.Generator) -> Item:
    return items[int(np.searchsorted(np.cumsum(weights), rng.random() * weights.sum()))]


def _section(
    scan: LabelledScan, lesion: Region, axis: int, rng: np.random.Generator, size_bias: float
) -> tuple[Slice, Region]:
    areas = np.count_nonzero(lesion.mask, axis=tuple(other for other in range(3) if other != 2 - axis))
    index = _pick(range(len(areas)), (areas / areas.max()) ** size_bias, rng) + lesion.origin[2 - axis]
    view = scan.view(axis, index)
    parts = pieces(view.plane.cut(lesion))
    return view, _pick(parts, np.array([part.count for part in parts]) ** (0.1 + size_bias), rng)


def _alone(view: Slice) -> Slice:
    pixels = view.pixels()[None]
    return Slice((Volume(pixels, Grid.of_spacing(pixels.shape, (*view.spacing, view.thickness))),), Plane(2, 0))


def _answered(
    dialogue: Dialogue[Belief], truth: Region, everything: Region
) -> Generator[tuple[Question, Region], np.ndarray, Belief]:
    """A close look marks every lesion in view, so that what joins the clicked one depends less on the click."""
    try:
        question = next(dialogue)
        while True:
            question = dialogue.send((yield question, everything if question.task == Task.REFINE else truth))
    except StopIteration as end:
        return end.value


def _outline(scan: LabelledScan, lesion: Region, axis: int, rng: np.random.Generator) -> Lesson:
    view, truth = _section(scan, lesion, axis, rng, size_bias=0.4)
    if truth.count < FEWEST_CLICKED_PIXELS:
        return
    everything = Region.of(scan.mask[view.plane.key])
    beside = view.at(view.plane.index + rng.choice([-2, -1, 1, 2])).plane.cut(lesion)
    view = _alone(view) if rng.random() < 0.06 else view
    click = click_inside(truth, rng, rng.choice([0.75, 0.75, 0.5, 0.2])) + rng.uniform(-0.4, 0.4, 2) * rng.integers(2)
    through = NO_POINTS
    if rng.random() < 0.1 and (overlapping := [part for part in pieces(beside) if part & truth]):
        # Stands for an outline drawn with another tool, or carried from another frame.
        dialogue = refine(view, click, through, overlapping[0])
    else:
        dialogue = find(view, click)
    belief = yield from _answered(dialogue, truth, everything)
    true = true_boundary(truth, view.shape)
    for _ in range(rng.choice([0, 1, 2, 3, 4, 7], p=[0.5, 0.14, 0.15, 0.09, 0.08, 0.04])):
        drawn = belief.window.to_xy(level_loops(belief.likely - 0.5)[0])
        errors = boundary_errors(drawn, true)
        if errors.max() < 0.8:
            return
        point = _pick(list(true), (errors / errors.max()) ** rng.choice([4, 60]), rng)
        through = np.vstack([through, point + rng.normal(0, 0.3, 2) * (rng.random() < 0.3)])
        belief = yield from _answered(refine(view, click, through, belief), truth, everything)


def _follow(scan: LabelledScan, lesion: Region, axis: int, rng: np.random.Generator) -> Lesson:
    drawn_view, drawn = _section(scan, lesion, axis, rng, size_bias=rng.choice([1, 8, 8]))
    if rng.random() < 0.25:  # a start that is itself a little off
        rough = ndimage.gaussian_filter(np.pad(drawn.mask, 2).astype(np.float32), 1) > rng.uniform(0.25, 0.6)
        drawn = Region.of(rough, [at - 2 for at in drawn.origin]) or drawn
    direction, index = int(rng.choice([-1, 1])), drawn_view.plane.index
    behind = drawn
    left = lesion.end[2 - axis] - 1 - index if direction > 0 else index - lesion.origin[2 - axis]
    if left > LONGEST_RUN - 2 and (skipped := int(rng.integers(left)) * int(rng.random() < 0.7)):
        index += direction * skipped
        behind = max(pieces(drawn_view.at(index).plane.cut(lesion)), key=lambda part: part.count)
    for _ in range(LONGEST_RUN):
        index += direction
        if not 0 <= index < drawn_view.count:
            return
        view = drawn_view.at(index)
        truth = view.plane.cut(lesion)
        question = follow_question(view, direction, behind, drawn_view, drawn)
        behind = followed(question, (yield question, truth))
        if not behind:
            return


def _trace(scan: LabelledScan, lesion: Region, axis: int, rng: np.random.Generator) -> Lesson:
    for _ in range(3):
        view, truth = _section(scan, lesion, axis, rng, size_bias=0.5)
        view = _alone(view) if rng.random() < 0.06 else view
        true = true_boundary(truth, view.shape)
        true = np.roll(true, rng.integers(len(true)), axis=0)[:: rng.choice([-1, 1])]
        span = max(int(len(true) * rng.choice([0.5, rng.uniform(0.04, 0.5)], p=[0.2, 0.8])), 1)
        span *= rng.random() > 0.05  # a free run asks with no target ahead
        tip = 0 if rng.random() < 0.3 else int(rng.integers(len(true) - span))
        kept = true[: tip + 1].copy()
        if tip > 2:  # a kept path is smoother than the true one, and a little off between its anchors
            kept[1:-1] = ndimage.gaussian_filter1d(kept + rng.normal(0, 1, kept.shape), 2, axis=0)[1:-1]
        filled = Region(ndimage.binary_fill_holes(truth.mask), truth.origin)
        yield trace_question(view, kept, true[tip + span] + rng.normal(0, 0.3, 2) * rng.integers(2)), filled


def _match(scan: LabelledScan, lesion: Region, axis: int, rng: np.random.Generator) -> Lesson:
    known_view, known = _section(scan, lesion, axis, rng, size_bias=4)
    example = Example(known_view, wide_window(known_view, click_inside(known, rng)), known)
    view, truth = _section(scan, _pick(scan.lesions, scan.lesion_sizes**0.4, rng), axis, rng, size_bias=1)
    yield match_question(view, click_inside(truth, rng, 0.5), example), truth
    # The hard negatives are spots that stand out as the example does, and are as bright.
    level = np.median(known_view.pixels()[known.box][known.mask])
    polarity = np.sign(level - np.median(known_view.pixels()[known.padded_box(4, known_view.shape)])) or 1
    for _ in range(3):
        index = tuple(rng.integers(scan.mask.shape, size=(rng.choice([40, 400, 2000]), 3)).T)
        unlike = np.where(scan.mask[index], np.inf, np.abs(scan.volume.voxels[index] - level))
        point = np.array([along[unlike.argmin()] for along in index])
        box = tuple(slice(max(at - 2, 0), at + 3) for at in point)
        if not scan.mask[box].any():
            peak = np.unravel_index((polarity * scan.volume.voxels[box]).argmax(), scan.mask[box].shape)
            point = np.add(corner_of(box), peak)[::-1]
            view = scan.view(axis, point[axis])
            yield match_question(view, view.plane.to_xy(point), example), Region.empty(2)
