"""The method of Chiverton, Xie and Mirmehdi (2009): a level set a slice, held by the shape learned so far.

The level set is positive inside here, so every force of their equation 10 has the opposite sign.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.mixtures import fit_mixture
from tsshapeseg.evidence.prompts import EIGHT_NEIGHBOURS, NO_POINTS
from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import Box, corner_of, deepest
from tsshapeseg.propagate.appearance import Appearance, sides
from tsshapeseg.propagate.distance import radius_mm, signed_depth
from tsshapeseg.propagate.shape_memory import ShapeMemory

REFITS, ITERATIONS, TIME_STEP = 3, 8, 0.4
SURE = 3.0  # the most that one pixel's log likelihood ratio counts
BAND_PIXELS = 3.0
LESION_ODDS = -0.9  # before the image is seen: a pixel in the band is more often outside the lesion than in it
FEWEST_PIXELS = 3


@dataclass(frozen=True)
class Terms:
    """The weight of each force, against the intensity mixtures'. `classifier` weighs a further region `evidence`."""

    shape: float = 1.0
    curvature: float = 1.0
    area: float = 1.0
    classifier: float = 0.4
    evidence: Evidence | None = None


def _curvature(level: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Negative where the inside bulges, so that adding it shortens the contour."""
    down, across = np.gradient(level, *spacing)
    norm = np.hypot(down, across) + 1e-6
    return np.gradient(down / norm, spacing[0], axis=0) + np.gradient(across / norm, spacing[1], axis=1)


class LevelSetStep:
    """Lengths are in units of the pixel's shorter side."""

    def __init__(self, terms: Terms, drawn_view: Slice, drawn: Region) -> None:
        self.terms, self.last_view = terms, drawn_view
        self.spacing = drawn_view.spacing[::-1] / drawn_view.spacing.min()
        self.memory = ShapeMemory(self.spacing)
        self.appearance = Appearance(drawn_view, drawn)

    def _box(self, view: Slice, section: Region) -> Box:
        margin_mm = 0.3 * radius_mm(view, section) + view.thickness
        return section.padded_box(np.ceil(margin_mm / view.spacing[::-1]).astype(int) + 4, view.shape)

    def _image_force(self, view: Slice, box: Box, behind: Region) -> Callable[[np.ndarray, bool], np.ndarray]:
        """Each pixel's log likelihood ratio, as a function of the evolving mask."""
        features, last = (self.appearance.features(each, box) for each in (view, self.last_view))
        remembered, further = sides(last, behind.within(box)), 0.0
        if self.terms.evidence:
            field = self.terms.evidence.around(view, deepest(behind), NO_POINTS)
            if field.inside is not None:
                further = self.terms.classifier * np.clip(field.window.to_pixels(field.inside, box), -SURE, SURE)

        def force(mask: np.ndarray, evolved: bool) -> np.ndarray:
            both = map(np.vstack, zip(remembered, sides(features, mask), strict=True)) if evolved else remembered
            samples = features.reshape(-1, features.shape[-1])
            inner, outer = (fit_mixture(side, 0.02).log_density(samples) if len(side) else 0 for side in both)
            return np.clip(inner - outer + LESION_ODDS, -SURE, SURE).reshape(mask.shape) + further

        return force

    def __call__(self, view: Slice, direction: int, behind: Region) -> tuple[Region, float]:
        box, terms, ended = self._box(view, behind), self.terms, (Region.empty(2), 0.0)
        start = mask = behind.within(box)
        if min(mask.shape) < 2:
            return ended
        self.memory.remember(mask)
        image_force = self._image_force(view, box, behind)
        self.last_view = view
        for refit in range(REFITS):
            level, image = signed_depth(mask, self.spacing), image_force(mask, refit > 0)
            expected = self.memory.aligned_to(mask)
            for _ in range(ITERATIONS):
                growth = np.log((np.count_nonzero(level > 0) + 1) / behind.count)
                force = image + terms.curvature * _curvature(level, self.spacing) - terms.area * growth
                band = np.maximum(1 - (level / (BAND_PIXELS * self.spacing.max())) ** 2, 0)
                level += TIME_STEP * (band * force - 0.3 * terms.shape * (level - expected))
            mask = level > 0
            if np.count_nonzero(mask) < FEWEST_PIXELS:
                return ended
        labels, _ = ndimage.label(mask, EIGHT_NEIGHBOURS)
        return self.appearance.unless_faded(view, Region.of(np.isin(labels, labels[mask & start]), corner_of(box)))
