"""How a lesion looks on the drawn slice, and whether a later section still looks like it."""

import numpy as np
from scipy import ndimage

from tsshapeseg.geometry import Region, Slice
from tsshapeseg.geometry.region import Box

SURROUND_PIXELS = 6
FADED = 0.45  # of the drawn slice's contrast


def sides(features: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of the foreground, and of the background in a band round it."""
    return features[mask], features[ndimage.maximum_filter(mask, 2 * SURROUND_PIXELS + 1) & ~mask]


def _smoothed(view: Slice, box: Box) -> np.ndarray:
    crops = np.stack([view.pixels(contrast)[box] for contrast in range(len(view.volumes))], axis=-1).astype(float)
    finite = np.isfinite(crops)
    crops[~finite] = np.median(crops[finite]) if finite.any() else 0
    return ndimage.gaussian_filter(crops, (0.6, 0.6, 0))


class Appearance:
    def __init__(self, drawn_view: Slice, drawn: Region) -> None:
        box = drawn.padded_box(SURROUND_PIXELS, drawn_view.shape)
        values = _smoothed(drawn_view, box)
        self.level, self.scale = values[drawn.within(box)].mean(axis=0), values.std(axis=(0, 1)) + 1e-30
        self.contrast = self._contrast(drawn_view, drawn)

    def features(self, view: Slice, box: Box) -> np.ndarray:
        """(rows, columns, contrasts), lightly smoothed and on the drawn slice's scale, with NaN as the median."""
        return (_smoothed(view, box) - self.level) / self.scale

    def _contrast(self, view: Slice, section: Region) -> np.ndarray:
        box = section.padded_box(SURROUND_PIXELS, view.shape)
        inner, outer = sides(self.features(view, box), section.within(box))
        return inner.mean(axis=0) - np.median(outer, axis=0) if len(outer) else np.zeros(len(view.volumes))

    def unless_faded(self, view: Slice, section: Region) -> tuple[Region, float]:
        """The section and its doubt; or nothing, as a lesion ends where its contrast has faded."""
        if section:
            kept = self._contrast(view, section) @ self.contrast / (self.contrast @ self.contrast + 1e-9)
            if kept >= FADED:
                return section, float(max(1 - kept, 0))
        return Region.empty(2), 0.0
