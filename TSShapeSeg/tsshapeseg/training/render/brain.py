"""MS plaques and gliomas, painted into a rendered brain or a real one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tsshapeseg.geometry import Region
from tsshapeseg.training.render.canvas import Canvas, blur_matrix, paint, separable, step
from tsshapeseg.training.scans import LabelledScan

# Grey matter and fluid, as ranges, relative to white matter.
CONTRASTS = {"flair": ((1.08, 1.4), (0.1, 0.4)), "t2": ((1.2, 1.6), (2.2, 3.4)), "t1": ((0.7, 1.0), (0.2, 0.7))}


@dataclass(frozen=True, eq=False)
class Brain:
    """White matter is about 1 in `image`. `tissue` and `white` are 0 to 1; `ventricles` is a depth in pixels."""

    canvas: Canvas
    contrast: str
    image: np.ndarray
    tissue: np.ndarray
    white: np.ndarray
    ventricles: np.ndarray

    def scanned(self, name: str, mask: np.ndarray, noise: float) -> LabelledScan:
        canvas = self.canvas
        deep = canvas.between(0.3, 0.6) if canvas.thickness > 1.5 or canvas.chance(0.6) else canvas.between(0.8, 2)
        image = canvas.blur(self.image, canvas.between(0.35, 0.9), deep) + noise * canvas.grain()
        return canvas.scan(name, np.where(self.image == 0, 0, image), mask)


def rendered_brain(canvas: Canvas, contrast: str, zoom: float = 1) -> Brain:
    grey, fluid = (canvas.between(*limits) for limits in CONTRASTS[contrast])
    middle = np.array(canvas.shape) / 2 + canvas.rng.normal(0, 22 * zoom, 3) / canvas.spacing
    middle[0] += canvas.between(-50, 50) * zoom / canvas.thickness * canvas.chance(0.4)  # near the top of the head
    head = canvas.blob(middle, canvas.between(55, 80) * zoom, 0.025, 0.12)
    fold = canvas.between(5, 8.5) * zoom
    to_sulcus = np.abs(canvas.noise(fold)) * fold
    to_sulcus += np.maximum(head - zoom * (canvas.between(14, 32) + 6 * canvas.noise(20)), 0) * 0.6
    to_sulcus = np.minimum(to_sulcus, head)
    white = step(to_sulcus - canvas.between(1.8, 3.2) * zoom, 0.6)
    white *= 1 - 0.6 * step(canvas.noise(16 * zoom) - 1.3, 0.12)
    image = grey + (1 - grey) * white + 0.035 * canvas.noise(14) + canvas.between(0.015, 0.06) * canvas.noise(3)
    ventricles = canvas.blob(middle, canvas.between(6, 19) * zoom, 0.2, 0.55, 2)
    if contrast == "flair":
        image += step(ventricles + 1.2 * zoom) * canvas.between(0, 0.3)
    wet = np.maximum(step(ventricles), step(zoom * (canvas.between(0, 0.9) + 0.6 * canvas.noise(12)) - to_sulcus, 0.35))
    paint(image, wet, fluid)
    if canvas.chance(0.7):
        image *= head > 0
    else:
        paint(image, step(-head - 1), 0.15 + canvas.between(0.6, 2) * step(2.5 * zoom - np.abs(head + 10 * zoom)))
    return Brain(canvas, contrast, image, (1 - wet) * (head > 0), white, ventricles)


def real_brain(rng: np.random.Generator, scan: LabelledScan, contrast: str) -> Brain:
    """Part of a real FLAIR scan with its lesions painted over, or a likeness of a T1 scan made from it."""
    start = [rng.integers(int(0.2 * n), int(0.68 * n)) for n in scan.mask.shape[:1]]
    start += [rng.integers(max(n // 2 - 90, 0), max(n // 2 - 30, 1)) for n in scan.mask.shape[1:]]
    skip = int(rng.choice([1, 1, 1, 2]))
    box = (slice(start[0], start[0] + 36 * skip, skip), *(slice(at, at + 120) for at in start[1:]))
    image = scan.volume.voxels[box].astype(np.float32)
    canvas = Canvas(rng, image.shape, skip)
    image /= np.median(image[image >= 0.5 * image.mean()]) or 1
    paint(image, np.minimum(2.5 * canvas.blur(scan.mask[box], 1), 1), 0.97 + 0.04 * canvas.noise(2))
    smooth = canvas.blur(image, 0.8)
    tissue, white = step(smooth - 0.6, 0.05), step(0.13 - np.abs(smooth - 0.92), 0.03)
    if contrast == "t1":
        image = np.minimum(image * canvas.between(0.8, 1), 1 - canvas.between(0.1, 0.9) * (image - 0.92)) * (image > 0)
        image = np.maximum(image, 0) ** canvas.between(0.4, 1)
    return Brain(canvas, contrast, image, tissue, white, (canvas.blur(1 - tissue, 3) - 0.5) * 8)


def plaques(rng: np.random.Generator, shapes: Sequence[Region], hosts: Sequence[LabelledScan] = ()) -> LabelledScan:
    """`shapes` are whole patients' lesion masks, in voxels of about 1 mm. `hosts` are real FLAIR scans."""
    if hosts and rng.random() < 0.4:
        zoom, brain = 1.0, real_brain(rng, hosts[int(rng.integers(len(hosts)))], "flair")
    else:
        zoom = 1.0 if rng.random() < 0.6 else rng.uniform(1, 2.2)
        canvas = Canvas.random(rng, 96, zoom * (1 if rng.random() < 0.65 else rng.uniform(1.5, 5)))
        brain = rendered_brain(canvas, str(rng.choice(list(CONTRASTS), p=[0.6, 0.33, 0.07])), zoom)
    canvas = brain.canvas
    depth = np.full(canvas.shape, -4, np.float32)
    if shapes:
        patient = np.pad(shapes[int(rng.integers(len(shapes)))].mask, 2).transpose(rng.permutation(3).tolist())
        centre = np.unravel_index(rng.choice(np.flatnonzero(patient)), patient.shape)
        matrices = [
            blur_matrix(middle + (np.arange(count) - count / 2) * spacing / zoom, size, max(0.55, 0.3 * spacing / zoom))
            for middle, count, spacing, size in zip(centre, canvas.shape, canvas.spacing, patient.shape, strict=True)
        ]
        depth = (separable(patient, matrices) - 0.45) * 4 * zoom
    for _ in range(rng.integers(3, 9)):
        radius = canvas.scale(1.3, 7) * zoom
        part, box, middle = canvas.near(canvas.anywhere(brain.white > 0.9), 2.5 * radius)
        depth[box] = np.maximum(depth[box], part.blob(middle, radius, part.scale(0.05, 0.25), 0.3))
    if brain.contrast == "flair" and canvas.chance(0.4):  # a plaque round a cavity, or round a ventricle's horn
        radius = canvas.scale(5, 14) * zoom
        part, box, middle = canvas.near(canvas.anywhere(brain.white > 0.9), 2.5 * radius)
        plaque = part.blob(middle, radius, part.scale(0.03, 0.2), 0.2)
        fluid = step(plaque - radius * part.between(0.35, 0.7) + part.between(0, 1.5) * part.noise(radius), 0.4)
        depth[box] = np.maximum(depth[box], plaque)
        paint(brain.image[box], fluid, part.between(0.1, 0.55))
        brain.tissue[box] *= 1 - fluid
    band = brain.ventricles + zoom * (canvas.between(-3, 3) + 3 * canvas.noise(8 * zoom))
    if brain.ventricles.min() < -5:  # a real brain's depths do not reach far enough out to hold a band
        depth = np.maximum(depth, np.minimum(band, brain.ventricles + 8 * zoom))
    contrast = canvas.scale(0.3, 0.95) * {"flair": 1, "t2": 1.3, "t1": -0.5}[brain.contrast]
    level = 1 + contrast * np.exp(0.2 * canvas.noise(15 * zoom) + canvas.between(0.03, 0.2) * canvas.noise(2.5 * zoom))
    cover = step(depth, canvas.between(0.3, 0.7) * zoom)
    brain.image[:] += canvas.blur(cover, 2.5 * zoom) * brain.tissue * contrast * canvas.between(0, 0.45)
    paint(brain.image, cover * brain.tissue, level)
    drawn = canvas.as_drawn(np.where(depth < -1.5 * zoom, -9, depth), 6 * zoom, 0.25 * zoom, canvas.between(-0.2, 0.4))
    return brain.scanned("plaques", drawn & (brain.tissue > 0.5), canvas.scale(0.012, 0.09))


