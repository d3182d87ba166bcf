"""Bends a loop so that it passes exactly through the user's corrections."""

import numpy as np

from tsshapeseg.geometry.polygon import arc_lengths, nearest_edge

LEAST_WIDTH = 1.5  # pixels of boundary that follow a correction


def pinned(loop: np.ndarray, doubt: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point becomes a vertex, and drags the nearest stretch with it. There is no doubt left at a correction."""
    fixed = np.zeros(len(loop), bool)
    for point in points:
        edge, gap = nearest_edge(loop, point)
        if gap == 0 and (loop[fixed] == point).all(axis=1).any():
            continue
        start, step = loop[edge], loop[(edge + 1) % len(loop)] - loop[edge]
        foot = start + np.clip((point - start) @ step / max(step @ step, 1e-12), 0, 1) * step
        loop, doubt = np.insert(loop, edge + 1, foot, axis=0), np.insert(doubt, edge + 1, 0)
        fixed = np.insert(fixed, edge + 1, False)
        along = arc_lengths(np.vstack([loop, loop[:1]]))
        apart = np.abs(along[:-1, None] - along[[edge + 1, *np.flatnonzero(fixed)]])
        nearness = np.exp(-((np.minimum(apart, along[-1] - apart) / max(LEAST_WIDTH, gap)) ** 2))
        follows = nearness[:, 0] * (1 - nearness[:, 1:]).prod(axis=1)
        loop, doubt = loop + follows[:, None] * (point - foot), doubt * (1 - follows)
        loop[edge + 1], fixed[edge + 1] = point, True
    return loop, doubt
