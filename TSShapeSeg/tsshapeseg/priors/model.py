"""Everything learned about one kind of lesion's shape."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np

from tsshapeseg.errors import InputError
from tsshapeseg.priors.gaussian_process import GaussianProcess
from tsshapeseg.priors.langevin import Langevin
from tsshapeseg.priors.series import POINTS, by_arc_length, deepest_centre, log_normal, to_loop, zero_mean_field

FORMAT = 1
PARTS = ("by_angle", "by_arc_length", "calibrated")


@dataclass(frozen=True)
class SeriesPriors:
    """Both models of one kind of series, and the normal prior on the logarithm of its scale in millimetres."""

    langevin: Langevin
    gp: GaussianProcess
    log_scale: tuple[float, float]

    def score(self, radii_mm: np.ndarray, model: str) -> np.ndarray:
        """S_LAN or S_GP (7.6, 7.16) of (..., POINTS) radii, for each point. `model` is "langevin" or "gp"."""
        series, scale = zero_mean_field(radii_mm)
        return getattr(self, model).score(series) + log_normal(np.log(scale), *self.log_scale) / POINTS


@dataclass(frozen=True, eq=False)
class ShapePriors:
    """`by_angle` and `by_arc_length` score contours drawn on pixels. `calibrated` is `by_angle` without the effect of
    the pixel grid: it generates shapes and guides the engines. `counts` are the contours, and the star-shaped ones.
    """

    by_angle: SeriesPriors
    by_arc_length: SeriesPriors
    calibrated: SeriesPriors
    score_quantiles: np.ndarray
    counts: tuple[int, int]

    def typicality(self, loop_mm: np.ndarray) -> float:
        """The share of training contours that are less probable than a loop of any shape: near 0 for a leak."""
        score = self.by_arc_length.score(by_arc_length(loop_mm, deepest_centre(loop_mm)), "langevin")
        return float(np.interp(score, self.score_quantiles, np.linspace(0, 1, len(self.score_quantiles))))

    def sample(self, count: int, rng: np.random.Generator, model: str = "gp") -> np.ndarray:
        """(count, POINTS, 2) loops about the origin, in millimetres, from the "gp" or the "langevin" model."""
        scales = np.exp(rng.normal(*self.calibrated.log_scale, count))
        return shapes_of(getattr(self.calibrated, model).sample(count, rng), scales)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"header": np.array([FORMAT, *self.counts]), "score_quantiles": self.score_quantiles}
        for name in PARTS:
            part = getattr(self, name)
            own = part.langevin.to_arrays() | {"gp": np.array(astuple(part.gp)), "log_scale": np.array(part.log_scale)}
            arrays |= {f"{name}_{key}": value for key, value in own.items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ShapePriors":
        if np.ravel(arrays.get("header", ()))[:1].tolist() > [FORMAT]:
            raise InputError("The shape priors are from a newer version of TSShapeSeg. Update it.")
        try:
            parts = []
            for name in PARTS:
                own = {key.removeprefix(f"{name}_"): np.asarray_chkfinite(arrays[key], float) for key in arrays}
                part = SeriesPriors(Langevin.from_arrays(own), GaussianProcess(*own["gp"]), tuple(own["log_scale"]))
                with np.errstate(all="ignore"):  # a model that can score a circle is whole
                    np.asarray_chkfinite([part.score(np.ones(POINTS), model) for model in ("langevin", "gp")])
                parts.append(part)
            _, contours, star_shaped = arrays["header"]
            quantiles = own["score_quantiles"].reshape(-1)
            return cls(parts[0], parts[1], parts[2], quantiles, (int(contours), int(star_shaped)))
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError("The shape priors are damaged. Train the preset again.") from error


def shapes_of(series: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Loops from series about zero. A radius never falls below a tenth of its scale."""
    return to_loop(np.maximum(1 + series, 0.1) * scales[:, None])