def glioma(rng: np.random.Generator, hosts: Sequence[LabelledScan]) -> LabelledScan:
    """An enhancing core on T1, or the whole tumour with its oedema on FLAIR or T2. `hosts` are real FLAIR scans."""
    contrast = str(rng.choice(list(CONTRASTS), p=[0.46, 0.06, 0.48]))
    if hosts and contrast != "t2" and rng.random() < 0.7:
        brain = real_brain(rng, hosts[int(rng.integers(len(hosts)))], contrast)
    else:
        brain = rendered_brain(Canvas.random(rng, 124, int(rng.choice([1, 1, 1, 1, 2, 4]))), contrast)
    canvas, mask = brain.canvas, np.zeros(brain.image.shape, bool)
    within = (brain.image > 0) & (canvas.blur(brain.tissue, 3) > 0.3)
    if contrast == "t1":
        vessels = canvas.tubes(canvas.between(8, 16), canvas.between(1, 2)) * (1 - 0.85 * brain.white)
        meninges = (1 - canvas.blur(brain.image > 0, 1)) * np.maximum(canvas.noise(8), 0) * canvas.between(0, 3)
        brain.image[:] += (vessels + meninges) * within * canvas.between(0.3, 1.3)
    centre, radius = canvas.anywhere(brain.tissue > 0.9), canvas.scale(7, 27)
    glow = canvas.scale(0.22, 1.4) if contrast == "t1" else canvas.scale(0.3, 1.3)
    # Tumours have small, faint outliers, and one of those is not to be mistaken for the mass beside it.
    for _ in range(rng.integers(4)):
        away = rng.normal(size=3) * (0.5, 1, 1)
        beside = centre + away / np.linalg.norm(away) * (radius * canvas.between(1.2, 1.9) + 3) / canvas.spacing
        if (beside > 0).all() and (beside < canvas.shape).all():
            _paint_glioma(brain, within, mask, beside, canvas.scale(2.5, 7), glow * canvas.scale(0.15, 1))
    _paint_glioma(brain, within, mask, centre, radius, glow)
    brain.image[:] *= 1 + canvas.between(0, 0.1) * canvas.noise(40)
    return brain.scanned("glioma", mask, canvas.scale(0.01, 0.07))


