"""Data assimilation in the Langevin model, over the uncertain centre and scale (Shepherd 2009, 8.4.2 and 8.4.3).

The model is Markov and a radius is one number, so the step-wise filter is exact on a grid and needs no particles.
"""

import numpy as np

from tsshapeseg.outline.rays import SAMPLES, Estimate, Rays, weights
from tsshapeseg.priors.langevin import Langevin
from tsshapeseg.priors.model import SeriesPriors
from tsshapeseg.priors.series import POINTS
from tsshapeseg.settings import Settings

SCALES = np.array([1, 0.8, 1.25])
RUN_UP = POINTS // 2  # steps before the first ray, over which the filter forgets its start and so closes the loop
JUMP = 1e-4  # chance of a step that the model cannot explain, as where one part of a boundary hides another


def coupling(model: Langevin, rays: Rays, scale: float) -> np.ndarray:
    """(SAMPLES, SAMPLES) log chances of neighbouring radii: the mean of both ways round, so flips change nothing."""
    u = rays.radii / scale - 1
    steps = np.exp(model.log_transition(u[:, None], u)) + 1e-30 * np.eye(SAMPLES)
    steps = np.log(steps / steps.sum(axis=1, keepdims=True) + JUMP)
    return (steps + steps.T) / 2


def estimate(
    casts: list[Rays], priors: SeriesPriors, settings: Settings, rng: np.random.Generator, draws: int
) -> Estimate:
    """The posterior median on each ray, for the centre and scale that explain the image best."""
    image, shape = weights(settings.image_weight)
    links = np.exp(shape * np.array([coupling(priors.langevin, casts[0], casts[0].scale * each) for each in SCALES]))
    scores = image * np.array([rays.pinned_score for rays in casts]).swapaxes(0, 1)
    tops = scores.max(axis=-1, keepdims=True)
    likelihoods = np.exp(np.maximum(scores - tops, -200))
    ahead, log_evidence = _filter(likelihoods, links)
    log_evidence += tops.sum(axis=0).T + [rays.centre_score for rays in casts]
    scale, centre = np.unravel_index(log_evidence.argmax(), log_evidence.shape)
    rays, link, likelihood = casts[centre], links[scale], likelihoods[:, centre]
    filtered = ahead[:, scale, centre] * likelihood
    chances = filtered * _filter(likelihood[::-1, None], link[None])[0][::-1, 0, 0]
    chances /= chances.sum(axis=1, keepdims=True)
    medians = np.array([np.interp(0.5, np.cumsum(row) - row / 2, rays.radii) for row in chances])
    return Estimate(rays, medians, chances, rays.radii[_sample(filtered, link, draws, rng)])


def _filter(likelihoods: np.ndarray, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each ray's prediction from those before it, (POINTS, scales, centres, SAMPLES), and each lap's log evidence."""
    predictions = np.empty((POINTS, len(links), *likelihoods.shape[1:]))
    totals, belief = np.empty((*predictions.shape[:-1], 1)), np.ones(predictions.shape[1:])
    for ray in range(-RUN_UP, POINTS):
        predictions[ray] = belief @ links
        belief = predictions[ray] * likelihoods[ray]
        totals[ray] = belief.sum(axis=-1, keepdims=True)
        belief /= totals[ray]
    return predictions, np.log(totals).sum(axis=0)[..., 0]


def _sample(filtered: np.ndarray, link: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, POINTS) states drawn backwards from the posterior; the first ray is tied to the last."""
    states = np.empty((count, POINTS), int)
    for ray in range(POINTS - 1, -1, -1) if count else ():
        chances = filtered[ray] * (link[states[:, ray + 1]] if ray < POINTS - 1 else np.ones((count, 1)))
        cumulative = np.cumsum(chances * (link[states[:, -1]] if ray == 0 else 1), axis=1)
        states[:, ray] = (cumulative < rng.random((count, 1)) * cumulative[:, -1:]).sum(axis=1)
    return states
