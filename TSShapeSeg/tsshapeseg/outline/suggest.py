"""Other places in a scan that look like the lesions accepted so far.

A coarse copy of the scan gives spots of the right brightness; the network then compares each with an accepted lesion.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from tsshapeseg.errors import InputError, Progress
from tsshapeseg.evidence.learned import LearnedEvidence
from tsshapeseg.evidence.prompts import Belief, Example, match_question, wide_window
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import Box, corner_of, deepest, pieces

MOST_BLOCKS = 1_200_000
MOST_CHECKED = 260
LEAST_SCORE = 0.5
SURROUND_VOXELS = 3
APART_MM = 5.0  # spots nearer than this are checked once
SAME_LESION_MM = 25.0  # and so are spots nearer than this, if tissue nearly as bright joins them
JOINED_SHARE = 0.6


@dataclass(frozen=True)
class Suggestion:
    """`point` is an (i, j, k) to outline. `score`, from 0 to 1, is how much the place is like an accepted lesion."""

    point: tuple[int, ...]
    score: float


def suggest(view: Slice, evidence: LearnedEvidence, accepted: Region, progress: Progress) -> list[Suggestion]:
    """`view` is any slice of the stack, and `accepted` a 3D region."""
    if not accepted:
        raise InputError("Outline a few lesions first: suggestions are places that look like them.")
    voxels, spacing = view.volumes[0].frame(view.plane.frame), view.volumes[0].grid.spacing[::-1]
    if min(accepted.origin) < 0 or (accepted.end > voxels.shape).any():
        raise InputError("The accepted lesions reach outside the scan. Are they another scan's?")
    lesions = pieces(accepted)
    surround, level = _levels(voxels, lesions)
    block = _block(voxels.shape, spacing)
    likeness = np.nan_to_num((_coarse(voxels, block) - surround) / (level - surround))
    taken = np.zeros(likeness.shape, bool)
    for lesion in lesions:
        taken[tuple(np.minimum((np.argwhere(lesion.mask) + lesion.origin) // block, np.array(taken.shape) - 1).T)] = 1
    spots = _spots(likeness, ndimage.maximum_filter(taken, 3), block * spacing)
    example, scores, sizes, points = _example(view, lesions), [], [], []
    for done, spot in enumerate(spots):
        progress(done / len(spots))
        around = voxels[tuple(map(slice, spot * block, (spot + 1) * block))].astype(float)
        best = np.unravel_index(np.nan_to_num((around - surround) / (level - surround)).argmax(), around.shape)
        points.append(point := (spot * block + best)[::-1])
        score, size = _match(view.at(point[view.plane.axis]), evidence, point, example)
        scores.append(score)
        sizes.append(size)
    progress(1.0)
    order = np.argsort(-np.array(scores) * np.array(sizes) ** 0.2)
    return [Suggestion(tuple(points[at].tolist()), scores[at]) for at in order if scores[at] >= LEAST_SCORE]


def _levels(voxels: np.ndarray, lesions: list[Region]) -> tuple[float, float]:
    """The typical intensity round the lesions, and in them."""
    levels = []
    for lesion in sorted(lesions, key=lambda each: each.count)[-20:]:
        box = lesion.padded_box(SURROUND_VOXELS, voxels.shape)
        inside, values = lesion.within(box), voxels[box].astype(float)
        outside = ndimage.maximum_filter(inside, 2 * SURROUND_VOXELS + 1) & ~inside
        sides = [values[side & np.isfinite(values)] for side in (outside, inside)]
        if all(side.size for side in sides):
            levels.append([np.median(side) for side in sides])
    surround, level = np.median(levels or [[0, 0]], axis=0)
    if surround == level:
        raise InputError("The accepted lesions are no brighter or darker than their surroundings: none can be sought.")
    return float(surround), float(level)


def _block(shape: tuple[int, ...], spacing: np.ndarray) -> np.ndarray:
    """Voxels along each side of a block that is about a cube."""
    side_mm = spacing.min()
    while np.prod(np.array(shape) // (block := np.clip(np.rint(side_mm / spacing), 1, shape))) > MOST_BLOCKS:
        side_mm *= 1.2
    return block.astype(int)


def _coarse(voxels: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The mean of up to eight voxels of each block, so that the cost does not grow with the scan."""
    ends = voxels.shape // block * block
    starts = list(product(*({(side - 1) // 3, side - 1 - (side - 1) // 3} for side in block)))
    total = np.zeros(ends // block, np.float32)
    for start in starts:
        total += voxels[tuple(map(slice, start, ends, block))]
    return total / len(starts)


def _spots(likeness: np.ndarray, taken: np.ndarray, block_mm: np.ndarray) -> np.ndarray:
    """The most promising blocks: as bright as a lesion, and set in tissue like that round one."""
    smooth = ndimage.uniform_filter(np.clip(likeness, -1, 1.5), 3)
    bright = np.minimum(likeness, 1.5) + smooth - 0.3 * np.maximum(likeness - 2, 0)
    peaks = np.argwhere((bright == ndimage.maximum_filter(bright, 3)) & (likeness > 0.35) & ~taken)
    foreign = ndimage.uniform_filter(np.clip(-likeness - 0.5, 0, 1), 7)
    peaks = peaks[np.argsort(-(bright - 2 * foreign)[tuple(peaks.T)])]
    free, spots = np.ones(likeness.shape, bool), []
    for peak in peaks:
        if free[tuple(peak)]:
            free[_round(peak, APART_MM, block_mm)] = False
            box = _round(peak, SAME_LESION_MM, block_mm)
            joined, _ = ndimage.label(likeness[box] > JOINED_SHARE * min(likeness[tuple(peak)], 1.3))
            free[box] &= joined != joined[tuple(peak - corner_of(box))]
            spots.append(peak)
            if len(spots) == MOST_CHECKED:
                break
    return np.array(spots, int).reshape(-1, 3)


def _round(spot: np.ndarray, reach_mm: float, block_mm: np.ndarray) -> Box:
    reach = (reach_mm // block_mm).astype(int)
    return tuple(map(slice, np.maximum(spot - reach, 0), spot + reach + 1))


def _example(view: Slice, lesions: list[Region]) -> Example:
    """The largest section of the lesion of middling size."""
    typical = sorted(lesions, key=lambda lesion: lesion.count)[len(lesions) // 2]
    view, section = max(view.sections_of(typical), key=lambda each: each[1].count)
    return Example(view, wide_window(view, deepest(section)), section)


def _match(view: Slice, evidence: LearnedEvidence, point: np.ndarray, example: Example) -> tuple[float, float]:
    """The chance that a point is in a lesion like the example, and that lesion's area in pixels."""
    xy = view.plane.to_xy(point)
    column, row = xy.astype(int)
    if not view.allowed_in(np.s_[row : row + 1, column : column + 1]).all():
        return 0.0, 0.0
    question = match_question(view, xy, example)
    window = question.window
    belief = Belief.at(window, evidence.answer(question), xy)
    return float(window.lookup(belief.chance, xy)), float(belief.likely_areas().sum())
