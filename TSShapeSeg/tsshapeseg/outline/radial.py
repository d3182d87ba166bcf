"""The thesis's engines, which draw star-shaped outlines from any evidence and a shape prior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.terrain import Terrain, aspect
from tsshapeseg.geometry import Contour, Region, Slice
from tsshapeseg.outline import gp, langevin, racm
from tsshapeseg.outline.doubt import confirmed, region_doubt, tolerance
from tsshapeseg.outline.pins import pulled
from tsshapeseg.outline.rays import Estimate, cast
from tsshapeseg.priors import ShapePriors
from tsshapeseg.priors.series import ANGLES, POINTS, to_loop
from tsshapeseg.settings import Settings

ENGINES = {"gp": gp.estimate, "langevin": langevin.estimate, "racm": racm.estimate}
# Evidence errs over a whole lesion at once, which draws that are independent on each ray would average away.
LEVEL_ERRORS = (1.5, -1.5, 3.0, -3.0)
DRAWS = 16
SAME_DICE = 0.93


def outlines(
    engine: str,
    view: Slice,
    field: Field,
    priors: ShapePriors,
    centre_xy: ArrayLike,
    through_xy: ArrayLike,
    settings: Settings,
    seed: int,
    count: int = 1,
) -> tuple[Contour, ...]:
    """The best outline, then up to `count - 1` plausible others that differ from it and from each other."""
    click, through = np.asarray(centre_xy, float) * aspect(view), np.reshape(through_xy, (-1, 2)) * aspect(view)
    points = settings.boundary_points if engine == "langevin" else POINTS
    terrain, rng = Terrain(field, view, settings.generosity), np.random.default_rng(seed)

    def estimated(terrain: Terrain, draws: int) -> Estimate:
        casts = cast(terrain, click, through, priors.calibrated.log_scale)
        return ENGINES[engine](casts, priors.calibrated, settings, rng, draws)

    def candidates() -> Iterator[Estimate]:
        yield (best := estimated(terrain, DRAWS if count > 1 else 0))
        yield from (estimated(Terrain(field, view, settings.generosity + error), 0) for error in LEVEL_ERRORS)
        yield from (replace(best, radii=radii) for radii in best.draws)

    found: list[Contour] = []
    for estimate in candidates():
        contour = _contour(terrain, estimate, through, points)
        if not contour.section and not found:
            contour = _one_pixel(view, np.asarray(centre_xy, float))
        if contour.section and all(contour.section.dice(other.section) < SAME_DICE for other in found):
            found.append(contour)
        if len(found) >= count:
            break
    return tuple(found)


def _contour(terrain: Terrain, estimate: Estimate, through: np.ndarray, points: int) -> Contour:
    radii = _round_the_loop(estimate.radii, np.linspace(0, 2 * np.pi, points, endpoint=False))
    loop = pulled(estimate.rays.centre + to_loop(radii), through, np.ones(2))
    # Region evidence errs alike on neighbouring rays, so a posterior that multiplies them is too sure of itself.
    doubt = _ray_doubt(estimate, loop) if terrain.inside is None else region_doubt(terrain, loop)
    return Contour.of_loop(terrain.view, loop / terrain.aspect, doubt=confirmed(doubt, loop, through))


def _ray_doubt(estimate: Estimate, loop: np.ndarray) -> np.ndarray:
    """The posterior chance that the boundary crosses a ray further from the outline than the tolerance."""
    rays = estimate.rays
    excess = (np.abs(rays.radii - estimate.radii[:, None]) - tolerance(loop)) / (rays.radii[1] - rays.radii[0])
    doubt = ndimage.gaussian_filter1d((estimate.chances * np.clip(excess + 0.5, 0, 1)).sum(axis=1), 1, mode="wrap")
    return _round_the_loop(np.minimum(doubt, 1), np.angle((loop - rays.centre) @ [1, 1j]))


def _round_the_loop(values: np.ndarray, angles: np.ndarray) -> np.ndarray:
    return np.interp(angles, ANGLES, values, period=2 * np.pi)


def _one_pixel(view: Slice, xy: np.ndarray) -> Contour:
    row, column = np.clip(np.floor(xy[::-1] + 0.5), 0, np.array(view.shape) - 1).astype(int).tolist()
    pixel = Region(np.ones((1, 1), bool), (row, column))
    if not view.allowed_in(pixel.box).all():
        raise InputError("The click is outside the editable area.")
    return Contour.of_section(view, pixel)
