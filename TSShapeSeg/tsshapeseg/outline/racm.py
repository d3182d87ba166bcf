"""The radial active contour, regularised by either prior (Shepherd 2009, 8.2).

Each move is the best of all radii on a ray, so the score never falls, and the contour has converged when no ray moves.
The prior is stiffened in stages, which keeps the greedy search out of the nearest local optimum.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from tsshapeseg.outline.langevin import coupling
from tsshapeseg.outline.rays import Estimate, Rays, weights
from tsshapeseg.priors.gaussian_process import GaussianProcess
from tsshapeseg.priors.model import SeriesPriors
from tsshapeseg.priors.series import POINTS
from tsshapeseg.settings import Settings

STIFFNESS = (0.03, 0.1, 0.3, 1.0)
MOST_SWEEPS = 50

Pull = Callable[[np.ndarray, float], np.ndarray]
"""The prior's (POINTS, SAMPLES) log chances of each ray's radius given the present states, at a stiffness."""


def estimate(
    casts: list[Rays], priors: SeriesPriors, settings: Settings, rng: np.random.Generator, draws: int
) -> Estimate:
    """From a circle about the likeliest centre. It has no posterior to draw from."""
    image, shape = weights(settings.image_weight)
    rays = casts[0]
    if settings.racm_prior == "gp":
        pull, groups = _gp_pull(rays, priors.gp), [slice(None)]
    else:
        links = coupling(priors.langevin, rays, rays.scale)
        # Neighbours must not move together, so even and odd rays take turns.
        groups = [slice(0, None, 2), slice(1, None, 2)]

        def pull(states: np.ndarray, stiffness: float) -> np.ndarray:
            return stiffness * (links[np.roll(states, 1)] + links[np.roll(states, -1)])

    states, score = np.full(POINTS, np.abs(rays.radii - rays.scale).argmin()), image * rays.pinned_score
    for stiffness in STIFFNESS:
        for _ in range(MOST_SWEEPS):
            before = states.copy()
            for group in groups:
                states[group] = (score + shape * pull(states, stiffness))[group].argmax(axis=1)
            if (states == before).all():
                break
    chances = special.softmax(score + shape * pull(states, STIFFNESS[1]), axis=1)
    return Estimate(rays, rays.radii[states], chances, np.empty((0, POINTS)))


def _gp_pull(rays: Rays, gp: GaussianProcess) -> Pull:
    """A series is a smooth part plus white noise. Given the best smooth part, from the FFT, rays are independent."""
    u, smooth_power = rays.radii / rays.scale - 1, gp.spectrum - gp.noise**2

    def pull(states: np.ndarray, stiffness: float) -> np.ndarray:
        noise = max(gp.noise, u[1] - u[0]) ** 2 / stiffness
        smooth = np.fft.ifft(np.fft.fft(u[states]) * smooth_power / (smooth_power + noise)).real
        return -0.5 * (u - smooth[:, None]) ** 2 / noise

    return pull
