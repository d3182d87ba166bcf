"""The default evidence: a network that looks widely round a click, then closely at what it found."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.network import CELLS, ArrayOps, Weights, forward
from tsshapeseg.evidence.prompts import (
    EIGHT_NEIGHBOURS,
    MIDDLE,
    NO_POINTS,
    RADIUS,
    Belief,
    Dialogue,
    Question,
    Task,
    close_window,
    corners,
    squared_distance,
    trace_question,
    wide_window,
)
from tsshapeseg.geometry import Region, Slice, Window

MOST_LOOKS = 4
SETTLED_ZOOM = 1.25
BESIDE_PIXELS = 2.0
HESITANT_CHANCE, SURE_CHANCE, RIM_LOG_ODDS = 0.82, 0.92, 6.0
Turn = tuple[bool, ...]
TURNS: list[Turn] = list(product((False, True), repeat=3))
_SQUARED_GAPS = np.subtract.outer(np.arange(CELLS), np.arange(CELLS)) ** 2
_MOMENTS = (np.mgrid[:CELLS, :CELLS] - MIDDLE) * np.exp(-2 * RADIUS**2)


def turned(cells: np.ndarray, turn: Turn) -> np.ndarray:
    """One of the square's eight symmetries: flip rows, flip columns, transpose."""
    cells = cells[:: -1 if turn[0] else 1, :: -1 if turn[1] else 1]
    return cells.swapaxes(0, 1) if turn[2] else cells


def unturned(cells: np.ndarray, turn: Turn) -> np.ndarray:
    return turned(cells.swapaxes(0, 1) if turn[2] else cells, (*turn[:2], False))


def find(view: Slice, click: np.ndarray) -> Dialogue[Belief]:
    window = wide_window(view, click)
    inside = yield Question(Task.FIND, view, window, click)
    return (yield from refine(view, click, NO_POINTS, _first_guess(window, inside, click), least=2))


def _first_guess(window: Window, inside: np.ndarray, click: np.ndarray) -> Belief:
    """A hesitant answer is drawn in to the click. Later looks would confirm it, even where it is the whole brain."""
    belief = Belief.at(window, inside, click)
    mean_chance = np.average(belief.chance, weights=belief.likely_areas())
    hesitancy = np.interp(mean_chance, (HESITANT_CHANCE, SURE_CHANCE), (1, 0))
    return Belief.at(window, inside - np.float32(hesitancy * RIM_LOG_ODDS) * RADIUS**2, click)


def refine(
    view: Slice, click: np.ndarray, boundary: np.ndarray, previous: Belief | Region, least: int = 1
) -> Dialogue[Belief]:
    """Looks again, until the window fits what is seen in it."""
    window = close_window(view, np.vstack([corners(previous), click, boundary]))
    for looks in range(1, MOST_LOOKS + 1):
        inside = yield Question(Task.REFINE, view, window, click, boundary, previous)
        previous = belief = Belief.at(window, _joined(window, inside, click, boundary), click)
        if not len(boundary) and window.lookup(belief.chance, click) > 0.9:
            click = _centre_of(belief)  # so that it hardly matters where in the lesion the click was
        window = close_window(view, np.vstack([belief.corners(), click, boundary]))
        zoom = np.ptp(window.xs) / np.ptp(belief.window.xs)
        cut_off = belief.likely[[0, -1]].any() or belief.likely[:, [0, -1]].any()
        if looks >= least and not cut_off and 1 / SETTLED_ZOOM < zoom < SETTLED_ZOOM:
            break
    return belief


def _joined(window: Window, inside: np.ndarray, click: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """A correction on the rim of another piece says that it is part of the lesion, so the gap to it is bridged."""
    for point in boundary:
        labels, count = ndimage.label(inside > 0, EIGHT_NEIGHBOURS)
        if count < 2:
            break
        cells = np.argwhere(labels)[:, ::-1]
        xy, piece = window.to_xy(cells), labels[labels > 0]
        to_click, to_point = np.linalg.norm(xy - np.array([[click], [point]]), axis=2)
        own, other = (piece == piece[distances.argmin()] for distances in (to_click, to_point))
        if to_point[own].min() > 2 * to_point.min() + BESIDE_PIXELS:
            gaps = np.linalg.norm(xy[own, None] - xy[other], axis=2)
            near, far = np.unravel_index(gaps.argmin(), gaps.shape)
            bridge = window.to_cells(np.linspace(xy[own][near], xy[other][far], CELLS))
            width = max(1.5, 1 / np.diff(window.xs).min(), 1 / np.diff(window.ys).min())
            inside = np.maximum(inside, 2 - 2 * squared_distance(bridge) / width**2)
    return inside


def _centre_of(belief: Belief) -> np.ndarray:
    blur = np.exp(_SQUARED_GAPS * (-12.5 / np.count_nonzero(belief.likely)))  # a fifth of the lesion's width
    depth = (blur @ belief.chance @ blur) * belief.chance
    return belief.window.to_xy(np.argwhere(depth >= depth.max() * (1 - 1e-4))[0, ::-1])


class LearnedEvidence:
    """`kind` tells the network which of the shipped presets' conventions to follow."""

    def __init__(self, weights: Weights, kind: int) -> None:
        self.ops, self.kind = ArrayOps(weights), kind
        self._belief: Callable[..., Belief] = lru_cache(maxsize=64)(self._corrected)

    def answer(self, question: Question) -> np.ndarray:
        channels, conditions = question.encode(self.kind)
        # Turning the window by its own content makes answers exactly invariant to flips and transposes.
        down, across = (_MOMENTS * (channels[..., 0] + channels[..., 10])).sum(axis=(1, 2))
        turn = (down < 0, across < 0, abs(down) > abs(across))
        return unturned(forward(self.ops, turned(channels, turn)[None], conditions[None, None, None])[0, ..., 0], turn)

    def converse[Result](self, dialogue: Dialogue[Result]) -> Result:
        try:
            question = next(dialogue)
            while True:
                question = dialogue.send(self.answer(question))
        except StopIteration as end:
            return end.value

    def around(self, view: Slice, centre: np.ndarray, through: np.ndarray) -> Field:
        points = tuple(map(tuple, np.vstack([centre, through]).tolist()))
        # Each correction starts from the answer before it, and a hover or a drag has usually just asked for that.
        return [self._belief(view, points[:count]) for count in range(1, len(points) + 1)][-1].field

    def _corrected(self, view: Slice, points: tuple[tuple[float, float], ...]) -> Belief:
        click, through = np.array(points[0]), np.array(points[1:])
        if not len(through):
            return self.converse(find(view, click))
        return self.converse(refine(view, click, through, self._belief(view, points[:-1])))

    def along(self, view: Slice, kept: np.ndarray, target: np.ndarray) -> Field:
        question = trace_question(view, kept, target)
        return Field(question.window, inside=self.answer(question))
