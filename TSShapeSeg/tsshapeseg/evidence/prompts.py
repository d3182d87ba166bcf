"""The questions put to the network: a window on the scan, with the user's clicks and the last answer drawn into it.

Intensities are relative to the window and lengths to the pixel, so an answer depends on neither unit.
"""

from collections.abc import Generator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import expit

from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.network import CELLS, CHANNELS, CONDITIONS
from tsshapeseg.geometry import Region, Slice, Window
from tsshapeseg.geometry.polygon import arc_lengths, resample
from tsshapeseg.geometry.region import corner_of
from tsshapeseg.settings import PRESETS

MIDDLE = (CELLS - 1) / 2
# One pixel a cell at the click, widening to reach 110 pixels: the first look needs no guess at the lesion's size.
WIDE_OFFSETS = np.sinh(0.153 * (np.arange(CELLS) - MIDDLE)) / 0.153
NO_POINTS = np.empty((0, 2))
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)
_ORDER = np.arange(CELLS, dtype=np.float32)
RADIUS = np.hypot(*np.meshgrid(_ORDER - MIDDLE, _ORDER - MIDDLE)).astype(np.float32) / np.float32(MIDDLE)


class Task(IntEnum):
    FIND = 0
    REFINE = 1
    TRACE = 2
    FOLLOW = 3
    MATCH = 4


@dataclass(frozen=True, eq=False)
class Belief:
    """The chance that each cell of a window is the lesion in question, and the log odds behind it."""

    window: Window
    inside: np.ndarray
    chance: np.ndarray

    @classmethod
    def at(cls, window: Window, inside: np.ndarray, xy: np.ndarray) -> "Belief":
        """Keeps the piece that holds a point or, failing that, is nearest to it."""
        chance = expit(inside)
        likely = chance > min(0.5, 0.7 * chance.max())
        pieces, count = ndimage.label(likely, EIGHT_NEIGHBOURS)
        if count > 1:
            column, row = window.to_cells(xy)
            distance = np.where(likely, (_ORDER - column) ** 2 + ((_ORDER - row) ** 2)[:, None], np.inf)
            chance = np.where(likely & (pieces != pieces.flat[distance.argmin()]), 0, chance)
        return cls(window, inside, chance)

    @property
    def field(self) -> Field:
        return Field(self.window, inside=self.inside)

    @cached_property
    def likely(self) -> np.ndarray:
        return self.chance >= min(0.5, 0.7 * self.chance.max())

    def likely_areas(self) -> np.ndarray:
        """The area in pixels of each likely cell, and zero elsewhere. A wide window's cells differ in size."""
        return np.outer(np.gradient(self.window.ys), np.gradient(self.window.xs)) * self.likely

    def corners(self) -> np.ndarray:
        """The box round the likely cells, as two xy points."""
        columns, rows = (np.flatnonzero(self.likely.any(axis=axis)) for axis in (0, 1))
        return self.window.to_xy([(columns[0] - 0.5, rows[0] - 0.5), (columns[-1] + 0.5, rows[-1] + 0.5)])

    def cover(self, window: Window) -> np.ndarray:
        return self.window.resample(self.chance, window)


@dataclass(frozen=True, eq=False)
class Example:
    """A section that is known to be lesion, in a window of its own slice."""

    view: Slice
    window: Window
    section: Region


