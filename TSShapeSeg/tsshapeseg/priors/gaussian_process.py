"""The Gaussian-process model of a radial series (Shepherd 2009, 7.3 and 8.5).

On even angles the covariance is circulant, so the FFT diagonalises it: scoring and sampling need no matrix.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.priors.series import ANGLES, POINTS

LOG_LIMITS = np.log([(1e-3, 0.1, 1e-3), (2, 400, 1)])  # of amplitude, roughness and noise: a flat prior between them
KINK_AMPLITUDES, KINK_ROUGHNESS = 3.0, 6.0  # the size of a kink, and how fast its licence fades with angle
CHAINS, BURN_IN, DRAWS = 16, 300, 150


@dataclass(frozen=True)
class GaussianProcess:
    """The kernel is amplitude^2 exp(-roughness sin^2(angle / 2)), plus white noise of deviation `noise`."""

    amplitude: float
    roughness: float
    noise: float

    def kernel(self, angle: np.ndarray) -> np.ndarray:
        """The covariance of the smooth part of two radii, `angle` apart."""
        return _kernel(self.amplitude, self.roughness, angle)

    @property
    def spectrum(self) -> np.ndarray:
        """The covariance's eigenvalues, noise included, in the order of `np.fft.fft`."""
        return _spectra(np.array([self.amplitude, self.roughness, self.noise]))

    def score(self, series: np.ndarray) -> np.ndarray:
        """The log density of each of (..., POINTS) series, for each of its points (7.15)."""
        return _log_density(_power(series), self.spectrum) / POINTS

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, POINTS) series from the prior (8.18)."""
        return np.fft.ifft(np.fft.fft(rng.standard_normal((count, POINTS))) * np.sqrt(self.spectrum)).real

    def posterior(
        self,
        angles: np.ndarray,
        values: np.ndarray,
        variances: np.ndarray,
        centre: float = 0,
        scale: float = 0,
        kinks: ArrayLike = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        """The smooth part's mean and covariance at `ANGLES`, given noisy observations at any angles (8.21, 8.22).

        `centre` and `scale` are the deviations of their errors. Both add to a series linearly (8.4), so they join
        the kernel and are integrated out exactly. Near the angles `kinks` the series may bend sharply: a smooth one
        that had to pass through close, unlike observations would swing wide of them.
        """
        every = np.concatenate([ANGLES, angles])
        apart = every[:, None] - every
        joint = self.kernel(apart) + centre**2 * np.cos(apart) + scale**2
        rough = KINK_AMPLITUDES * _kernel(1, KINK_ROUGHNESS, every[:, None] - np.asarray(kinks)).max(axis=1, initial=0)
        joint += self.amplitude**2 * np.outer(rough, rough) * np.exp(-2 * np.abs(np.sin(apart / 2)))
        cross = joint[POINTS:, :POINTS]
        gain = np.linalg.solve(joint[POINTS:, POINTS:] + np.diag(variances + 1e-8), cross).T
        return gain @ values, joint[:POINTS, :POINTS] - gain @ cross


def draw(mean: np.ndarray, covariance: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, POINTS) series from a posterior."""
    return rng.multivariate_normal(mean, covariance, count, method="eigh", check_valid="ignore")


def fit_gaussian_process(
    series: np.ndarray, rng: np.random.Generator, grid_errors: np.ndarray | None = None
) -> GaussianProcess:
    """The posterior mean of the parameters, by Metropolis chains run side by side (7.3.2).

    The mean periodogram is a sufficient statistic, so a step costs the same for any number of series.
    `grid_errors` are examples of what measuring on pixels adds to a series. With them the fit is to the shapes behind
    the pixels, and leaves out the two lowest harmonics, which the choice of scale and centre took away.
    """
    used = slice(None) if grid_errors is None else slice(2, -1)
    power = _power(series).mean(axis=0)[used]
    added = 0 if grid_errors is None else _power(grid_errors).mean(axis=0)[used]

    def log_likelihood(logs: np.ndarray) -> np.ndarray:
        within = ((logs >= LOG_LIMITS[0]) & (logs <= LOG_LIMITS[1])).all(axis=1)
        return np.where(within, len(series) * _log_density(power, _spectra(np.exp(logs))[:, used] + added), -np.inf)

    start = np.log(np.array([series.std(), 8, series.std() / 5]) + 1e-9) + rng.normal(0, 0.7, (CHAINS, 3))
    logs = np.clip(start, *LOG_LIMITS)
    current, kept = log_likelihood(logs), []
    for stride in np.pad(np.geomspace(0.5, 0.2 / np.sqrt(len(series)), BURN_IN), (0, DRAWS), mode="edge"):
        proposed = logs + stride * rng.standard_normal(logs.shape)
        likelihood = log_likelihood(proposed)
        accepted = np.log(rng.random(CHAINS)) < likelihood - current
        logs, current = np.where(accepted[:, None], proposed, logs), np.where(accepted, likelihood, current)
        kept.append(logs)
    converged = current > current.max() - 10  # a chain far below the best is stuck on a lesser mode
    return GaussianProcess(*np.exp(np.array(kept[BURN_IN:])[:, converged].mean(axis=(0, 1))).tolist())


def _kernel(amplitude: np.ndarray | float, roughness: np.ndarray | float, angle: np.ndarray) -> np.ndarray:
    return amplitude**2 * np.exp(-roughness * np.sin(angle / 2) ** 2)


def _spectra(parameters: np.ndarray) -> np.ndarray:
    amplitude, roughness, noise = np.split(parameters, 3, axis=-1)
    return np.maximum(np.fft.fft(_kernel(amplitude, roughness, ANGLES)).real, 0) + noise**2


def _power(series: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.fft(series)) ** 2 / POINTS


def _log_density(power: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    return -0.5 * (power / spectrum + np.log(2 * np.pi * spectrum)).sum(axis=-1)
