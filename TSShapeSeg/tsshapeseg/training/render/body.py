"""Lesions outside the head: in a liver, in a lung, and in scans of no kind in particular."""

import numpy as np

from tsshapeseg.training.render.canvas import Canvas, paint, step
from tsshapeseg.training.scans import LabelledScan


def _patchwork(canvas: Canvas, size: float, levels: list[float], ground: float) -> np.ndarray:
    image = np.full(canvas.shape, ground, np.float32)
    for level in levels:
        scale = size * canvas.scale(0.5, 1.8)
        paint(image, step((canvas.noise(scale) - canvas.between(0.3, 1.2)) * scale, canvas.scale(0.3, 1.2)), level)
    return image


def _tumour(canvas: Canvas, depth: np.ndarray, radius: float, contrast: float) -> np.ndarray:
    """The inside of a tumour, relative to its host: even, mottled, with a core, or with a rim."""
    inside = contrast * (1 + canvas.scale(0.04, 0.45) * canvas.noise(max(radius * canvas.scale(0.12, 0.6), 1.2)))
    if canvas.chance(0.4):
        core = depth - radius * (
            canvas.between(0.2, 0.6) + canvas.between(0.03, 0.25) * canvas.noise(0.35 * radius + 1)
        )
        inside += step(core, radius * canvas.scale(0.03, 0.2) + 0.3) * contrast * canvas.between(-1.1, 1.3)
    if canvas.chance(0.15):
        inside -= step(canvas.between(0.08, 0.25) * radius + 0.5 - depth) * contrast * canvas.between(0.5, 2)
    return inside


def liver(rng: np.random.Generator) -> LabelledScan:
    """Portal-phase CT, in hundreds of Hounsfield units."""
    largest = float(np.exp(rng.uniform(np.log(6), np.log(48))))
    canvas = Canvas.random(rng, np.clip(3.6 * largest + 40, 96, 176), np.exp(rng.uniform(0, np.log(7))))
    width, level = canvas.shape[1], canvas.between(0.7, 1.5)
    neighbours = [canvas.between(0.3, 0.6), canvas.between(0.4, 1.8), canvas.between(0.2, 1.2)]
    image = _patchwork(canvas, 22, neighbours, canvas.between(-1.1, -0.5))
    paint(image, step((canvas.noise(14) - 1.9) * 14), canvas.between(2, 6))
    organ = canvas.blob(canvas.anywhere(), width * canvas.between(0.4, 0.9), 0.07, 0.3)
    if canvas.chance(0.5):
        paint(image, step(canvas.noise(60) * 40 - organ - canvas.between(5, 35), 0.8), -8.5)
    paint(image, step(organ + canvas.between(0, 4) + 3 * canvas.noise(30)), canvas.between(-1, 0))
    tissue = level + canvas.between(0.01, 0.05) * canvas.noise(25) + canvas.between(0.01, 0.06) * canvas.noise(4)
    host = tissue + canvas.tubes(canvas.between(10, 24), canvas.scale(1.5, 4.5)) * canvas.between(-0.15, 0.9)
    for _ in range(rng.integers(3)):  # gall bladder, fat and large vessels lie against the liver, and are not lesions
        radius = canvas.scale(5, 22)
        part, box, centre = canvas.near(canvas.anywhere(np.abs(organ) < radius), 2.5 * radius)
        paint(host[box], step(part.blob(centre, radius, 0.1, 0.45)), rng.choice([-0.7, 0.1, level + 0.6]))
    if canvas.chance(0.3):
        paint(host, step(1.5 - 40 * np.abs(canvas.noise(45))) * step(canvas.noise(30) - 0.5, 0.1), -0.4)
    mask, contrast = np.zeros(canvas.shape, bool), canvas.sign(0.13) * canvas.scale(0.16, 0.8)
    for number in range(rng.integers(3, 8)):
        radius = largest if number == 0 else canvas.scale(3.5, max(0.6 * largest, 7))
        vacant = (organ > (0 if canvas.chance(0.5) else 0.7 * radius)) & ~mask
        part, box, centre = canvas.near(canvas.anywhere(vacant), 2 * radius)
        depth = part.blob(centre, radius, part.scale(0.04, 0.17), 0.17, int(rng.choice([0, 0, 0, 1, 3])))
        edge = part.scale(0.35, 0.8 + 0.06 * radius) * np.exp(0.4 * part.noise(radius))
        inside = _tumour(part, depth, radius, contrast * part.scale(0.7, 1.3))
        paint(host[box], step(depth, edge), tissue[box] + inside)
        if part.chance(0.5):
            organ[box] = np.maximum(organ[box], np.minimum(depth, organ[box] + 0.4 * radius))
        slack, margin = part.between(0.2, 0.7) + 0.02 * radius, part.between(-0.3, 1.7 + 0.05 * radius)
        mask[box] |= part.as_drawn(depth, radius, slack, margin) & (organ[box] > 0)
    paint(image, step(organ, 0.6), host)
    image = canvas.blur(image, canvas.between(0.4, 1.1), canvas.between(0.3, 0.75))
    image += canvas.grain() * min(canvas.scale(0.06, 0.34), abs(contrast) * 1.3)
    if canvas.chance(0.6):
        image = np.clip(image, canvas.between(-1.6, 0), level + canvas.between(0.4, 1.5))
    return canvas.scan("liver", image, mask)


