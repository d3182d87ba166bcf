"""Puts evidence and an engine together, for one click and its corrections."""

from dataclasses import dataclass

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Evidence
from tsshapeseg.evidence.learned import LearnedEvidence, refine
from tsshapeseg.evidence.prompts import NO_POINTS, wide_window
from tsshapeseg.geometry import Contour, Region, Slice, Window
from tsshapeseg.geometry.polygon import rasterise
from tsshapeseg.geometry.region import deepest
from tsshapeseg.outline import auto
from tsshapeseg.priors import ShapePriors
from tsshapeseg.settings import Settings

MOST_CORRECTIONS = 200
DISTINCT_DICE = 0.92
OTHER_GENEROSITIES = (1.5, -1.5, 3.5, -3.5)
OTHER_SIZES = (2.2, 0.45)


@dataclass(frozen=True)
class Outliner:
    """Points are xy in the slice."""

    evidence: Evidence
    priors: ShapePriors
    settings: Settings
    seed: int

    def outlines(self, view: Slice, centre: np.ndarray, through: np.ndarray, count: int = 1) -> tuple[Contour, ...]:
        """The best outline, then distinct plausible ones, up to `count` in all."""
        if len(through) > MOST_CORRECTIONS:
            raise InputError(f"An outline takes at most {MOST_CORRECTIONS} corrections, not {len(through)}.")
        _require_contrast(view, wide_window(view, centre))
        field = self.evidence.around(view, centre, through)
        _require_contrast(view, field.window)
        engine = self.settings.engine
        if engine != "auto" or field.inside is None:  # boundary evidence has no level line to follow
            from tsshapeseg.outline import radial

            engine = "gp" if engine == "auto" else engine
            return radial.outlines(engine, view, field, self.priors, centre, through, self.settings, self.seed, count)

        generosity = self.settings.generosity
        found = [auto.outline(view, field, centre, through, generosity)]
        if count == 1:
            return tuple(found)
        others = [auto.outline(view, field, centre, through, generosity + more) for more in OTHER_GENEROSITIES]
        if isinstance(self.evidence, LearnedEvidence):
            for size in OTHER_SIZES:
                start = rasterise([centre + size * (found[0].loop - centre)], view.shape) or found[0].section
                other = self.evidence.converse(refine(view, centre, through, start)).field
                others.insert(2, auto.outline(view, other, centre, through, generosity))
        for contour in others:
            if all(contour.section.dice(kept.section) < DISTINCT_DICE for kept in found):
                found.append(contour)
        return tuple(found[:count])

    def corrected(self, view: Slice, drawn: Region, through: np.ndarray = NO_POINTS) -> Contour:
        if not drawn:
            raise InputError("There is nothing drawn here to correct.")
        proposed = drawn
        if isinstance(self.evidence, LearnedEvidence) and len(through):
            centre = deepest(drawn)
            field = self.evidence.converse(refine(view, centre, through, drawn)).field
            proposed = auto.outline(view, field, centre, through, self.settings.generosity).section
        return auto.corrected(view, drawn, proposed, through)


def _require_contrast(view: Slice, window: Window) -> None:
    pixels = view.pixels()[window.box(view.shape)]
    pixels = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels
    if not pixels.size:
        raise InputError("The image has no values round this point, only NaN. Click where the scan has data.")
    if pixels.min() == pixels.max():
        raise InputError("The image is flat round this point, so there is no boundary to find. Click in a lesion.")
