"""Gaussian mixtures of intensities, over one contrast or several (Chiverton et al. 2009, 2.3)."""

from dataclasses import dataclass

import numpy as np

MOST_COMPONENTS = 6
SAMPLES_A_COMPONENT = 40  # six components would only memorise a lesion of 20 pixels
MOST_SAMPLES = 800


@dataclass(frozen=True, eq=False)
class Mixture:
    """`means` and `variances` are (components, contrasts)."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def joint(self, samples: np.ndarray) -> np.ndarray:
        """(components, n): the log density of (n, contrasts) samples, and of each component."""
        squared = ((samples - self.means[:, None]) ** 2 / self.variances[:, None]).sum(axis=2)
        return (np.log(self.weights) - np.log(2 * np.pi * self.variances).sum(axis=1) / 2)[:, None] - squared / 2

    def log_density(self, samples: np.ndarray) -> np.ndarray:
        joint = self.joint(samples)
        peak = joint.max(axis=0)
        return peak + np.log(np.exp(joint - peak).sum(axis=0))


def fit_mixture(samples: np.ndarray, least_variance: np.ndarray | float, iterations: int = 5) -> Mixture:
    """Expectation maximisation, started from equal shares of the samples in order of the first contrast."""
    samples = samples[np.argsort(samples[:, 0])[:: len(samples) // MOST_SAMPLES + 1]]
    count = int(np.clip(len(samples) // SAMPLES_A_COMPONENT, 1, MOST_COMPONENTS))
    belonging = np.eye(count)[:, np.arange(len(samples)) * count // len(samples)]
    for _ in range(iterations):
        sizes = belonging.sum(axis=1, keepdims=True) + 1e-9
        means = belonging @ samples / sizes
        variances = np.maximum(belonging @ samples**2 / sizes - means**2, least_variance)
        mixture = Mixture(sizes[:, 0] / len(samples), means, variances)
        joint = mixture.joint(samples)
        belonging = np.exp(joint - joint.max(axis=0))
        belonging /= belonging.sum(axis=0)
    return mixture
