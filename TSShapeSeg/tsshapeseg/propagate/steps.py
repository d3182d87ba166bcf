"""Ways to get from one slice's section to the next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.learned import LearnedEvidence
from tsshapeseg.evidence.prompts import NO_POINTS, follow_question, followed
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import deepest, pieces
from tsshapeseg.outline.outliner import Outliner
from tsshapeseg.propagate.appearance import Appearance

CAUTION = 0.5  # log odds; a pixel too many leads on into other tissue, where one too few is soon made up
STACK_OVERLAP = 0.4
WIDEST_TOGETHER = 40  # pixels; wider groups of pieces get a window each, for the sake of resolution


class Step(Protocol):
    def __call__(self, view: Slice, direction: int, behind: Region) -> tuple[Region, float]:
        """The section in `view`, empty where the lesion has ended, and its doubt."""


Stepper = Callable[[Slice, Region], Step]
"""Begins a run from a drawn section. A step may remember the slices before it."""


@dataclass(frozen=True)
class LearnedStep:
    """Asks the network, which also says where the lesion ends."""

    evidence: LearnedEvidence
    generosity: float
    drawn_view: Slice
    drawn: Region

    def __call__(self, view: Slice, direction: int, behind: Region) -> tuple[Region, float]:
        parts = pieces(behind) if max(behind.mask.shape) > WIDEST_TOGETHER else [behind]
        sections, unsure, expected = [], 0.0, 1e-6
        for part in parts:
            question = follow_question(view, direction, part, self.drawn_view, self.drawn)
            inside = self.evidence.answer(question) + self.generosity - CAUTION
            sections.append(followed(question, inside))
            chance = expit(inside) * np.ptp(question.window.xs) ** 2
            unsure, expected = unsure + (chance * expit(-inside)).sum(), expected + chance.sum()
        return Region.union(sections, 2), float(unsure / expected)


class StackStep:
    """Outlines each slice with the shape prior, from the middle of the last (Shepherd 2009, 9.2, item 9)."""

    def __init__(self, outliner: Outliner, drawn_view: Slice, drawn: Region) -> None:
        self.outliner, self.appearance = outliner, Appearance(drawn_view, drawn)

    def __call__(self, view: Slice, direction: int, behind: Region) -> tuple[Region, float]:
        try:
            section = self.outliner.outlines(view, deepest(behind), NO_POINTS)[0].section
        except InputError:  # nothing there to outline
            return Region.empty(2), 0.0
        return self.appearance.unless_faded(view, section if section.dice(behind) >= STACK_OVERLAP else Region.empty(2))
