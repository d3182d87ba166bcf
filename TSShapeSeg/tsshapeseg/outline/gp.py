"""Gaussian-process regression on the rays, with corrections as noise-free observations (Shepherd 2009, 8.5)."""

from dataclasses import replace

import numpy as np
from scipy import special

from tsshapeseg.outline.rays import CLICK_ERROR, Estimate, Rays, summary, weights
from tsshapeseg.priors.gaussian_process import GaussianProcess, draw
from tsshapeseg.priors.model import SeriesPriors
from tsshapeseg.priors.series import ANGLES, POINTS
from tsshapeseg.settings import Settings

SCALE_ERROR = 0.2
REREAD_AMPLITUDES = 1.5


def estimate(
    casts: list[Rays], priors: SeriesPriors, settings: Settings, rng: np.random.Generator, draws: int
) -> Estimate:
    """The posterior mean about each centre is one particle, weighed by image and shape together (8.24)."""
    image, shape = weights(settings.image_weight)
    particles = []
    for rays in casts:
        radii, covariance = _posterior(rays, priors.gp, shape / image)
        if shape:
            radii, covariance = _posterior(_reread(rays, radii, priors.gp), priors.gp, shape / image)
        typical = POINTS * priors.gp.score(radii / radii.mean() - 1)
        particles.append((image * rays.fit(radii) + shape * typical + rays.centre_score, rays, radii, covariance))
    _, rays, radii, covariance = max(particles, key=lambda particle: particle[0])
    # One Gaussian a ray forgets a second peak, and a misfit; the whole profile restores them to the doubt.
    deviation = rays.scale * np.sqrt(np.maximum(np.diag(covariance), 0) + priors.gp.amplitude**2)
    chances = special.softmax(
        rays.pinned_score - 0.5 * ((rays.radii - radii[:, None]) / deviation[:, None]) ** 2, axis=1
    )
    others = draw(radii, covariance * rays.scale**2, draws, rng) if draws else np.empty((0, POINTS))
    return Estimate(rays, radii, chances, np.maximum(others, rays.radii[0]))


def _reread(rays: Rays, radii: np.ndarray, gp: GaussianProcess) -> Rays:
    """Each ray's Gaussian again, near a first estimate and the corrections. Rival peaks give a wide one."""
    near = (
        rays.pinned_score - 0.5 * ((rays.radii - radii[:, None]) / (REREAD_AMPLITUDES * gp.amplitude * rays.scale)) ** 2
    )
    peaks, widths = summary(near, rays.radii)
    return replace(rays, peaks=peaks, widths=widths)


def _posterior(rays: Rays, gp: GaussianProcess, distrust: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean radii, and their covariance in units of the scale."""
    seen = rays.peaks / rays.scale - 1
    if not distrust:
        return rays.peaks, np.diag((rays.widths / rays.scale) ** 2)
    variances = distrust * ((rays.widths / rays.scale) ** 2 + gp.noise**2)
    angles, radii = rays.pins.T
    mean, covariance = gp.posterior(
        np.concatenate([ANGLES, angles]),
        np.concatenate([seen, radii / rays.scale - 1]),
        np.concatenate([variances, np.full(len(radii), 1e-4)]),
        CLICK_ERROR,
        SCALE_ERROR,
        kinks=angles,
    )
    return np.maximum(rays.scale * (1 + mean), rays.radii[0]), covariance