def _paint_glioma(
    brain: Brain, within: np.ndarray, mask: np.ndarray, centre: np.ndarray, radius: float, glow: float
) -> None:
    part, box, centre = brain.canvas.near(centre, 3.2 * radius)
    rng, image, within = part.rng, brain.image[box], within[box]
    core = part.blob(centre, radius * 0.85, part.scale(0.07, 0.26), 0.25, int(rng.integers(5)))
    shifted = centre + rng.normal(0, 0.3 * radius, 3) / part.spacing
    oedema = part.blob(shifted, radius * part.between(0.9, 1.4), part.between(0.12, 0.33), 0.25, int(rng.integers(3)))
    oedema = np.minimum(oedema, oedema * 0.6 + (brain.white[box] - 0.8) * radius * part.between(0.1, 0.7))
    oedema = np.maximum(np.minimum(oedema, (brain.tissue[box] - 0.5) * 6), core + 0.5)
    wall = part.scale(1.3, 2 + 0.3 * radius) * np.exp(part.between(0.2, 0.7) * part.noise(part.scale(3, 9)))
    necrosis = step(core - wall, part.scale(0.4, 1.2)) * within * part.chance(0.85 if radius > 8 else 0.5)
    if part.chance(0.5):
        necrosis *= step(part.noise(part.scale(3, 8)) + part.between(0, 1.2), 0.2)
    if part.chance(0.3):  # several cavities, with enhancing walls between them
        necrosis *= step(np.abs(part.noise(0.7 * radius + 2)) * (0.7 * radius + 2) - part.between(0.7, 2))
    mottle = part.noise(part.scale(2, 6))
    if brain.contrast == "t1":
        paint(image, step(oedema, 1.2) * within * 0.8, part.between(0.68, 1))
        patchy = np.exp(part.between(0.15, 0.5) * part.noise(0.7 * radius)) * (1 + part.between(0.05, 0.3) * mottle)
        paint(image, step(core, part.between(0.3, 0.8)) * within, 1 + glow * patchy)
        paint(image, necrosis, part.between(0.45, 1.05) + 0.07 * mottle)
        drawn = part.as_drawn(core, 0.5 * radius, part.between(0.2, 0.8), part.between(0, 1.1))
    else:
        glows = glow * np.exp(0.22 * part.noise(radius) + part.between(0.02, 0.12) * mottle)
        edge = part.between(0.5, 1.6) * np.exp(0.5 * part.noise(radius))
        fading = 1 - part.between(0, 0.7) * step(-core - 0.1 * radius, 0.12 * radius + 0.5)
        cover = step(oedema - 0.5, edge) * within
        paint(image, cover * part.between(0.3, 1), 1)
        image += cover * glows * fading
        tumour = 1 + glows * (part.between(0.3, 1.3) + part.between(0.05, 0.3) * mottle)
        paint(image, step(core - 1, 0.9) * within, tumour)
        paint(image, necrosis * step(core - 2) * part.chance(0.6), 1 + glows * part.between(-0.5, 1.4))
        drawn = part.as_drawn(oedema, 0.4 * radius, part.between(0.3, 1.1), part.between(-0.2, 1.2))
    mask[box] |= drawn & within