@dataclass(frozen=True, eq=False)
class Question:
    """`direction` is +1 or -1 when the lesion is being followed from the neighbouring slice behind."""

    task: Task
    view: Slice
    window: Window
    click: np.ndarray | None = None
    boundary: np.ndarray | None = None
    previous: Belief | Region | None = None
    example: Example | None = None
    direction: int = 0

    def encode(self, kind: int) -> tuple[np.ndarray, np.ndarray]:
        """The network's channels (CELLS, CELLS, CHANNELS) and conditions, for a preset of a `kind`."""
        view, window = self.view, self.window
        channels = np.zeros((CHANNELS, CELLS, CELLS), np.float32)
        images, (example_mask, spread, click, near, around, previous, known, radius) = channels[:6], channels[6:]
        cell_mm = float(window.xs[CELLS // 2] - window.xs[CELLS // 2 - 1]) * view.spacing[0]
        stride, ahead = max(2, round(2.5 * cell_mm / view.thickness)), self.direction or 1
        offsets = (0, -ahead, ahead, -ahead * stride, ahead * stride)
        images[:5] = window.sample_each([view.at(view.plane.index + offset).pixels() for offset in offsets])
        images[5] = self.example.window.sample(self.example.view.pixels()) if self.example else np.nan
        if self.example:
            example_mask[:] = self.example.window.cover(self.example.section)
        if self.click is not None:
            click[:] = np.exp(-0.5 * squared_distance(window.to_cells(self.click[None])))
        if self.boundary is not None and len(self.boundary):
            squared = squared_distance(window.to_cells(self.boundary[window.holds(self.boundary)]))
            near[:], around[:] = 2 * np.exp(-0.5 * squared), np.exp(-np.sqrt(squared) / 6)
        if self.previous is not None:
            previous[:] = (
                window.cover(self.previous) if isinstance(self.previous, Region) else self.previous.cover(window)
            )
        rows, columns = ((at > -0.5) & (at < n - 0.5) for at, n in zip((window.ys, window.xs), view.shape, strict=True))
        known[:] = rows[:, None] & columns & np.isfinite(images[0])
        reference = next((hint for hint in (previous, click, near) if hint.any()), known)
        spread[:] = _normalise(images, 1 if self.direction else 0, reference)
        if not self.direction and np.abs(images[1]).sum() > np.abs(images[2]).sum():
            images[1:5] = images[[2, 1, 4, 3]]  # so that the order of the slices does not matter
        click *= 3
        known -= 1
        radius[:] = RADIUS

        conditions = np.zeros(CONDITIONS, np.float32)
        conditions[[self.task, len(Task) + kind]] = 1
        sizes = conditions[len(Task) + len(PRESETS) :]
        sizes[:3] = np.log(
            [cell_mm / pixel_mm(view), view.thickness / cell_mm, view.spacing.max() / view.spacing.min()]
        )
        if self.direction and self.example:
            radius_mm = np.sqrt(self.example.section.count * view.spacing.prod() / np.pi)
            slices = abs(view.plane.index - self.example.view.plane.index)
            sizes[3:5] = slices * view.thickness / radius_mm, 2 / max(slices, 1)
        sizes[5] = view.count == 1
        return np.moveaxis(channels, 0, -1), np.clip(conditions, -2.5, 2.5)


type Dialogue[Result] = Generator[Question, np.ndarray, Result]
"""Yields questions and is sent each answer's log odds. Prediction and training run the very same dialogues."""


def squared_distance(cells: np.ndarray) -> np.ndarray:
    """From each cell of a window to the nearest of some (column, row) points."""
    across, down = ((_ORDER - cells[:, axis, None].astype(np.float32)) ** 2 for axis in (0, 1))
    return (down[:, :, None] + across[:, None, :]).min(axis=0, initial=1e6)


def _normalise(images: np.ndarray, known: int, reference: np.ndarray) -> np.ndarray:
    """Rescales images in place about the level under `reference`; returns the first on the window's whole range."""
    missing = ~np.isfinite(images)
    weights = np.where(missing[known], 0, reference)
    images[missing] = 0
    images -= np.vdot(weights, images[known]) / max(weights.sum(), 1e-20)
    images[missing] = 0
    sizes = np.sort(np.abs(images[known]), axis=None)
    # The median ignores air and bone; the mean keeps the scale above zero in a mostly flat window.
    images /= max(sizes[sizes.size // 2] + 0.1 * sizes.mean(), 1e-30)
    np.clip(images, -1e4, 1e4, out=images)
    low, high = np.sort(images[0], axis=None)[[20, -21]]
    spread = np.clip((images[0] - low) / max(high - low, 1e-3), -0.2, 1.2) * 3 - 1.5
    np.arcsinh(1.5 * images, out=images)
    return spread


def pixel_mm(view: Slice) -> float:
    """One length for a pixel that need not be square."""
    across, down = view.spacing.tolist()
    return min((across * down) ** 0.5, 1.5 * min(across, down))


def wide_window(view: Slice, xy: np.ndarray) -> Window:
    return Window.around(xy, WIDE_OFFSETS * pixel_mm(view), view.spacing)


def close_window(view: Slice, points: np.ndarray) -> Window:
    """A square round some xy points, with a margin for context and growth."""
    low, high = points.min(axis=0), points.max(axis=0)
    half_mm = 1.4 * float(((high - low) * view.spacing).max()) / 2 + 4 * pixel_mm(view)
    return Window.square((low + high) / 2, max(half_mm, 10 * pixel_mm(view)), CELLS, view.spacing)


def corners(shape: Belief | Region) -> np.ndarray:
    return shape.corners() if isinstance(shape, Belief) else np.array([shape.origin, shape.end])[:, ::-1] - 0.5


def trace_question(view: Slice, kept: np.ndarray, target: np.ndarray) -> Question:
    """The window holds the half loop that could join the tip to the target, on either side."""
    span_mm = float(np.linalg.norm((target - kept[-1]) * view.spacing))
    drawn_mm = float((np.ptp(kept, axis=0) * view.spacing).max())
    half_mm = max(0.9 * span_mm + 5 * pixel_mm(view), 0.4 * drawn_mm, 11 * pixel_mm(view))
    window = Window.square((kept[-1] + target) / 2, half_mm, CELLS, view.spacing)
    cells = arc_lengths(kept * view.spacing)[-1] / half_mm * MIDDLE
    path = resample(kept, min(int(cells) + 2, 300), closed=False)
    return Question(Task.TRACE, view, window, boundary=np.vstack([path, target]))


def follow_question(view: Slice, direction: int, behind: Region, drawn_view: Slice, drawn: Region) -> Question:
    window = close_window(view, corners(behind))
    return Question(Task.FOLLOW, view, window, None, None, behind, Example(drawn_view, window, drawn), direction)


def followed(question: Question, inside: np.ndarray) -> Region:
    """The pieces of an answer that touch the section behind."""
    assert isinstance(question.previous, Region)
    box = question.window.box(question.view.shape)
    labels, count = ndimage.label(question.window.to_pixels(inside, box) > 0, EIGHT_NEIGHBOURS)
    touching = np.zeros(count + 1, bool)
    touching[labels[ndimage.maximum_filter(question.previous.within(box), 3)]] = True
    touching[0] = False
    return Region.of(touching[labels], corner_of(box))


def match_question(view: Slice, xy: np.ndarray, example: Example) -> Question:
    return Question(Task.MATCH, view, wide_window(view, xy), click=xy, example=example)
