"""The shape learned on line, in a space free of position, size and rotation (Chiverton et al. 2009, 2.1)."""

from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from tsshapeseg.propagate.distance import signed_depth

SIDE, REACH = 32, 3.0  # the shape space's cells, and how many radii they reach from its centre
_SPACE = np.mgrid[-REACH : REACH : SIDE * 1j, -REACH : REACH : SIDE * 1j].reshape(2, -1)


@dataclass(frozen=True)
class Pose:
    """The similarity that takes the shape space to an array's (row, column) in millimetres: equation 1, inverted."""

    centre: np.ndarray
    radius: float
    angle: float

    @classmethod
    def of(cls, mask: np.ndarray, spacing: np.ndarray, last_angle: float) -> "Pose":
        """From moments. A nearly round shape has no direction of its own, and keeps the last."""
        points = np.argwhere(mask) * spacing
        down, across = (points - points.mean(axis=0)).T
        moment = np.sum((down + 1j * across) ** 2) / (np.sum(down**2 + across**2) + 1e-9)
        turn = np.angle(moment * np.exp(-2j * last_angle) + 0.2) / 2
        return cls(points.mean(axis=0), float(np.sqrt(len(points) * spacing.prod() / np.pi)), last_angle + float(turn))

    @property
    def matrix(self) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return self.radius * np.array([[cos, -sin], [sin, cos]])


@dataclass
class ShapeMemory:
    """`spacing` is along rows and columns."""

    spacing: np.ndarray
    shapes: list[np.ndarray] = field(default_factory=list)
    angle: float = 0.0

    def remember(self, mask: np.ndarray) -> None:
        pose = Pose.of(mask, self.spacing, self.angle)
        pixels = (pose.matrix @ _SPACE + pose.centre[:, None]) / self.spacing[:, None]
        depth = ndimage.map_coordinates(signed_depth(mask, self.spacing), pixels, order=1, mode="nearest")
        self.shapes.append(depth.reshape(SIDE, SIDE) / pose.radius)
        self.angle = pose.angle

    def mean(self) -> np.ndarray:
        """Equation 3, with the differences relative to their mean so that the weights neither vanish nor tie."""
        shapes = np.array(self.shapes)
        differences = ((shapes - shapes[-1]) ** 2).mean(axis=(1, 2))
        return np.average(shapes, axis=0, weights=np.exp(-differences / (differences.mean() + 1e-12)))

    def aligned_to(self, mask: np.ndarray) -> np.ndarray:
        """The mean shape laid over a mask, as a depth in millimetres."""
        pose = Pose.of(mask, self.spacing, self.angle)
        offsets = np.indices(mask.shape).reshape(2, -1) * self.spacing[:, None] - pose.centre[:, None]
        cells = (np.linalg.solve(pose.matrix, offsets) + REACH) / (2 * REACH) * (SIDE - 1)
        return pose.radius * ndimage.map_coordinates(self.mean(), cells, order=1, mode="nearest").reshape(mask.shape)
