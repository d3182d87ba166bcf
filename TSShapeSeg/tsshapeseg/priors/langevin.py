"""The Langevin model of a radial series: du = A(u) dt + B(u) dW (Shepherd 2009, 7.2 and 8.4.1)."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from itertools import product

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.priors.series import POINTS, STEP, log_normal

Terms = Callable[[np.ndarray, float], list[np.ndarray]]
# Equation 7.3. Each candidate is linear in all its parameters but one, the bend, which is searched over these values.
DRIFTS: tuple[tuple[Terms, np.ndarray], ...] = (
    (lambda u, bend: [-u * np.exp(-((u / bend) ** 2)), -u], np.geomspace(0.03, 1, 16)),
    (lambda u, bend: [u, u**3, -(u**5)], np.zeros(1)),
    (lambda u, bend: [np.ones_like(u), -np.exp(bend * u)], np.geomspace(0.05, 12, 16)),
)
DIFFUSIONS: tuple[tuple[Terms, np.ndarray], ...] = (
    (lambda u, bend: [np.ones_like(u)], np.zeros(1)),
    (lambda u, bend: [np.ones_like(u), (u - bend) ** 2], np.linspace(-1, 1, 41)),
    (lambda u, bend: [np.ones_like(u), (u - bend) ** 3], np.linspace(-1, 1, 41)),
)
DELAYS, BIN_COUNTS = (1, 2, 4), (10, 16, 24)
FEWEST_IN_BIN = 8
LEAST_DIFFUSION = 0.01
RESTORING = 4.0  # slope of the drift past the states seen in training, where a fitted curve means nothing
AS_GOOD = 1.5  # ratio of chi-squared within which the shorter delay wins: it is nearer the continuous process
BALANCE = 0.2
LAPS = 8


@dataclass(frozen=True)
class Curve:
    """One of the three candidates, counted from 0, with its parameters and its chi-squared per degree of freedom."""

    candidate: int
    bend: float
    chi_squared: float
    coefficients: tuple[float, ...]

    def at(self, u: np.ndarray, family: tuple[tuple[Terms, np.ndarray], ...]) -> np.ndarray:
        terms = family[self.candidate][0](u, self.bend)
        return sum((weight * term for weight, term in zip(self.coefficients, terms, strict=True)), np.zeros_like(u))


@dataclass(frozen=True, eq=False)
class Langevin:
    """Time is in radians, and `delay` in steps of a series. The gains calibrate it for the pixel grid.

    `observed` has a row for each bin: its mean state, drift, diffusion and count.
    """

    drift_curve: Curve
    diffusion_curve: Curve
    observed: np.ndarray
    delay: int
    spread: float
    drift_gain: float = 1.0
    diffusion_gain: float = 1.0

    def _seen(self, u: np.ndarray) -> np.ndarray:
        return np.clip(u, self.observed[0, 0], self.observed[-1, 0])

    def drift(self, u: np.ndarray) -> np.ndarray:
        seen = self._seen(u)
        return self.drift_gain * self.drift_curve.at(seen, DRIFTS) - RESTORING * (u - seen)

    def diffusion(self, u: np.ndarray) -> np.ndarray:
        return np.maximum(self.diffusion_gain * self.diffusion_curve.at(self._seen(u), DIFFUSIONS), LEAST_DIFFUSION)

    def log_transition(self, u: np.ndarray, following: np.ndarray, steps: int = 1) -> np.ndarray:
        time = steps * STEP
        return log_normal(following, u + time * self.drift(u), np.sqrt(time) * self.diffusion(u))

    def score(self, series: np.ndarray) -> np.ndarray:
        """The log density of each of (..., n) closed series, for each of its points (7.6)."""
        steps = self.log_transition(series, np.roll(series, -self.delay, axis=-1), self.delay)
        return (steps + log_normal(series, 0, self.spread) / series.shape[-1]).mean(axis=-1)

    def simulate(self, count: int, steps: int, rng: np.random.Generator) -> np.ndarray:
        """(count, steps) open series, by the Euler-Maruyama scheme (8.11)."""
        series = rng.standard_normal((steps, count)) * np.sqrt(STEP)
        series[0] = 0.01
        for at in range(1, steps):
            u = series[at - 1]
            series[at] = u + STEP * self.drift(u) + self.diffusion(u) * series[at]
        return series.T

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, POINTS) closed series: from each run, the first lap that meets itself and straddles zero (8.13).

        The run is bounded: if no lap qualifies, the nearest miss is taken.
        """
        runs = self.simulate(count, LAPS * POINTS, rng)[:, POINTS // 2 :]
        laps = np.lib.stride_tricks.sliding_window_view(runs, POINTS, axis=1)
        gap = np.abs(laps[..., -1] - laps[..., 0]) / (np.sqrt(STEP) * self.diffusion(laps[..., -1]))
        signs = np.cumsum(np.pad(np.sign(runs), ((0, 0), (1, 0))), axis=1)
        imbalance = np.abs(signs[:, POINTS:] - signs[:, :-POINTS]) / POINTS / BALANCE
        return laps[np.arange(count), np.maximum(np.maximum(gap, imbalance), 1).argmin(axis=1)]

    def to_arrays(self) -> dict[str, np.ndarray]:
        curves = {"drift": self.drift_curve, "diffusion": self.diffusion_curve}
        numbers = np.array([self.delay, self.spread, self.drift_gain, self.diffusion_gain])
        return {name: np.hstack(astuple(curve)) for name, curve in curves.items()} | {
            "observed": self.observed,
            "numbers": numbers,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Langevin":
        drift, diffusion = (
            Curve(int(row[0]), row[1], row[2], tuple(row[3:])) for row in (arrays["drift"], arrays["diffusion"])
        )
        delay, spread, drift_gain, diffusion_gain = arrays["numbers"]
        return cls(drift, diffusion, arrays["observed"], int(delay), spread, drift_gain, diffusion_gain)


def fit_langevin(series: np.ndarray) -> Langevin:
    """Direct estimation from (m, n) closed series (7.2.2); chi-squared chooses the candidates, delay and bin width."""
    fits = []
    for delay, bins in product(DELAYS, BIN_COUNTS):
        observed = observe(series, delay, bins)
        if len(observed) < 5:
            continue
        u, drift, diffusion, count = observed.T
        noise = np.maximum(diffusion, LEAST_DIFFUSION) / np.sqrt(count / delay)  # longer steps overlap
        curves = (
            _best_curve(DRIFTS, u, drift, noise / np.sqrt(delay * STEP), last_is_positive=True),
            _best_curve(DIFFUSIONS, u, diffusion, noise / np.sqrt(2), last_is_positive=False),
        )
        fits.append((curves[0].chi_squared + curves[1].chi_squared, Langevin(*curves, observed, delay, series.std())))
    if not fits:
        raise InputError("The contours are too few, or too much alike, to estimate drift and diffusion from.")
    enough = AS_GOOD * max(min(error for error, _ in fits), 2)  # 2 is what a true model gives
    return min((fit for fit in fits if fit[0] <= enough), key=lambda fit: (fit[1].delay, fit[0]))[1]


def observe(series: np.ndarray, delay: int, bins: int) -> np.ndarray:
    """Rows of mean state, drift, diffusion and count, for each bin that is neither extreme nor nearly empty (7.4)."""
    u, change = series.ravel(), (np.roll(series, -delay, axis=1) - series).ravel()
    low, high = np.quantile(u, [0.01, 0.99])
    which = np.searchsorted(np.linspace(low, high, bins + 1), u)
    count, *sums = (np.bincount(which, weights, bins + 2)[1:-1] for weights in (None, u, change, change**2))
    used = count >= FEWEST_IN_BIN
    state, mean, square = (each[used] / count[used] for each in sums)
    time = delay * STEP
    return np.column_stack([state, mean / time, np.sqrt(np.maximum(square - mean**2, 0) / time), count[used]])


def _best_curve(
    family: tuple[tuple[Terms, np.ndarray], ...],
    u: np.ndarray,
    values: np.ndarray,
    errors: np.ndarray,
    *,
    last_is_positive: bool,
) -> Curve:
    """Weighted least squares, which cannot diverge. A drift's last term must pull towards zero, or be left out."""
    curves = []
    for candidate, (terms, bends) in enumerate(family):
        for bend in bends:
            design, goal = np.column_stack(terms(u, bend)) / errors[:, None], values / errors
            coefficients = np.linalg.lstsq(design, goal)[0]
            if last_is_positive and coefficients[-1] < 0:
                coefficients = np.append(np.linalg.lstsq(design[:, :-1], goal)[0], 0)
            freedom = len(u) - len(coefficients) - (len(bends) > 1)
            error = float(((design @ coefficients - goal) ** 2).sum() / freedom)
            curves.append(Curve(candidate, float(bend), error, tuple(coefficients)))
    return min(curves, key=lambda curve: curve.chi_squared)
