"""The raw windows of pixels that the texture SVMs see (Shepherd 2009, 6.2.2)."""

import numpy as np

from tsshapeseg.geometry import Slice, Volume

_OFFSETS = [(row, column) for row in range(-3, 4) for column in range(-3, 4)]
WINDOWS = {
    "region": [(row, column) for row, column in _OFFSETS if max(abs(row), abs(column)) <= 2],
    "boundary": [(row, column) for row, column in _OFFSETS if row * column == 0 or abs(row) == abs(column)],
}
SAMPLES_AN_AXIS = 32
LIMIT = 6.0  # spreads from the typical level; metal and padding values must not swamp a window


def _symmetries(offsets: list[tuple[int, int]]) -> np.ndarray:
    """(8, 25): where each element comes from, by 4 * flip rows + 2 * flip columns + transpose."""
    return np.array([
        [offsets.index((down * offset[swap], across * offset[1 - swap])) for offset in offsets]
        for down in (1, -1) for across in (1, -1) for swap in (0, 1)
    ])  # fmt: skip


_SYMMETRIES = {kind: _symmetries(offsets) for kind, offsets in WINDOWS.items()}


class Levels:
    """Each scan's typical tissue level and spread, from a lattice of voxels that is the same when it is flipped."""

    def __init__(self) -> None:
        self._known: dict[Volume, tuple[float, float]] = {}

    def of(self, volume: Volume) -> tuple[float, float]:
        if volume not in self._known:
            halves = [np.linspace(0, (size - 1) // 2, SAMPLES_AN_AXIS // 2).astype(int) for size in volume.grid.shape]
            lattice = [np.union1d(half, size - 1 - half) for half, size in zip(halves, volume.grid.shape, strict=True)]
            values = volume.frame(0)[np.ix_(*lattice)].astype(float)
            values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
            darkest, brightest = np.quantile(values, [0.01, 0.99])
            tissue = values[values >= darkest + 0.1037 * (brightest - darkest)]  # no round share, which would tie
            low, middle, high = np.quantile(tissue, [0.1, 0.5, 0.9])
            self._known[volume] = middle, high - low or np.ptp(values) or 1.0
        return self._known[volume]


def patches(
    view: Slice, levels: Levels, kind: str, contrasts: int, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """(pixels, 25 * contrasts). Each window is flipped and transposed so that it brightens in one fixed octant.

    That makes the features the same however the scan is stored, and lets one example stand for eight.
    """
    offsets = np.array(WINDOWS[kind])
    top, left = rows.min() - 3, columns.min() - 3
    box = np.ix_(
        np.clip(np.arange(top, rows.max() + 4), 0, view.shape[0] - 1),
        np.clip(np.arange(left, columns.max() + 4), 0, view.shape[1] - 1),
    )
    width = box[1].size
    centres, steps = ((rows - top) * width + columns - left)[:, None], offsets @ (width, 1)
    crops = []
    for contrast in range(contrasts):
        level, spread = levels.of(view.volumes[contrast])
        crop = np.nan_to_num((view.pixels(contrast)[box] - np.float64(level)) / spread)
        crops.append(np.clip(crop, -LIMIT, LIMIT).astype(np.float32).ravel())
    # Weights that are not whole numbers, so that whole-numbered pixels seldom tie.
    moments = offsets / np.sqrt(1 + (offsets**2).sum(axis=1, keepdims=True))
    down, across = (crops[0][centres + steps] @ moments.astype(np.float32)).T
    turned = centres + steps[_SYMMETRIES[kind]][4 * (down < 0) + 2 * (across < 0) + (np.abs(down) > np.abs(across))]
    return np.hstack([crop[turned] for crop in crops])
