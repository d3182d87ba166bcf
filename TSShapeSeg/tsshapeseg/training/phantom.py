"""A brain-like FLAIR scan with known lesions, for the demo, the self-test and the manual's pictures."""

from dataclasses import dataclass

import numpy as np

from tsshapeseg.geometry import Grid, Volume
from tsshapeseg.training.render.canvas import Canvas, paint, step

SHAPE = (48, 150, 128)
# Centre (i, j, k) and radius in mm. They lie in white matter, clear of each other.
LESIONS = (((38, 56, 24), 6.5), ((90, 92, 24), 7.5), ((84, 44, 23), 4.5), ((40, 100, 25), 5), ((93, 66, 30), 3.5))


@dataclass(frozen=True, eq=False)
class Phantom:
    """`truth` is a (k, j, i) bool array; `clicks` has one (i, j, k) in each lesion."""

    volume: Volume
    truth: np.ndarray
    clicks: list[tuple[int, int, int]]


def phantom(seed: int = 0) -> Phantom:
    canvas = Canvas(np.random.default_rng(seed), SHAPE, 1)
    z, y, x = (at - (size - 1) / 2 for at, size in zip(np.ogrid[tuple(map(slice, SHAPE))], SHAPE, strict=True))
    head = 58 * (1 - np.sqrt((x / 58) ** 2 + (y / 70) ** 2 + (z / 70) ** 2))
    to_sulcus = np.minimum(np.abs(canvas.noise(7)) * 7 + np.maximum(head - 9, 0), head)
    to_sulcus = np.minimum(to_sulcus, np.abs(x) + np.maximum(36 - np.abs(y), 0))
    image = 1.22 - 0.22 * step(to_sulcus - 3) + 0.025 * canvas.noise(10)
    ventricles = 5 * (1 - np.sqrt(((np.abs(x) - 6 - y**2 / 110) / 5) ** 2 + (y / 26) ** 2 + (z / 13) ** 2))
    paint(image, np.maximum(step(ventricles, 0.3), step(0.6 - to_sulcus, 0.3)), 0.25)
    truth = np.zeros(SHAPE, bool)
    for centre, radius in LESIONS:
        depth = canvas.blob(np.array(centre[::-1], float), radius, 0.12, 0.15)
        paint(image, step(depth, 0.35), canvas.between(1.55, 1.8) + 0.04 * canvas.noise(3))
        truth |= depth > 0
    image = canvas.blur(image * step(head), 0.5) + 0.04 * canvas.rng.standard_normal(SHAPE)
    voxels = np.abs(image * 400).astype(np.int16)
    return Phantom(Volume(voxels, Grid.of_spacing(SHAPE)), truth, [centre for centre, _ in LESIONS])
