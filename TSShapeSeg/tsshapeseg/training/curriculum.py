"""What the shipped network learns from, and in what shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tsshapeseg.geometry import Grid, Region, Volume
from tsshapeseg.settings import PRESETS
from tsshapeseg.training.augment import like_t2, rescanned
from tsshapeseg.training.render import body, brain
from tsshapeseg.training.render.pattern import pattern
from tsshapeseg.training.scans import LabelledScan

Maker = Callable[[np.random.Generator], LabelledScan]
FOR_GENERAL = 0.3  # of each kind's scans
FOR_ANY_PRESET: dict[Maker, float] = {body.anything: 0.2, pattern: 0.7}


@dataclass(frozen=True)
class Curriculum:
    """A `Source` of rendered scans, and of whichever real ones it is given."""

    ms_shapes: Sequence[Region] = ()
    hearts: Sequence[LabelledScan] = ()
    flair: Sequence[LabelledScan] = ()
    t2: Sequence[LabelledScan] = ()
    lungs: Sequence[LabelledScan] = ()

    def __call__(self, rng: np.random.Generator) -> tuple[LabelledScan, int]:
        def real(scans: Sequence[LabelledScan], any_plane: bool = True) -> Maker:
            def make(rng: np.random.Generator) -> LabelledScan:
                patient = rng.choice(sorted({scan.patient for scan in scans}))
                visits = [scan for scan in scans if scan.patient == patient]
                return rescanned(visits[rng.integers(len(visits))], rng, any_plane=any_plane)

            return make

        mix: list[tuple[float, str, Maker]] = [
            (15, "general", body.anything),
            (9, "general", pattern),
            (2 if self.lungs else 6, "general", body.lung),
            (21, "liver-tumour", body.liver),
            (25, "brain-tumour", lambda rng: brain.glioma(rng, self.flair)),
            (9 if self.flair else 20, "ms-lesion", lambda rng: brain.plaques(rng, self.ms_shapes, self.flair)),
            (5 * bool(self.hearts), "cardiac", real(self.hearts, any_plane=False)),
            (24 * bool(self.flair), "ms-lesion", real(self.flair)),
            (6 * bool(self.flair), "ms-lesion", lambda rng: like_t2(real(self.flair)(rng), rng)),
            (8 * bool(self.t2), "ms-lesion", real(self.t2)),
            (10 * bool(self.lungs), "general", real(self.lungs, any_plane=False)),
        ]
        shares = np.array([share for share, _, _ in mix], float)
        _, preset, make = mix[rng.choice(len(mix), p=shares / shares.sum())]
        if rng.random() < FOR_ANY_PRESET.get(make, 0):
            preset = rng.choice(PRESETS)  # so that a preset still works on a scan that it was not made for
        elif rng.random() < FOR_GENERAL:
            preset = "general"
        return _misdescribed(make(rng), 0.15 if preset == "general" else 0.03, rng), PRESETS.index(preset)


def _misdescribed(scan: LabelledScan, inverted_share: float, rng: np.random.Generator) -> LabelledScan:
    """Sometimes of the other polarity, and with a slice spacing that is a little off or missing from the header."""
    voxels = -scan.volume.voxels if rng.random() < inverted_share else scan.volume.voxels
    thickness = 1 if rng.random() < 0.08 else scan.volume.grid.spacing[2] * np.exp(rng.normal(0, 0.15))
    return replace(scan, volume=Volume(voxels, Grid.of_spacing(voxels.shape, (1, 1, thickness))))
