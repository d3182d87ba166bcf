"""The thesis's engines, which draw star-shaped outlines from any evidence and a shape prior."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.terrain import Terrain, aspect
from tsshapeseg.geometry import Contour, Region, Slice
from tsshapeseg.outline import gp, langevin, racm
from tsshapeseg.outline.pins import pinned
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
    if engine not in ENGINES:
        raise InputError(f"A radial engine must be one of {', '.join(ENGINES)}, not {engine!r}.")
    click, through = np.asarray(centre_xy, float) * aspect(view), np.reshape(through_xy, (-1, 2)) * aspect(view)
    rng = np.random.default_rng(seed)

    def estimated(level_error: float, draws: int) -> Estimate:
        casts = cast(Terrain(field, view, settings.generosity + level_error), click, through)
        return ENGINES[engine](casts, priors.calibrated, settings, rng, draws)

    def candidates() -> Iterator[tuple[Estimate, np.ndarray]]:
        best = estimated(0, DRAWS if count > 1 else 0)
        yield best, best.radii
        yield from ((other, other.radii) for other in (estimated(error, 0) for error in LEVEL_ERRORS))
        yield from ((best, radii) for radii in best.draws)

    found: list[Contour] = []
    for estimate, radii in candidates():
        contour = _contour(view, estimate, radii, through, settings.boundary_points if engine == "langevin" else POINTS)
        if not contour.section and not found:
            contour = _one_pixel(view, np.asarray(centre_xy, float))
        if contour.section and all(contour.section.dice(other.section) < SAME_DICE for other in found):
            found.append(contour)
        if len(found) >= count:
            break
    return tuple(found)


def _contour(view: Slice, estimate: Estimate, radii: np.ndarray, through: np.ndarray, points: int) -> Contour:
    """Doubt is the posterior chance that the boundary is off by more than a pixel, or a tenth of the lesion's scale."""
    rays = estimate.rays
    tolerance, gap = max(1.0, 0.1 * rays.scale), rays.radii[1] - rays.radii[0]
    far = np.clip((np.abs(rays.radii - radii[:, None]) - tolerance) / gap + 0.5, 0, 1)
    doubt = ndimage.gaussian_filter1d((estimate.chances * far).sum(axis=1), 1, mode="wrap")
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    radii, doubt = (np.interp(angles, ANGLES, each, period=2 * np.pi) for each in (radii, np.clip(doubt, 0, 1)))
    loop, doubt = pinned(rays.centre + to_loop(radii), doubt, through)
    return Contour.of_loop(view, loop / aspect(view), doubt=doubt)


def _one_pixel(view: Slice, xy: np.ndarray) -> Contour:
    row, column = np.clip(np.floor(xy[::-1] + 0.5), 0, np.array(view.shape) - 1).astype(int).tolist()
    pixel = Region(np.ones((1, 1), bool), (row, column))
    if not view.allowed_in(pixel.box).all():
        raise InputError("The click is outside the editable area.")
    return Contour.of_section(view, pixel)
