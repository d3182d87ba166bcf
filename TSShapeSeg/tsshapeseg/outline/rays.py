"""Evidence along rays from a centre: the radial profile model (Shepherd 2009, 8.1). Lengths are square coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, special

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.priors.series import ANGLES, DIRECTIONS, POINTS, STEP, log_normal

SAMPLES = 96
CLICK_ERROR = 0.25  # of the scale (8.1.2)
CROSS = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1)])
FIRST_PEAK = 0.8  # share of a ray's strongest edge that makes an earlier peak count
HALF_MAXIMUM_WIDTH = 2.355  # of a Gaussian, in standard deviations
OFF_PEAK = 0.02  # likelihood of a boundary away from any peak: rays do miss
NATS_A_PIXEL = 2.0  # what one pixel of sure region evidence along a ray is worth, for a small lesion
RING_WIDTH = 0.3  # deviation of the logarithm of the radius, round a ring of edges
RING_WEIGHT = 3.0  # of a ring's support, against the prior on scale
PEAK_SPREAD = 1.0  # deviation of the logarithm of one radius about the scale
FUNNEL = 0.8  # how fast a correction loses its hold on the rays beside it, in radii a radian
BALANCED_WEIGHT = 0.7  # the image weight at which image and shape both count as they stand


@dataclass(frozen=True, eq=False)
class Rays:
    """`score` is (POINTS, SAMPLES): the log likelihood that the boundary crosses each ray at each of `radii`.

    `peaks` and `widths` are its summary as one Gaussian a ray. `pins` has each correction's angle and radius.
    """

    centre: np.ndarray
    scale: float
    radii: np.ndarray
    score: np.ndarray
    peaks: np.ndarray
    widths: np.ndarray
    pins: np.ndarray
    centre_score: float

    @cached_property
    def pinned_score(self) -> np.ndarray:
        """With each correction in place of what the image says on its ray, and pulling on the rays beside it."""
        score = self.score.copy()
        for angle, radius in self.pins:
            ray, width = round(angle / STEP) % POINTS, self.radii[1] - self.radii[0]
            score[ray] = np.interp(radius, self.radii, score[ray])
            apart = np.abs((np.arange(POINTS) - ray + POINTS // 2) % POINTS - POINTS // 2) * STEP
            deviation = width / 2 + FUNNEL * max(radius, self.scale) * (apart + apart**2)
            score -= 0.5 * ((self.radii - radius) / deviation[:, None]) ** 2
        return score

    def fit(self, radii: np.ndarray) -> float:
        """The score of a whole outline."""
        samples = np.interp(radii, self.radii, np.arange(SAMPLES))
        return float(ndimage.map_coordinates(self.score, [np.arange(POINTS), samples], order=1).sum())


@dataclass(frozen=True, eq=False)
class Estimate:
    """An engine's answer: a radius on each ray, (POINTS, SAMPLES) chances of where the boundary crosses it, and
    other series of radii drawn from its posterior.
    """

    rays: Rays
    radii: np.ndarray
    chances: np.ndarray
    draws: np.ndarray


def weights(image_weight: float) -> tuple[float, float]:
    """The powers of the likelihood and of the shape prior in the posterior."""
    return image_weight / BALANCED_WEIGHT, (1 - image_weight) / (1 - BALANCED_WEIGHT)


def summary(score: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each ray's best radius, and the deviation about it."""
    peaks = radii[score.argmax(axis=1)]
    spread = (special.softmax(score, axis=1) * (radii - peaks[:, None]) ** 2).sum(axis=1)
    return peaks, np.sqrt(spread + (radii[1] - radii[0]) ** 2 / 12)


