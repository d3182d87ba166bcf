"""Shape priors from outlined sections (Shepherd 2009, 7.1.2), and their calibration for the pixel grid (8.4.1.2)."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.geometry import Region
from tsshapeseg.geometry.polygon import rasterise, region_loops
from tsshapeseg.priors.gaussian_process import LOG_LIMITS, GaussianProcess, fit_gaussian_process
from tsshapeseg.priors.langevin import Langevin, fit_langevin
from tsshapeseg.priors.model import SeriesPriors, ShapePriors, shapes_of
from tsshapeseg.priors.series import by_angle, by_arc_length, deepest_centre, kernel_centre, zero_mean_field

FEWEST_PIXELS = 16
FEWEST_CONTOURS = 8
MOST_CONTOURS = 1500
CALIBRATION_SHAPES = 150
CALIBRATION_ROUNDS = 2
MOST_CORRECTION = 1.5  # to any parameter, in one round


def fit_priors(
    sections: Sequence[tuple[Region, ArrayLike]], rng: np.random.Generator, progress: Progress = no_progress
) -> ShapePriors:
    """Each section is a connected 2D region, with its pixel's millimetres along x and y."""
    usable = [(section, np.asarray(spacing, float)) for section, spacing in sections if section.count >= FEWEST_PIXELS]
    _require_enough(len(usable), f"sections of {FEWEST_PIXELS} pixels or more")
    chosen = rng.permutation(len(usable))[:MOST_CONTOURS]
    general, star, pixels_mm = [], [], []
    for done, index in enumerate(chosen):
        progress(0.6 * done / len(chosen))
        section, spacing = usable[index]
        loop, pixel_mm = region_loops(section)[0] * spacing, float(np.sqrt(spacing.prod()))
        general.append(by_arc_length(loop, deepest_centre(loop)))
        if (centre := kernel_centre(loop, pixel_mm)) is not None:
            star.append(by_angle(loop, centre))
            pixels_mm.append(pixel_mm)
    _require_enough(len(star), "star-shaped sections")
    angular, along = fit_series(np.array(star), rng), fit_series(np.array(general), rng)
    progress(0.7)
    calibrated = calibrate(angular, np.array(star) / np.array(pixels_mm)[:, None], rng)
    quantiles = np.quantile(along.score(np.array(general), "langevin"), np.linspace(0, 1, 101))
    progress(1.0)
    return ShapePriors(angular, along, calibrated, quantiles, (len(general), len(star)))


def _require_enough(count: int, what: str) -> None:
    if count < FEWEST_CONTOURS:
        raise InputError(f"Too few contours to learn shapes from: {FEWEST_CONTOURS} {what} are needed, not {count}.")


def fit_series(radii_mm: np.ndarray, rng: np.random.Generator) -> SeriesPriors:
    series, scales = zero_mean_field(radii_mm)
    log_scale = float(np.log(scales).mean()), max(float(np.log(scales).std()), 0.1)
    return SeriesPriors(fit_langevin(series), fit_gaussian_process(series, rng), log_scale)


def calibrate(learned: SeriesPriors, radii_pixels: np.ndarray, rng: np.random.Generator) -> SeriesPriors:
    """Models whose shapes, once drawn on pixels at the training sizes and measured again, are like the training set."""
    series, scales = zero_mean_field(radii_pixels)
    langevin, gp = learned.langevin, learned.gp

    def remeasured(model: Langevin | GaussianProcess) -> np.ndarray:
        loops = shapes_of(model.sample(CALIBRATION_SHAPES, rng), rng.choice(scales, CALIBRATION_SHAPES))
        radii = []
        for loop in loops - loops.min(axis=1, keepdims=True) + 1 + rng.random((len(loops), 1, 2)):
            for drawn in region_loops(rasterise([loop], (10**6, 10**6)))[:1]:
                if (centre := kernel_centre(drawn, 1.0)) is not None:
                    radii.append(by_angle(drawn, centre))
        return zero_mean_field(np.array(radii))[0] if len(radii) >= FEWEST_CONTOURS else series

    def correction(wanted: ArrayLike, found: ArrayLike) -> np.ndarray:
        return np.clip(np.divide(wanted, found), 1 / MOST_CORRECTION, MOST_CORRECTION)

    for _ in range(CALIBRATION_ROUNDS):
        drift, diffusion = correction(*(_rates(each, langevin.delay) for each in (series, remeasured(langevin))))
        langevin = replace(
            langevin, drift_gain=langevin.drift_gain * drift, diffusion_gain=langevin.diffusion_gain * diffusion
        )
        factors = correction(astuple(learned.gp), astuple(fit_gaussian_process(remeasured(gp), rng)))
        gp = GaussianProcess(*np.clip(astuple(gp) * factors, *np.exp(LOG_LIMITS)).tolist())
    return SeriesPriors(langevin, gp, learned.log_scale)


def _rates(series: np.ndarray, delay: int) -> tuple[float, float]:
    """Numbers in proportion to the drift's mean slope and to the mean diffusion."""
    change = float(((np.roll(series, -delay, axis=1) - series) ** 2).mean())
    return change / series.var(), change**0.5
