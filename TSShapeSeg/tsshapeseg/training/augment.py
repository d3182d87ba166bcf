"""A real labelled scan as another scanner might have taken it."""

import numpy as np
from scipy import ndimage

from tsshapeseg.training.render.canvas import Canvas, blur_matrix, paint, separable
from tsshapeseg.training.scans import LabelledScan

MOST_SLICES = 44
NEAR_ISOTROPIC = 1.5


def rescanned(scan: LabelledScan, rng: np.random.Generator, *, any_plane: bool = True) -> LabelledScan:
    """A crop round a random lesion, in axial slices or others: resampled, turned, reshaded and noisier."""
    grid = scan.volume.grid
    isotropic = any_plane and grid.spacing.max() < NEAR_ISOTROPIC * grid.spacing.min()
    normal = 2 - (int(rng.integers(3)) if isotropic and rng.random() < 0.45 else grid.axis_of("axial"))
    order = [normal, *(axis for axis in range(3) if axis != normal)]
    weights = scan.lesion_sizes**0.6
    lesion = scan.lesions[rng.choice(len(weights), p=weights / weights.sum())]
    centre = (lesion.origin + rng.random(3) * lesion.mask.shape)[order]
    voxels, mask, spacing = scan.volume.voxels.transpose(order), scan.mask.transpose(order), grid.spacing[::-1][order]

    fine = spacing[1:].min()
    pixel = fine * (1 if rng.random() < 0.6 else np.exp(rng.uniform(-0.8, 0.25)))
    thick = spacing[0] * (rng.choice([2, 3, 4, 5]) if isotropic and rng.random() < 0.22 else 1)
    width = np.clip(1.6 * max(np.array(lesion.mask.shape)[order][1:]) * fine / pixel, 112, 200)
    matrices, box = [], []
    for middle, size, step, most in zip(
        centre, voxels.shape, (thick, pixel, pixel) / spacing, (MOST_SLICES, width, width), strict=True
    ):
        count = int(min(most, (size - 1) / step + 1))
        at = int(np.clip(middle - count * step / 2, 0, size - 1 - (count - 1) * step)) + step * np.arange(count)
        box.append(slice(int(at[0]), int(at[-1]) + 2))
        sigma = 0.1 if step == 1 else max(0.5, 0.33 * step)
        matrices.append(blur_matrix(at - at[0], min(box[-1].stop, size) - box[-1].start, sigma))
    image, cover = (separable(np.nan_to_num(array[tuple(box)]), matrices) for array in (voxels, mask))
    canvas = Canvas(rng, image.shape, float(thick / pixel))
    if canvas.chance(0.4):
        angle = canvas.between(0, 90)
        image, cover = (ndimage.rotate(a, angle, (1, 2), False, order=1, mode="reflect") for a in (image, cover))
    drawn = cover > 0.48
    if not drawn.any():
        return canvas.scan(scan.name, image, drawn)

    image -= image.min()
    image /= max(np.percentile(image[::2, ::3, ::3], 99), 1e-6 * image.max(), 1e-30)
    contrast = float(image[drawn].std())
    if canvas.chance(0.6):
        image **= canvas.scale(0.6, 1.6)
        image *= 1 + canvas.between(0, 0.08) * canvas.noise(30)
    if canvas.chance(0.25):
        image = canvas.blur(image, canvas.between(0.4, 0.9), canvas.between(0.1, 1.3) / canvas.thickness)
    if canvas.chance(0.45):
        image += canvas.grain() * contrast * canvas.scale(0.08, 0.6)
    return canvas.scan(scan.name, image, drawn)


def like_t2(flair: LabelledScan, rng: np.random.Generator) -> LabelledScan:
    """A likeness of a T2 scan, from a `rescanned` FLAIR one: fluid turns from darkest to brightest."""
    if not flair.lesions:
        return flair
    image = flair.volume.voxels
    canvas = Canvas(rng, image.shape, float(flair.volume.grid.spacing[2]))
    smooth = canvas.blur(image, 0.6)
    beside = (canvas.blur(flair.mask, 4) > 0.02) & ~flair.mask & (smooth > 0.5 * np.median(smooth[flair.mask]))
    if not beside.any():
        return flair
    white = np.median(smooth[beside])
    fluid = np.clip((canvas.between(0.8, 0.92) - smooth / white) / canvas.between(0.4, 0.65), 0, 1)
    image = 1 + (np.maximum(image / white, 0.85) - 1) * canvas.between(0.8, 1.8)
    paint(image, fluid, canvas.between(1.9, 3.4))
    image = canvas.blur(image, canvas.between(0.3, 0.8), canvas.between(0.3, 1.8) / canvas.thickness)
    return canvas.scan(flair.name, image + canvas.grain() * canvas.scale(0.01, 0.08), flair.mask)
