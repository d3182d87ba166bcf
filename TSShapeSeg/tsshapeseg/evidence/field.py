"""What every kind of evidence gives, and every engine takes."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tsshapeseg.geometry import Slice, Window


@dataclass(frozen=True, eq=False)
class Field:
    """Evidence at the cells of an evenly spaced window.

    Region evidence gives `inside`: the log odds that a cell is lesion. Boundary evidence gives `edge`, from 0 to 1,
    and `normal`: the angle across the boundary, `atan2(dy, dx)` in millimetres, up to a half turn.
    """

    window: Window
    inside: np.ndarray | None = None
    edge: np.ndarray | None = None
    normal: np.ndarray | None = None


class Evidence(Protocol):
    """Points are xy in the slice. Each method is a pure function of its arguments."""

    def around(self, view: Slice, centre: np.ndarray, through: np.ndarray) -> Field:
        """Evidence that covers the lesion clicked at `centre`, whose boundary passes `through` (n, 2) points."""

    def along(self, view: Slice, kept: np.ndarray, target: np.ndarray) -> Field:
        """Evidence that covers the boundary from the end of the `kept` (n, 2) path to `target`."""
