"""Which side of a trace the lesion is on. Keeping it there stops a path from doubling back along the boundary."""

import numpy as np
from scipy import special

from tsshapeseg.evidence.terrain import Terrain
from tsshapeseg.trace.obstacles import densely

SURE_SIDE = 0.25


def lesion_side(terrain: Terrain, kept: np.ndarray) -> int:
    """1 if the lesion is on the positive side of the path's end, -1 if on the other, 0 if the evidence does not say."""
    if terrain.inside is None:
        return 0
    path = densely(kept, terrain.cell.min())[-24:]
    flanks = (np.diff(path, axis=0) @ [[0, 1], [-1, 0]]) * 1.5
    left, right = special.expit(terrain.at(terrain.inside, np.array([path[1:] + flanks, path[1:] - flanks])))
    balance = (left - right).sum() / (len(left) + 2)
    return int(np.sign(balance)) if abs(balance) >= SURE_SIDE else 0
