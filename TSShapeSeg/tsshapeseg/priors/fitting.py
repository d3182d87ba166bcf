"""Shape priors from outlined sections (Shepherd 2009, 7.1.2), and their calibration for the pixel grid (8.4.1.2)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tsshapeseg.errors import InputError, Progress, no_progress
from tsshapeseg.geometry import Region
from tsshapeseg.geometry.polygon import rasterise, region_loops
from tsshapeseg.priors.gaussian_process import fit_gaussian_process
from tsshapeseg.priors.langevin import fit_langevin
from tsshapeseg.priors.model import SeriesPriors, ShapePriors, shapes_of
from tsshapeseg.priors.series import by_angle, by_arc_length, deepest_centre, kernel_centre, zero_mean_field

FEWEST_PIXELS = 16
FEWEST_CONTOURS = 8
MOST_CONTOURS = 1500
CALIBRATION_SHAPES = 200
CALIBRATION_ROUNDS = 3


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
    """Both models without the effect of the pixel grid, found by drawing their own shapes at the training sizes."""
    series, scales = zero_mean_field(radii_pixels)
    sizes, langevin = rng.choice(scales, CALIBRATION_SHAPES), learned.langevin
    for _ in range(CALIBRATION_ROUNDS):  # the grid's effect depends on the model, so each round refines the last
        drawn, measured = _through_pixels(langevin.sample(CALIBRATION_SHAPES, rng), sizes, rng)
        drift, diffusion = np.divide(_rates(drawn, langevin.delay), _rates(measured, langevin.delay))
        langevin = replace(langevin, drift_gain=drift, diffusion_gain=diffusion)
    drawn, measured = _through_pixels(replace(learned.gp, noise=0).sample(CALIBRATION_SHAPES, rng), sizes, rng)
    gp = fit_gaussian_process(series, rng, grid_errors=measured - drawn)
    return SeriesPriors(langevin, gp, learned.log_scale)


def _through_pixels(series: np.ndarray, scales: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Series as they are drawn, and as they are measured again from the pixels, about the same centre."""
    loops, measured = shapes_of(series, scales), []
    for loop in loops:
        centre = rng.random(2) - np.floor(loop.min(axis=0))
        pixels = rasterise([loop + centre], np.ceil(loop.max(axis=0) + centre + 1).astype(int)[::-1].tolist())
        measured.append(by_angle((region_loops(pixels) or [loop + centre])[0], centre))
    return np.linalg.norm(loops, axis=-1) / scales[:, None] - 1, np.array(measured) / scales[:, None] - 1


def _rates(series: np.ndarray, delay: int) -> tuple[float, float]:
    """Numbers in proportion to the drift's mean slope and to the mean diffusion."""
    change = float(((np.roll(series, -delay, axis=1) - series) ** 2).mean())
    return change / series.var(), change**0.5
