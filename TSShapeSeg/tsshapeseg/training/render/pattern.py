"""Plain shapes with sharp edges, such as a physical phantom has. What is obvious must come out whole, at any size."""

import numpy as np

from tsshapeseg.training.render.canvas import Canvas, step
from tsshapeseg.training.scans import LabelledScan


def _shape(canvas: Canvas, radius: float) -> np.ndarray:
    """Roughly the depth inside a blob, a box, a horseshoe, a band or a star, upright through the slices or rounded."""
    rng, middle = canvas.rng, canvas.anywhere()
    z, y, x = (at - centre for at, centre in zip(np.ogrid[tuple(map(slice, canvas.shape))], middle, strict=True))
    plane = (x + 1j * y) * np.exp(1j * canvas.between(0, 7) * canvas.chance(0.7))
    width = max(radius * canvas.between(0.12, 0.4), 1.5)
    match rng.integers(7):
        case 0 | 1:
            return canvas.blob(middle, radius, canvas.scale(0.005, 0.2), canvas.scale(0.02, 0.4), int(rng.integers(3)))
        case 2:
            depth = np.minimum(radius - np.abs(plane.real), radius * canvas.between(0.2, 1) - np.abs(plane.imag))
        case 3 | 4:
            opening = np.abs(np.angle(plane)) - canvas.between(0.3, 1.8)
            depth = np.minimum(width - np.abs(np.abs(plane) - radius + width), opening * np.abs(plane))
        case 5:
            wave = canvas.between(0, 0.4) * radius * np.sin(plane.real / radius * canvas.between(1, 4))
            depth = np.minimum(0.7 * width - np.abs(plane.imag - wave), 1.3 * radius - np.abs(plane.real))
        case _:
            depth = radius * (1 + canvas.between(0, 0.4) * np.cos(rng.integers(2, 8) * np.angle(plane))) - np.abs(plane)
    height = np.abs(z) * canvas.thickness
    return np.minimum(depth - height**2 / radius * canvas.chance(0.4) / 2, canvas.scale(0.3, 6) * radius - height)


def pattern(rng: np.random.Generator) -> LabelledScan:
    radius = float(np.exp(rng.uniform(np.log(7), np.log(90))))
    side = int(np.clip(radius * rng.uniform(2.6, 4), 64, 260))
    canvas = Canvas(rng, (10, side, side), 1 if rng.random() < 0.5 else rng.uniform(1, 6))
    depth = _shape(canvas, radius)
    image = step(depth, canvas.scale(0.02, 0.7)) + canvas.scale(0.01, 0.2) * canvas.noise(60) * canvas.chance(0.3)
    image += canvas.grain() * canvas.scale(0.02, 0.45) * canvas.chance(0.8)
    return canvas.scan("pattern", canvas.sign(0.65) * image, depth > 0)
