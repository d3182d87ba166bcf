"""Featureless texture SVMs on raw windows of pixels (Shepherd 2009, 6.2 and 6.3). Prediction needs only NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from tsshapeseg.errors import InputError
from tsshapeseg.evidence.cover import window_along, window_around
from tsshapeseg.evidence.field import Field
from tsshapeseg.evidence.patches import WINDOWS, Levels, patches
from tsshapeseg.evidence.terrain import cell_size, slopes
from tsshapeseg.geometry import Plane, Slice, Volume, Window

LOG_ODDS_AT_MARGIN = 3.0
BLUR_PIXELS = 0.8
TILE = 16
MOST_PIXELS = 200  # across a window; a larger one is classified at its cells alone
BATCH = 512  # rows of the kernel matrix that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class TextureSvm:
    """An RBF classifier of `kind` "region" (square window) or "boundary" (star-shaped window)."""

    kind: str
    vectors: np.ndarray
    weights: np.ndarray
    bias: float
    gamma: float

    @property
    def contrasts(self) -> int:
        return self.vectors.shape[1] // len(WINDOWS[self.kind])

    def decide(self, features: np.ndarray) -> np.ndarray:
        """The decision value of each row: positive for lesion, or for boundary."""
        # One product gives -gamma |x - v|^2, with both squared lengths as extra columns.
        left = np.column_stack([features, (features**2).sum(axis=1), np.ones(len(features))]).astype(np.float32)
        right = np.vstack([2 * self.vectors.T, -np.ones(len(self.vectors)), -(self.vectors**2).sum(axis=1)])
        right, weights = (self.gamma * right).astype(np.float32), self.weights.astype(np.float32)
        values = np.empty(len(left), np.float32)
        for start in range(0, len(left), BATCH):
            exponents = left[start : start + BATCH] @ right
            np.maximum(exponents, -40, out=exponents)  # denormal numbers are slow
            values[start : start + BATCH] = np.exp(exponents, out=exponents) @ weights
        return values + np.float32(self.bias)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Numbers only, so that any container can hold them."""
        header = np.array([1, list(WINDOWS).index(self.kind), self.bias, self.gamma])
        return {"header": header, "vectors": self.vectors, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "TextureSvm":
        damaged = InputError("The saved texture model is damaged. Train it again.")
        try:
            header, vectors, weights = (np.asarray(arrays[name], float) for name in ("header", "vectors", "weights"))
            if header[0] > 1:
                raise InputError("The saved texture model is from a newer version of TSShapeSeg. Update it.")
            _, number, bias, gamma = header
            kind = list(WINDOWS)[int(number)]
        except InputError:
            raise
        except (KeyError, IndexError, ValueError, OverflowError) as error:
            raise damaged from error
        shaped = vectors.ndim == 2 and vectors.size and weights.shape == vectors.shape[:1]
        finite = all(np.isfinite(each).all() for each in (header, vectors, weights))
        if not (shaped and finite and gamma > 0) or vectors.shape[1] % len(WINDOWS[kind]):
            raise damaged
        return cls(kind, vectors.astype(np.float32), weights.astype(np.float32), float(bias), float(gamma))


class TextureEvidence:
    """An SVM as evidence. It remembers the tiles of the last slice that it classified, so keep it while hovering."""

    def __init__(self, svm: TextureSvm) -> None:
        self.svm = svm
        self._levels = Levels()
        self._slice: tuple[tuple[Volume, ...], Plane] | None = None
        self._values, self._done = np.empty((0, 0), np.float32), np.empty((0, 0), bool)

    def around(self, view: Slice, centre: np.ndarray, through: np.ndarray) -> Field:
        return self._field(view, window_around(view, centre, through))

    def along(self, view: Slice, kept: np.ndarray, target: np.ndarray) -> Field:
        return self._field(view, window_along(view, kept, target))

    def _field(self, view: Slice, window: Window) -> Field:
        if len(view.volumes) < self.svm.contrasts:
            raise InputError(
                f"The texture was learned on {self.svm.contrasts} contrasts, but only {len(view.volumes)} are chosen."
            )
        cell = cell_size(window, view)
        values = ndimage.gaussian_filter(self._at_cells(view, window), BLUR_PIXELS / cell[::-1], mode="nearest")
        if self.svm.kind == "region":
            return Field(window, inside=LOG_ODDS_AT_MARGIN * values)
        # The boundary is a ridge of the decision value: its normal is the direction of most negative curvature.
        across, down = slopes(ndimage.gaussian_filter(values, 1, mode="nearest"), cell)
        (xx, xy), (_, yy) = slopes(across, cell), slopes(down, cell)
        return Field(window, edge=special.expit(LOG_ODDS_AT_MARGIN * values), normal=np.arctan2(-2 * xy, yy - xx) / 2)

    def _decide(self, view: Slice, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        features = patches(view, self._levels, self.svm.kind, self.svm.contrasts, rows.ravel(), columns.ravel())
        return self.svm.decide(features).reshape(rows.shape)

    def _at_cells(self, view: Slice, window: Window) -> np.ndarray:
        box = window.box(view.shape)
        if max(side.stop - side.start for side in box) > MOST_PIXELS:
            return self._decide(view, *np.rint(np.meshgrid(window.ys, window.xs, indexing="ij")).astype(int))
        if self._slice != (view.volumes, view.plane):
            self._slice, tiles = (view.volumes, view.plane), -(-np.array(view.shape) // TILE)
            self._values, self._done = np.zeros(tiles * TILE, np.float32), np.zeros(tiles, bool)
        margin = int(cell_size(window, view).max()) + 2  # as far as a rim cell averages
        wanted = np.zeros_like(self._done)
        wanted[tuple(slice(max(side.start - margin, 0) // TILE, (side.stop + margin) // TILE + 1) for side in box)] = 1
        if len(missing := np.argwhere(wanted & ~self._done)):
            rows, columns = missing.T[:, :, None, None] * TILE + np.indices((TILE, TILE))[:, None]
            self._values[rows, columns] = self._decide(view, rows, columns)
            self._done |= wanted
        return window.sample(self._values[: view.shape[0], : view.shape[1]])
