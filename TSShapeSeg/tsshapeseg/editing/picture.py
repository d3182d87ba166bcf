"""What to draw over one slice. Each part has a kind, to which the view gives a colour. Positions are xy."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from tsshapeseg.evidence.field import Field
from tsshapeseg.geometry import Contour, Plane, Region, Window
from tsshapeseg.geometry.polygon import region_loops

DOUBTFUL = 0.5


@dataclass(eq=False)
class Picture:
    """`lines` hold (n, 2, 2) ends, `dots` (n, 2) points, and `shades` a strength from 0 to 1 for each cell.

    Whatever lies in another slice than `plane` is left out.
    """

    plane: Plane
    lines: list[tuple[str, np.ndarray]] = field(default_factory=list)
    dots: list[tuple[str, np.ndarray]] = field(default_factory=list)
    shades: list[tuple[str, Window, np.ndarray]] = field(default_factory=list)

    def add_contour(self, kind: str, contour: Contour | None) -> None:
        if contour and contour.plane == self.plane:
            edges, doubted = _edges(contour.loop), contour.doubt > DOUBTFUL
            self.lines += [(kind, edges[~doubted]), ("doubt", edges[doubted])]
            self.lines += [(kind, _edges(hole)) for hole in contour.hole_loops]

    def add_region(self, kind: str, region: Region) -> None:
        self.lines += [(kind, _edges(loop)) for loop in region_loops(self.plane.cut(region))]

    def add_path(self, kind: str, plane: Plane, points: np.ndarray) -> None:
        if plane == self.plane:
            self.lines.append((kind, _edges(plane.to_xy(points))[:-1]))

    def add_dots(self, kind: str, plane: Plane, points: ArrayLike) -> None:
        if plane == self.plane:
            self.dots.append((kind, plane.to_xy(np.reshape(points, (-1, 3)))))

    def add_area(self, kind: str, plane: Plane, section: Region) -> None:
        if plane == self.plane and section:
            box = tuple(slice(side.start - 1, side.stop + 1) for side in section.box)
            self.shades.append((kind, Window.of_box(box), section.within(box).astype(float)))

    def add_evidence(self, plane: Plane, evidence: Field) -> None:
        if plane == self.plane:
            strength = evidence.edge if evidence.inside is None else expit(evidence.inside)
            self.shades.append(("evidence", evidence.window, np.nan_to_num(np.asarray(strength))))


def _edges(loop: np.ndarray) -> np.ndarray:
    return np.stack([loop, np.roll(loop, -1, axis=0)], axis=1)
