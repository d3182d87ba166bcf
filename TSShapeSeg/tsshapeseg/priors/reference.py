"""What the shape models are compared with: simple descriptors, uninformed priors, and shapes to reject.

Shepherd 2009, 7.4.2, 7.4.3 and 8.6.3.
"""

from dataclasses import dataclass, replace

import numpy as np

from tsshapeseg.priors.langevin import Curve, Langevin
from tsshapeseg.priors.model import SeriesPriors
from tsshapeseg.priors.series import STEP, to_loop

MOST_PERIODS = 10


def smoothness(loop: np.ndarray) -> np.ndarray:
    """The mean cosine of the turns between a loop's steps, as a descriptor of one number."""
    headings = np.angle((np.roll(loop, -1, axis=0) - loop) @ [1, 1j])
    return np.cos(headings - np.roll(headings, 1)).mean(keepdims=True)


def fourier(radii: np.ndarray, harmonics: int) -> np.ndarray:
    """The first cosine and sine coefficients of (..., n) radii. The zeroth sine is always 0, and is left out."""
    coefficients = np.fft.rfft(radii)[..., :harmonics] / radii.shape[-1]
    return np.concatenate([coefficients.real, coefficients.imag[..., 1:]], axis=-1)


@dataclass(frozen=True, eq=False)
class DescriptorModel:
    """A normal distribution over a descriptor (7.17, 7.18)."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, descriptors: np.ndarray) -> "DescriptorModel":
        covariance = np.atleast_2d(np.cov(descriptors.T))
        return cls(descriptors.mean(axis=0), covariance + 1e-9 * np.eye(len(covariance)))

    def score(self, descriptors: np.ndarray) -> np.ndarray:
        """The log density of each row."""
        offsets = descriptors - self.mean
        distances = (offsets * np.linalg.solve(self.covariance, offsets.T).T).sum(axis=1)
        return -0.5 * (distances + np.linalg.slogdet(2 * np.pi * self.covariance)[1])


def noisy_circle(radii: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A loop of `count` independent radii with the mean and deviation of a real contour's, in pixels."""
    return to_loop(np.maximum(rng.normal(radii.mean(), radii.std(), count), 0.1))


def noisy_sinusoid(radii: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A loop of 1 to 10 lobes over the range of a real contour's radii, in pixels, with one pixel of noise."""
    wave = np.sin(rng.integers(1, MOST_PERIODS + 1) * np.linspace(0, 2 * np.pi, count, endpoint=False))
    return to_loop(np.maximum(radii.min() + np.ptp(radii) * (1 + wave) / 2 + rng.standard_normal(count), 0.1))


def random_walk(diffusion: float) -> Langevin:
    """A Langevin model with no drift, which is continuous but knows nothing of shape."""
    observed = np.array([[-9, 0, diffusion, 0], [9, 0, diffusion, 0]])
    return Langevin(Curve(1, 0, 0, (0, 0, 0)), Curve(0, 0, 0, (diffusion,)), observed, 1, 1.0)


def uninformed(learned: SeriesPriors, scale_pixels: float) -> SeriesPriors:
    """The thesis's "normal" priors for a lesion of one size: steps of a pixel, and a kernel of white noise."""
    walk = random_walk(1 / scale_pixels / np.sqrt(STEP))
    return SeriesPriors(walk, replace(learned.gp, roughness=1e4), learned.log_scale)
