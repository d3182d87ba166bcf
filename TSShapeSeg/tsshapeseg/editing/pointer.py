"""What a view tells the tool, and what the reader has switched on."""

from dataclasses import dataclass

import numpy as np

from tsshapeseg.geometry import Plane

GRAB_SCREEN_PIXELS = 6
DRAG_SCREEN_PIXELS = 4


@dataclass(frozen=True)
class Options:
    """`whole` propagates each new outline. `subtract` takes outlines out of the segment."""

    trace: bool = False
    whole: bool = False
    subtract: bool = False
    show_evidence: bool = False


@dataclass(frozen=True)
class Pointer:
    """The mouse at `point` (i, j, k), in a view of `plane` in which a screen pixel is `zoom` of the scan's pixels."""

    point: tuple[float, ...]
    plane: Plane
    zoom: float = 0.2
    shift: bool = False
    control: bool = False

    @property
    def axis(self) -> int:
        return self.plane.axis

    @property
    def grasp(self) -> float:
        """How near, in the scan's pixels, a thing must be to be grabbed."""
        return GRAB_SCREEN_PIXELS * self.zoom

    def distance(self, point: tuple[float, ...] | np.ndarray) -> float:
        return float(np.linalg.norm(self.plane.to_xy(point) - self.plane.to_xy(self.point)))

    def has_left(self, pressed: "Pointer") -> bool:
        """Whether a press has become a drag."""
        return self.distance(pressed.point) > DRAG_SCREEN_PIXELS * self.zoom