def cast(terrain: Terrain, click: np.ndarray, through: np.ndarray, log_scale: tuple[float, float]) -> list[Rays]:
    """Rays from likely centres: first the middle of what rays from the click find, then round it, last the click.

    `log_scale` is the prior's mean and deviation of the logarithm of a lesion's scale in millimetres.
    """
    profile = _EdgeProfile(terrain) if terrain.inside is None else _RegionProfile(terrain, click, through)
    reach = np.abs([terrain.corner - click, terrain.corner + terrain.size - click]).max()
    scale = reach / 4
    if terrain.inside is None:
        scale = _ring(terrain, click, through, log_scale, reach)
        reach = min(reach, 3 * scale)
    _, peaks, _ = profile.read(click, np.linspace(0.5, reach, SAMPLES), scale)
    peaks = ndimage.median_filter(peaks, 5, mode="wrap")
    middle = click + 2 / 3 * (peaks**3 @ DIRECTIONS) / (peaks**2).sum()
    if terrain.inside is None:  # stray edges are far off, and would drag a centroid with them
        middle = click + 2 * np.minimum(peaks, 1.5 * np.median(peaks)) @ DIRECTIONS / POINTS
    from_middle = np.linalg.norm(click + peaks[:, None] * DIRECTIONS - middle, axis=1)
    scale = max(float(np.quantile(from_middle, [0.2, 0.8]).mean()), 1.0)
    furthest = np.linalg.norm(np.vstack([through, click]) - middle, axis=1).max()
    reach = max(
        2.2 * scale, CLICK_ERROR * scale + 1.1 * max(furthest, from_middle.max() * (terrain.inside is not None))
    )
    radii = np.linspace(0.5, reach + 1, SAMPLES)
    found = []
    for centre in (*(middle + CLICK_ERROR * scale * CROSS), click):
        if centre is click or profile.holds(centre):
            score, peaks, widths = profile.read(centre, radii, scale)
            doubt = min(((centre - at) ** 2).sum() for at in (middle, click)) / (CLICK_ERROR * scale) ** 2
            found.append(Rays(centre, scale, radii, score, peaks, widths, _pins(through - centre), -doubt / 2))
    return found


def _pins(offsets: np.ndarray) -> np.ndarray:
    """A series has one radius a ray, so of corrections that share a ray it takes the outermost."""
    pins: list[tuple[float, float]] = []
    for pin in sorted(offsets @ [1, 1j], key=abs, reverse=True):
        if all(np.cos(np.angle(pin) - angle) < np.cos(1.5 * STEP) for angle, _ in pins):
            pins.append((np.angle(pin), abs(pin)))
    return np.reshape(pins, (-1, 2))


def _along(terrain: Terrain, values: np.ndarray, centre: np.ndarray, radii: np.ndarray, beyond: float) -> np.ndarray:
    points = centre + radii[:, None] * DIRECTIONS[:, None]
    within = ((points >= terrain.corner) & (points <= terrain.corner + terrain.size)).all(axis=-1)
    return np.where(within, terrain.at(values, points), beyond)


