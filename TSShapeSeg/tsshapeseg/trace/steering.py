"""What the thesis's anchor does to the last run (Shepherd 2009, 6.1.2.1). Points are in square coordinates."""

import numpy as np

from tsshapeseg.geometry.polygon import nearest_edge

ON_RUN_PIXELS = 0.75


def steered(run: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """What is left of a run, and leads to an anchor at its tip, beyond it, on it or beside it."""
    if np.linalg.norm(anchor - run[-1]) <= ON_RUN_PIXELS:
        return run
    if len(run) == 1:
        return np.vstack([run, anchor])
    edge, distance = nearest_edge(np.vstack([run, run[-2:0:-1]]), anchor)  # there and back, as the run is open
    edge = min(edge, 2 * len(run) - 3 - edge)
    direction = run[edge + 1] - run[edge]
    along = (anchor - run[edge]) @ direction / max(direction @ direction, 1e-12)
    if distance <= ON_RUN_PIXELS:
        # The anchor's small sideways error must not become the next run's heading.
        return np.vstack([run[: edge + 1], run[edge] + np.clip(along, 0, 1) * direction])
    return np.vstack([run[: edge + 1 + int(along >= 1)], anchor])
