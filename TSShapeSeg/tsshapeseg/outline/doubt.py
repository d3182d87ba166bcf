"""How likely it is that the true boundary is not where an outline runs. Points are in square coordinates."""

import numpy as np
from scipy import special

from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.geometry.polygon import signed_area


def tolerance(loop: np.ndarray) -> float:
    """The error that counts: a pixel, or a tenth of a large lesion's radius."""
    return max(1.0, 0.1 * float(np.sqrt(abs(signed_area(loop)) / np.pi)))


def region_doubt(terrain: Terrain, loop: np.ndarray) -> np.ndarray:
    """At each point, the chance of lesion right up to the tolerance outside it, or of none within it inside."""
    assert terrain.inside is not None
    along = np.roll(loop, -1, axis=0) - np.roll(loop, 1, axis=0)
    inwards = along @ [[0, 1], [-1, 0]] * np.sign(signed_area(loop)) / (np.hypot(*along.T)[:, None] + 1e-9)
    flanks = np.multiply.outer([[0.5, 1], [-0.5, -1]], tolerance(loop) * inwards)
    within, beyond = special.expit(terrain.at(terrain.inside, loop + flanks))
    return np.minimum(1 - within.max(axis=0) + beyond.min(axis=0), 1)


def confirmed(doubt: np.ndarray, loop: np.ndarray, through: np.ndarray) -> np.ndarray:
    """Doubt that fades to nothing at each correction."""
    squared = ((loop[:, None] - through) ** 2).sum(axis=2).min(axis=1, initial=np.inf)
    return doubt * (1 - np.exp(-squared / (2 * tolerance(loop)) ** 2))