def _across(terrain: Terrain, centre: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The edge where it crosses a ray squarely, down to its negative where it runs along the ray."""
    cosine, sine = (_along(terrain, each, centre, radii, 0) for each in terrain.orientation)
    return cosine * np.cos(2 * ANGLES)[:, None] + sine * np.sin(2 * ANGLES)[:, None]


def _ring(
    terrain: Terrain, click: np.ndarray, through: np.ndarray, log_scale: tuple[float, float], reach: float
) -> float:
    """The radius at which edges most surely surround the click. Clutter points every way, so it cancels out."""
    logs = np.linspace(0, np.log(reach), SAMPLES)
    support = ndimage.gaussian_filter1d(_across(terrain, click, np.exp(logs)).mean(axis=0), RING_WIDTH / logs[1])
    # An edge is as wide at any radius, so it fills less of a larger ring.
    score = RING_WEIGHT * (np.log(np.maximum(support, 1e-3)) + logs / 2)
    score += log_normal(logs + np.log(terrain.view.spacing.min()), *log_scale)
    for distance in np.linalg.norm(through - click, axis=1):
        score += log_normal(logs, np.log(max(distance, 1)), PEAK_SPREAD)
    return float(np.exp(logs[score.argmax()]))


class _RegionProfile:
    """A boundary's score is the evidence that it encloses, so scores from different centres can be compared."""

    def __init__(self, terrain: Terrain, click: np.ndarray, through: np.ndarray) -> None:
        assert terrain.inside is not None
        votes = np.tanh(terrain.inside / 2)
        pieces, count = ndimage.label(votes > 0, np.ones((3, 3)))
        if count > 1:  # other lesions in view are not this one
            cells = np.argwhere(pieces)
            places = terrain.corner + cells[:, ::-1] * terrain.cell
            own = [pieces[*cells[((places - point) ** 2).sum(axis=1).argmin()]] for point in (click, *through)]
            votes = np.where(np.isin(pieces, own), votes, -np.abs(votes))
        self.terrain, self.log_odds = terrain, np.copysign(terrain.inside, votes)

    def holds(self, centre: np.ndarray) -> bool:
        return bool(self.terrain.at(self.log_odds, centre[None])[0] > 0)

    def read(self, centre: np.ndarray, radii: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        gap = radii[1] - radii[0]
        votes = np.tanh(_along(self.terrain, self.log_odds, centre, radii, -np.inf) / 2) * radii / scale
        score = (np.cumsum(votes, axis=1) - votes / 2) * gap * NATS_A_PIXEL * 10 / (scale + 5)
        return score, *summary(score, radii)


class _EdgeProfile:
    """The first strong peak on each ray, as a Gaussian (8.1.1). Generosity passes over weaker peaks."""

    def __init__(self, terrain: Terrain) -> None:
        if not terrain.edges[0].any():
            raise InputError("There is no edge near the click. Click inside a lesion, or choose other evidence.")
        self.terrain, self.threshold = terrain, special.expit(special.logit(FIRST_PEAK) + terrain.generosity / 2)

    def holds(self, centre: np.ndarray) -> bool:
        return bool(self.terrain.at(self.terrain.allowed, centre[None])[0] > 0.5)

    def read(self, centre: np.ndarray, radii: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        terrain, order = self.terrain, np.arange(len(radii))
        # p_on: an edge that runs along the ray cannot be the boundary of a star-shaped region.
        edge = 0.6 * _along(terrain, terrain.edges[0], centre, radii, 0) + 0.4 * _across(terrain, centre, radii)
        edge *= np.exp(-0.5 * (np.log(radii / scale) / PEAK_SPREAD) ** 2)
        barred = np.maximum.accumulate(_along(terrain, terrain.allowed, centre, radii, 1) < 0.5, axis=1)
        edge = np.where(barred, 0, edge)
        edge /= np.maximum(edge.max(axis=1, keepdims=True), 0.5 * np.median(edge.max(axis=1)) + 1e-9)
        edge[:, :-1][barred[:, 1:] & ~barred[:, :-1]] = 1  # the editable area's border is an edge
        is_peak = (edge >= self.threshold * edge.max(axis=1, keepdims=True)) & (np.diff(edge, append=0) <= 0)
        first = is_peak.argmax(axis=1)[:, None]
        low = edge < np.take_along_axis(edge, first, axis=1) / 2
        start = np.where(low & (order < first), order, -1).max(axis=1)
        stop = np.where(low & (order > first), order, len(radii)).min(axis=1)
        peaks, widths = (
            radii[first[:, 0]],
            np.maximum((stop - start - 1) * (radii[1] - radii[0]) / HALF_MAXIMUM_WIDTH, 0.5),
        )
        bell = np.exp(-0.5 * ((radii - peaks[:, None]) / widths[:, None]) ** 2)
        # Other peaks keep some likelihood, for an engine to use where the first disagrees with its neighbours.
        return np.log(OFF_PEAK + 0.5 * bell + 0.5 * edge**2) - 10 * barred, peaks, widths
