"""Random fields and shapes to paint scans with. Lengths are in pixels; a slice is `thickness` pixels thick."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from tsshapeseg.geometry import Grid, Volume
from tsshapeseg.geometry.region import Box
from tsshapeseg.training.scans import LabelledScan

Matrices = list[np.ndarray]


def separable(array: np.ndarray, matrices: Matrices) -> np.ndarray:
    """Applies one matrix along each axis of a 3D array."""
    deep, down, across = (matrix.astype(np.float32) for matrix in matrices)
    array = down @ (array.astype(np.float32, copy=False) @ across.T)
    return (deep @ array.reshape(len(array), -1)).reshape(len(deep), *array.shape[1:])


def blur_matrix(at: np.ndarray, size: int, sigma: float) -> np.ndarray:
    """Gaussian weights that take `size` samples to the positions `at`."""
    squared = (at[:, None] - np.arange(size)) ** 2
    weights = np.exp(-np.minimum((squared - squared.min(axis=1, keepdims=True)) / (2 * max(sigma, 0.1) ** 2), 30))
    return weights / weights.sum(axis=1, keepdims=True)


def step(depth: np.ndarray, width: float | np.ndarray = 0.5) -> np.ndarray:
    """0 outside and 1 inside, over an edge of some width."""
    return 0.5 + 0.5 * np.tanh(depth / (2 * width))


def paint(image: np.ndarray, where: np.ndarray, value: float | np.ndarray) -> None:
    image += where * (value - image)


@dataclass(frozen=True)
class Canvas:
    rng: np.random.Generator
    shape: tuple[int, ...]
    thickness: float

    @classmethod
    def random(cls, rng: np.random.Generator, width: float, thickness: float) -> "Canvas":
        slices = int(np.clip(0.55 * width / thickness, 7, 36))
        return cls(rng, (slices, int(width), int(width)), float(thickness))

    @property
    def spacing(self) -> np.ndarray:
        return np.array([self.thickness, 1, 1])

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Log-uniform, as suits sizes and contrasts."""
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def sign(self, positive: float = 0.5) -> int:
        return 1 if self.chance(positive) else -1

    def noise(self, size: float) -> np.ndarray:
        """A smooth field of unit variance whose blobs are about `size` across."""
        matrices = []
        for count, spacing in zip(self.shape, self.spacing, strict=True):
            at = (np.arange(count) * min(spacing / size, 2.0)) + 1 + self.rng.random()
            matrix = blur_matrix(at, int(at[-1]) + 3, 0.65)
            matrices.append(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))
        return separable(self.rng.standard_normal([m.shape[1] for m in matrices], np.float32), matrices)

    def grain(self) -> np.ndarray:
        """A scanner's noise: of unit variance, independent between slices, and perhaps streaky within one."""
        matrices, sigma = [np.eye(self.shape[0])], self.scale(0.3, 1.1)
        for count in self.shape[1:]:
            matrix = blur_matrix(np.arange(count), count, sigma * self.scale(0.8, 1.3))
            matrices.append(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))
        if self.thickness < 1.6 and self.chance(0.5):
            matrices[0] = blur_matrix(np.arange(self.shape[0]), self.shape[0], 0.6) * 1.4
        return separable(self.rng.standard_normal(self.shape, np.float32), matrices)

    def blur(self, image: np.ndarray, sigma: float, deep: float | None = None) -> np.ndarray:
        sigmas = (sigma / self.thickness if deep is None else deep, sigma, sigma)
        return separable(image, [blur_matrix(np.arange(n), n, s) for n, s in zip(self.shape, sigmas, strict=True)])

    def tubes(self, spacing: float, radius: float) -> np.ndarray:
        """Vessels, as the lines where two fields are both zero."""
        distance = np.sqrt(self.noise(spacing) ** 2 + self.noise(spacing) ** 2) * spacing
        return step(radius * (0.8 + 0.5 * self.noise(spacing)) - distance, 0.35)

    def anywhere(self, allowed: np.ndarray | None = None) -> np.ndarray:
        """A random (k, j, i) away from the rim and, if it can be found, where `allowed` is true."""
        points = self.rng.uniform((0.25, 0.15, 0.15), (0.75, 0.85, 0.85), (60, 3)) * self.shape
        return points[0 if allowed is None else int(allowed[tuple(points.astype(int).T)].argmax())]

    def ellipsoid(self, centre: np.ndarray, radius: float, stretch: float) -> np.ndarray:
        """Roughly the depth inside a randomly turned ellipsoid."""
        axes = np.exp(self.rng.normal(0, stretch, 3))
        matrix = Rotation.from_quat(self.rng.normal(size=4)).as_matrix() / axes[:, None] * axes.prod() ** (1 / 3)
        form = (matrix.T @ matrix).astype(np.float32)
        z, y, x = (
            ((at - middle) * spacing).astype(np.float32)
            for at, middle, spacing in zip(np.ogrid[tuple(map(slice, self.shape))], centre, self.spacing, strict=True)
        )
        squared = (form[1, 1] * y * y + form[2, 2] * x * x + 2 * form[1, 2] * x * y) + (
            form[0, 0] * z * z + 2 * form[0, 1] * z * y
        )
        return radius - np.sqrt(np.maximum(squared + 2 * form[0, 2] * z * x, 0))

    def blob(
        self, centre: np.ndarray, radius: float, rough: float, stretch: float = 0.25, lobes: int = 0
    ) -> np.ndarray:
        """Roughly the depth inside a lesion: an ellipsoid and its lobes, roughened at three scales."""
        depth = self.ellipsoid(centre, radius, stretch)
        for _ in range(lobes):
            beside = centre + self.rng.normal(0, 0.55 * radius, 3) / self.spacing
            depth = np.maximum(depth, self.ellipsoid(beside, radius * self.between(0.35, 0.8), stretch))
        for size, weight in ((0.8, 1), (0.35, self.between(0.2, 0.7)), (0.15, self.between(0, 0.35))):
            depth += rough * radius * weight * self.noise(max(size * radius, 1.2))
        return depth

    def near(self, centre: np.ndarray, reach: float) -> tuple["Canvas", Box, np.ndarray]:
        """The part of the canvas round a point, its box, and the point within it."""
        low = np.maximum(centre - reach / self.spacing - 2, 0).astype(int)
        high = np.minimum(centre + reach / self.spacing + 3, self.shape).astype(int)
        return Canvas(self.rng, tuple(high - low), self.thickness), tuple(map(slice, low, high)), centre - low

    def as_drawn(self, depth: np.ndarray, radius: float, slack: float, margin: float) -> np.ndarray:
        """A rater's mask: `margin` pixels generous, and off by about `slack` in a way that differs by slice."""
        by_slice = Canvas(self.rng, self.shape, 100).noise(max(0.5 * radius, 2.5))
        return depth + margin + slack * (0.8 * self.noise(max(0.5 * radius, 2.5)) + 0.6 * by_slice) > 0

    def scan(self, name: str, image: np.ndarray, mask: np.ndarray) -> LabelledScan:
        volume = Volume(image.astype(np.float32, copy=False), Grid.of_spacing(self.shape, self.spacing[::-1]))
        return LabelledScan(name, name, volume, mask)