def lung(rng: np.random.Generator) -> LabelledScan:
    canvas = Canvas.random(rng, 96, np.exp(rng.uniform(0, np.log(4))))
    air = canvas.blob(canvas.anywhere(), canvas.between(40, 90), 0.05)
    image = 0.1 + 0.02 * canvas.noise(3) + canvas.tubes(canvas.between(8, 16), canvas.scale(1, 2.5)) * 0.7
    image += canvas.tubes(6, 0.8) * canvas.between(0.1, 0.4)
    mask = np.zeros(canvas.shape, bool)
    for _ in range(5):
        radius = canvas.scale(2.5, 15)
        part, box, centre = canvas.near(canvas.anywhere(air > 0), 2 * radius)
        depth = part.blob(centre, radius, part.scale(0.04, 0.22), 0.18, int(rng.integers(2)))
        density = part.between(0.85, 1) if part.chance(0.75) else part.between(0.25, 0.6) + 0.08 * part.noise(2)
        image[box] = np.maximum(image[box], step(depth, part.scale(0.3, 0.8)) * density)
        mask[box] |= part.as_drawn(depth, radius, 0.3, part.between(0.1, 0.9)) & (air[box] > 0)
    paint(image, step(-air), _patchwork(canvas, 14, [1.0, 1.3], 0.88))
    image = canvas.blur(image, canvas.between(0.4, 0.9), 0.45) + canvas.grain() * canvas.scale(0.008, 0.05)
    return canvas.scan("lung", image, mask)


def anything(rng: np.random.Generator) -> LabelledScan:
    """From a clean test pattern to ultrasound speckle, with lesions of any size, shape and polarity."""
    largest = float(np.exp(rng.uniform(np.log(5), np.log(60))))
    canvas = Canvas.random(rng, np.clip(3.4 * largest + 30, 88, 200), np.exp(rng.uniform(0, np.log(6))))
    plain, speckled = canvas.chance(0.2), canvas.chance(0.3)
    levels = [] if plain else list(rng.normal(0, canvas.scale(0.3, 2), rng.integers(1, 4)))
    image = _patchwork(canvas, largest * canvas.scale(1, 4), levels, 0)
    if not plain:
        for size in (3, 8, 25):
            image += canvas.scale(0.02, 0.25) * canvas.noise(size * canvas.scale(0.6, 1.6))
        image += canvas.tubes(canvas.scale(10, 35), canvas.scale(1, 4)) * rng.normal(0, 0.8)
        image += step(1.2 - 25 * np.abs(canvas.noise(25))) * rng.normal(0, 0.6) * canvas.chance(0.5)
    mask, polarity = np.zeros(canvas.shape, bool), canvas.sign(0.2 if speckled else 0.55)
    for number in range(rng.integers(2, 7)):
        radius = largest if number == 0 else canvas.scale(1.8, max(0.5 * largest, 5))
        part, box, centre = canvas.near(canvas.anywhere(~mask), 2.4 * radius)
        lobes = int(rng.choice([0, 0, 0, 1, 2, 4]))
        depth = part.blob(centre, radius, part.scale(0.02, 0.35), part.scale(0.08, 0.5), lobes)
        if radius > 7 and part.chance(0.2):  # a crescent or a horseshoe
            aside = rng.normal(size=3) * (0.3, 1, 1)
            bite = centre + aside / np.linalg.norm(aside) * radius * part.between(0.35, 0.8) / part.spacing
            depth = np.minimum(depth, -part.blob(bite, radius * part.between(0.55, 0.9), 0.08, 0.25))
        contrast = polarity * part.scale(0.6, 2.5)
        inside = contrast if plain and part.chance(0.6) else _tumour(part, depth, radius, contrast)
        host = image[box][depth > 0].mean() if (depth > 0).any() else 0
        if part.chance(0.15):
            image[box] += step(depth + 0.3 * radius, 0.1 * radius + 0.3) * contrast * part.between(-0.4, 0.3)
        edge = part.scale(0.15, 0.7 + 0.05 * radius) * np.exp(part.between(0, 0.6) * part.noise(radius))
        paint(image[box], step(depth, edge), host + inside + part.between(0, 0.6) * (image[box] - host))
        if speckled and part.chance(0.5):
            shadow = np.maximum.accumulate(step(depth - 0.2 * radius, 0.1 * radius), axis=1) * step(-depth)
            image[box] += shadow * np.linspace(1.5, 0, part.shape[1])[:, None].astype(np.float32) * rng.normal(0, 0.7)
        slack = 0 if plain else part.between(0.1, 0.4) + 0.015 * radius
        mask[box] |= part.as_drawn(depth, radius, slack, 0 if plain else part.between(-0.2, 0.7))
    image = canvas.blur(image, canvas.scale(0.2, 1.2), canvas.between(0.1, 0.55))
    if speckled:
        speck = canvas.scale(1, 4)
        image += canvas.scale(0.12, 0.45) * np.log(canvas.noise(speck) ** 2 + canvas.noise(speck) ** 2 + 0.15)
        image = np.maximum(image, -canvas.between(0.8, 3))
    elif canvas.chance(0.93):
        image += canvas.grain() * canvas.scale(0.03, 0.6)
    return canvas.scan("anything", image, mask)
